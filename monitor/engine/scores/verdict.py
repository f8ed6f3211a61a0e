"""The verdict: one state for each service and one order, for everyone or for one user.

Ranks, `choose`, an alert's alternative and the page all read it. What is known to work comes before
the unknown, and that before what is known not to. Within each of those the lower cost comes first.
"""

import math

import numpy as np

from monitor.engine.core.kernel import Record, clip, kernel, record, step
from monitor.engine.core.state import State
from monitor.engine.evidence import blame, outcomes, peers
from monitor.engine.evidence.detector import WARM_UP
from monitor.engine.evidence.incident import DETECTED, in_trouble
from monitor.engine.evidence.rate import ACTIVE, GONE, is_regular
from monitor.engine.scores import trust
from monitor.engine.scores.standing import SPEED_MARGIN, SPEED_WORTH, unreliability

STATES = ("healthy", "degraded", "unknown", "silent", "down", "refusing", "retired")
HEALTHY, DEGRADED, UNKNOWN, SILENT, DOWN, REFUSING, RETIRED = range(len(STATES))
# A state's part of the cost outweighs all the rest. Degraded services still work.
_STATE_COSTS = 10.0 * np.array([0, 0, 1, 2, 3, 4, 5])
# Under this trust a service is more likely to disappoint than not.
POOR = 0.5
# A service that is surely under this is degraded, even if it always was.
FAIR = 0.9
# With less evidence than this many calls, nothing is known.
FEWEST_CALLS = 2.5
# A forecast for one user wanders, so its place moves only by what exceeds this much in log time.
TIME_NOISE = 0.3

VERDICT = record(
    trust="f8",
    low="f8",
    high="f8",
    calls="f8",  # the effective number behind the interval
    state="u1",
    unreliability="f8",
    log_time="f8",  # NaN if no call has succeeded
    cost="f8",
    usual="f8",  # trust outside incidents
    trouble_seconds="f8",  # for how long it had been in trouble, if its latest call was bad
    idle="f8",  # the seconds since then
    gone="?",
    untested="?",  # it has had only health checks, and its peers real work
    withdrawn="?",  # it has had no success since its group was left with no upstream
)


def for_everyone(state: State, rows: np.ndarray) -> np.ndarray:
    """A `VERDICT` for each of these services."""
    verdicts, services = np.zeros(len(rows), VERDICT), state.services["evidence"]
    now, groups = state.stream["evidence"]["time"][0], state.groups["evidence"]
    _read(services, state.services["shared"], groups, rows, now, verdicts)
    return _settle(state, rows, verdicts, refuse_everyone(state, rows))


def refuse_everyone(state: State, rows: np.ndarray) -> np.ndarray:
    """Which of these services refuse several callers and accept none, or refuse their only one."""
    found = peers.refusing(state, rows)
    if found.any():
        services = state.services["evidence"][rows]
        found &= services["refusals"]["several"] | (services["callers"]["other"]["number"] == 0)
    return found


def for_user(
    state: State,
    rows: np.ndarray,
    shared: np.ndarray,
    users: np.ndarray,
    forecasts: dict[str, np.ndarray],
) -> np.ndarray:
    """The same services, each as the user with the key beside it finds it, given its forecasts."""
    verdicts = shared.take(np.arange(len(rows)))  # `copy` goes field by field
    _personalize(
        state.services["evidence"],
        state.services["shared"],
        state.services["operations"]["routed"],
        state.pairs["evidence"],
        rows,
        peers.pairs_of(state, users, rows),
        forecasts["trust"],
        np.log(forecasts["response_time"]),
        verdicts,
    )
    return _settle(state, rows, verdicts, peers.refusing(state, rows, users))


def rank_within(groups: np.ndarray, *criteria: np.ndarray) -> np.ndarray:
    """Number each group's members from 1, lowest first by each criterion in turn."""
    order = np.lexsort((*reversed(criteria), groups))
    ordered = groups[order]
    ranks = np.empty(len(groups), np.int64)
    ranks[order] = np.arange(1, len(groups) + 1) - np.searchsorted(ordered, ordered)
    return ranks


def ranks(state: State, rows: np.ndarray, verdicts: np.ndarray) -> np.ndarray:
    """Each service's place in its group, from 1."""
    groups = state.services["evidence"]["group"][rows]
    return rank_within(groups, verdicts["cost"], state.services["key"][rows])


def is_usable(verdicts: np.ndarray) -> np.ndarray:
    """Which services are not known to disappoint."""
    return (verdicts["state"] < DOWN) & (verdicts["trust"] >= POOR)


def speed_cost(verdicts: np.ndarray) -> np.ndarray:
    return SPEED_WORTH * np.where(np.isnan(verdicts["log_time"]), 0, verdicts["log_time"])


def _settle(
    state: State, rows: np.ndarray, verdicts: np.ndarray, refusing: np.ndarray
) -> np.ndarray:
    states = verdicts["state"]
    if (silent := np.flatnonzero(states == SILENT)).size:
        states[silent[~is_regular(state.services["evidence"]["rate"][rows[silent]])]] = UNKNOWN
    states[refusing & (states != RETIRED)] = REFUSING
    verdicts["cost"] = _STATE_COSTS[states] + verdicts["unreliability"] + speed_cost(verdicts)
    return verdicts


@step
def _is_unsettled(service: Record) -> bool:
    for watched in (service.latency.low.detector, service.latency.high.detector):
        if in_trouble(watched) and watched.level >= DETECTED:
            return True
    return outcomes.is_troubled(service) or outcomes.is_flapping(service)


@step
def _is_withdrawn(service: Record, group: Record) -> bool:
    watched = group.unserved
    is_empty = service.group > 0 and in_trouble(watched) and watched.level >= DETECTED
    return is_empty and service.refusals.accepted < watched.incident.first


@step
def _state(service: Record, verdict: Record, failing: bool, degraded: bool) -> int:
    if service.retired:
        return RETIRED
    if verdict.withdrawn or (verdict.trust < POOR and failing and not verdict.gone):
        return DOWN
    if service.rate.presence != ACTIVE:
        return SILENT
    if verdict.calls < FEWEST_CALLS or not service.rate.calls or verdict.untested:
        return UNKNOWN
    return DEGRADED if degraded or verdict.trust < POOR else HEALTHY


@kernel
def _read(
    services: np.ndarray,
    shared: np.ndarray,
    groups: np.ndarray,
    rows: np.ndarray,
    now: float,
    verdicts: np.ndarray,
) -> None:
    for i, verdict in enumerate(verdicts):
        service, evidence, standing = (
            services[rows[i]],
            shared[rows[i]].trust,
            shared[rows[i]].standing,
        )
        verdict.idle, verdict.gone = max(now - service.rate.last, 0), service.rate.presence == GONE
        verdict.trust = trust.chance(evidence)
        known = service.failed.baseline.usual.calls >= WARM_UP and not service.borrowed
        verdict.usual = max(verdict.trust, outcomes.usual_good(service) * known)
        verdict.calls = trust.evidence(
            evidence, verdict.idle if service.rate.calls else 0.0, service.rate.gap
        )
        verdict.low, verdict.high = trust.interval(verdict.trust, verdict.calls)
        verdict.unreliability = unreliability(standing, verdict.trust, verdict.calls)
        verdict.log_time = standing.held_pace if standing.successes else np.nan
        degraded = _is_unsettled(service) or verdict.high < FAIR
        verdict.withdrawn = _is_withdrawn(service, groups[service.group])
        verdict.untested = service.group > 0 and groups[service.group].worked and service.unworked
        verdict.state = _state(service, verdict, evidence.failed > 0.5, degraded)
        for watched in (service.failed, service.bad):
            if in_trouble(watched) and service.callers.latest.bad:
                verdict.trouble_seconds = service.rate.last - watched.incident.onset


@step
def _beyond(difference: float, noise: float) -> float:
    return math.copysign(max(abs(difference) - noise, 0.0), difference)


@kernel
def _personalize(
    services: np.ndarray,
    shared: np.ndarray,
    routed: np.ndarray,
    pairs: np.ndarray,
    rows: np.ndarray,
    pair_rows: np.ndarray,
    chances: np.ndarray,
    log_times: np.ndarray,
    verdicts: np.ndarray,
) -> None:
    for i, verdict in enumerate(verdicts):
        service, scores, pair = services[rows[i]], shared[rows[i]], pairs[pair_rows[i]]
        if not service.callers.other.number and pair.path.number:
            continue  # its only caller's view is everyone's
        apart = math.sqrt(1 - chances[i]) - math.sqrt(1 - verdict.trust)
        verdict.unreliability += apart
        if not math.isnan(log_times[i]):
            offset = (pair.latency.offset - service.latency.offset) * (pair.latency.samples > 0)
            if not routed[rows[i]]:  # else the forecast follows the user's mix of calls
                offset += _beyond(log_times[i] - scores.standing.log_time - offset, TIME_NOISE)
            verdict.log_time += _beyond(offset, SPEED_MARGIN)

        cut_off = blame.is_degraded(service.callers, pair.path)
        spared = blame.is_spared(service.callers, pair.path, 1 - verdict.trust)
        degraded = cut_off or (verdict.state not in (HEALTHY, UNKNOWN) and not spared)
        if not cut_off:  # what sets this user apart is usual for it
            verdict.usual = clip(verdict.usual + chances[i] - verdict.trust, chances[i], 1.0)
        verdict.trust = chances[i]
        if verdict.state != REFUSING:
            verdict.state = _state(service, verdict, cut_off or scores.trust.failed > 0.5, degraded)
