"""The pass that keeps all that the verdict and the alerts read.

It goes call by call, and stops whenever the evidence about a service or a user has turned. So the
alerts, which are plain Python, see everything as it stood at that very call.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from monitor.engine import reviews
from monitor.engine.core.kernel import Record, clip, f32, loop, mark, record, step
from monitor.engine.core.prefetch import CALLS_AHEAD, ahead, prefetch, prefetch_start, upcoming
from monitor.engine.core.state import State
from monitor.engine.evidence import (
    blame,
    detector,
    incident,
    latency,
    operations,
    outcomes,
    rate,
    records,
    refusals,
)
from monitor.engine.evidence.incident import RECOVERY_SECONDS
from monitor.engine.evidence.sampling import heaviest_after
from monitor.engine.scores import standing, trust
from monitor.settings.alerts import AlertsSettings

_RESTING, _AWAKE = 80, detector.DETECTOR.itemsize
_BEFORE_DETECTORS = records.SERVICE.fields["failed"][1] + 24  # type: ignore[index]
# Trust drops its old evidence at once for trouble this dense. A minority of liars cannot cause it.
DENSE = f32(0.5)
# A success this many times heavier than any before means that successes are now sampled.
SAMPLING_LEAP = f32(5)
# At this gap between calls the forecasts take their full steps, and never less than this of them.
FULL_STEP_GAP, LEAST_STEP = f32(60), f32(0.2)
# A reputation has dropped under the first share of its peak, and is back over the second.
DROPPED, RESTORED = f32(0.5), f32(0.75)


FIELDS: dict[str, dict[str, Any]] = {
    "services": {
        "evidence": records.SERVICE,
        "shared": record(trust=trust.TRUST, standing=standing.STANDING),
    },
    "users": {"evidence": records.USER},
    "pairs": {"evidence": records.PAIR},
    "groups": {"evidence": records.GROUP},
    "stream": {"evidence": records.STREAM},
}


class Tracker:
    """Runs the pass."""

    def __init__(self, state: State, alerts: AlertsSettings) -> None:
        self._state, self._reviews = state, np.zeros(0, reviews.REVIEW)
        self._rules = np.array(
            [alerts.quiet_days * 86_400, alerts.page_after, alerts.floor or 0, alerts.latency_ratio]
        )
        self._track = state.bind(_track, self._arrays)
        self._predict = state.bind(
            _predict,
            lambda: (state.services["evidence"], state.services["shared"], state.pairs["evidence"]),
        )

    def track(self, calls: np.ndarray, review: Callable[[str, int], None]) -> None:
        """Learn from the calls, pausing to `review` a subject, given its table and row."""
        position = 0
        while position < len(calls):
            position, count = self._track.run(calls, position)
            if count:
                for table, row in self._reviews[:count].tolist():
                    review(reviews.TABLES[table], row)

    def predict(self, calls: np.ndarray) -> None:
        """Set what the forecasts read of some calls, without learning."""
        self._predict.run(calls)

    def _arrays(self) -> tuple:
        state = self._state
        self._reviews = np.empty(
            len(state.services.rows) + len(state.users.rows) + 3, reviews.REVIEW
        )
        return (
            *(state.tables[table]["evidence"] for table in FIELDS),
            state.services["shared"],
            state.services.searchable("evidence", "group"),
            state.services["pinned"],
            state.services.changed,
            state.users.changed,
            state.groups.changed,
            self._rules,
            self._reviews,
        )


def forget(state: State, service: int) -> None:
    """Have a service learn its baselines anew."""
    evidence = state.services["evidence"][service]
    for name in ("failed", "bad", "latency", "refusals", "floor", "borrowed", "broken", "cut"):
        evidence[name] = np.zeros((), evidence.dtype[name])
    operations.forget(state, service)
    evidence["rate"]["calls"] = evidence["rate"]["born"] = evidence["rate"]["longest"] = 0


@step
def _cross(crossing: Record, turning: bool, time: float) -> bool:
    if turning:
        crossing.below, crossing.since, crossing.calls = not crossing.below, time, 0
    crossing.calls = min(crossing.calls + 1, 1 << 30)
    return turning


@step
def _alert_stage(service: Record) -> int:
    """A number that changes with all that the alerts read of a service's detectors."""
    stage, times = 0, service.latency
    for watched in (service.failed, service.bad, times.low.detector, times.high.detector):
        is_detected = watched.level >= incident.DETECTED
        stage = 8 * stage + is_detected * (2 * watched.level + watched.recovering)
    return 2 * stage + (stage > 0 and outcomes.is_troubled(service))


@step
def _own_trust(service: Record, shared: float, path: Record) -> float:
    """A caller's own chance, where its calls stand clearly apart from the service's; else NaN."""
    callers, tally = service.callers, path.tally
    if blame.is_degraded(callers, path):
        return min(1 - (tally.hits + 0.5) / (tally.calls + 1), shared)
    if outcomes.is_troubled(service) and blame.is_spared(callers, path, 1 - shared):
        return min(1 - tally.hits / tally.calls, outcomes.usual_good(service))
    return np.nan


@step
def _expect(call: Record, service: Record, shared: Record, pair: Record) -> None:
    call.prior_trust = call.trust = trust.chance(shared.trust)
    call.own_trust = _own_trust(service, call.trust, pair.path)
    call.shared = service.callers.other.number > 0 or not pair.path.number


@loop
def _predict(
    services: np.ndarray, shared: np.ndarray, pairs: np.ndarray, calls: np.ndarray
) -> None:
    for call in calls:
        _expect(call, services[call.service], shared[call.service], pairs[call.pair])
        call.troubled = outcomes.is_troubled(services[call.service])


@step
def _note_answer(call: Record, service: Record, pair: Record, stream: Record) -> bool:
    """Follow the runs of refusals, and say whether one has turned unusual or has ended."""
    own, shared = pair.refusals, service.refusals
    if call.succeeded:
        ended = refusals.accept(own, stream.number) | refusals.accept(shared, stream.number)
        service.relented = call.time if ended else service.relented
        return ended
    if not (own.unusual or shared.unusual) and call.time > service.refused_at + RECOVERY_SECONDS:
        service.refused = 0
    gap, counted = rate.usual_gap(service.rate), own.unusual or shared.unusual
    began = refusals.refuse(own, call, stream.number, gap, stream.quiet)
    began |= refusals.refuse(shared, call, stream.number, gap, stream.quiet)
    if counted or began:
        service.refused += 1 if counted else shared.length if shared.unusual else own.length
        service.refused_at = call.time
    return began


@step
def _relabel(call: Record, service: Record, shared: Record, number: int) -> None:
    """Forget what a new setting has made void. An outage is one under any objective."""
    service.relabelled = number
    detector.forget(service.bad)
    if call.reclassified and service.failed.level < incident.DETECTED:
        detector.forget(service.failed)
        service.borrowed = False
    trust.reset(shared.trust, f32(0), f32(0), f32(1))


@step
def _begin_sampling(service: Record, number: int) -> bool:
    """The first heavy success shows that the failures before it only seemed to be in a row."""
    level = service.failed.level
    if level < incident.LASTING:
        detector.dismiss(service.failed)
        detector.dismiss(service.bad)
        service.relabelled = number
    return level > 0


@step
def _follow_incident(service: Record, evidence: Record, number: int) -> bool:
    """Let trust rest on the calls of a trouble that has just begun, or on the baseline after it."""
    if service.callers.opened == number:
        watched = service.bad if incident.in_trouble(service.bad) else service.failed
        current = watched.incident.current
        if current.hits < DENSE * current.calls:
            return False
        bad = max(current.hits / current.calls, 1 - outcomes.usual_good(service))
        trust.reset(evidence, bad, current.calls, service.scale)
        return True
    if service.callers.healed == number and not outcomes.is_flapping(service):
        if service.borrowed:  # it has no record to go back to
            trust.reset(evidence, f32(0), trust.SHORTEST * service.scale, service.scale)
            return True
        calls = max(service.failed.baseline.usual.calls, trust.SHORTEST * service.scale)
        trust.reset(evidence, 1 - outcomes.usual_good(service), calls, service.scale)
        return True
    return False


@step
def _score(call: Record, service: Record, shared: Record) -> None:
    credibility = call.belief * max(call.conformity, f32(1e-6))
    call.shifted = trust.learn(shared.trust, call, credibility, service.scale, service.rate.gap)
    if call.timed:
        standing.learn_speed(shared.standing, call, credibility * call.weight / service.scale)


@step
def _prefetch(service: Record) -> None:
    """Only what a call reads while the detectors rest."""
    prefetch_start(service, _BEFORE_DETECTORS)
    prefetch_start(service.bad, _RESTING)
    prefetch_start(service.latency, _RESTING)
    prefetch_start(service.latency.high, _RESTING)


@step
def _prefetch_detectors(call: Record, service: Record) -> None:
    """The rest of those that the call will wake, or that are awake."""
    latency = service.latency
    for watched, hit in (
        (service.failed, call.failed),
        (service.bad, not call.good),
        (latency.low.detector, False),
        (latency.high.detector, False),
    ):
        if hit | watched.active | (watched.level > 0):
            prefetch_start(watched, _AWAKE)


@loop
def _track(
    services: np.ndarray,
    users: np.ndarray,
    pairs: np.ndarray,
    groups: np.ndarray,
    streams: np.ndarray,
    shared_scores: np.ndarray,
    service_groups: np.ndarray,
    alerting: np.ndarray,
    changed_services: np.ndarray,
    changed_users: np.ndarray,
    changed_groups: np.ndarray,
    rules: np.ndarray,
    asked: np.ndarray,
    calls: np.ndarray,
    start: int,
) -> tuple[int, int]:
    """Go on until a call asks for reviews. Return the next position, and how many it wrote."""
    stream = streams[0]
    stream.quiet, stream.page_after, stream.floor = rules[0], rules[1], rules[2]
    stream.log_ratio = math.log(rules[3])
    for position in range(start, len(calls)):
        call, later = calls[position], upcoming(calls, position)
        _prefetch(services[later.service])
        sooner = ahead(calls, position, CALLS_AHEAD // 2)
        _prefetch_detectors(sooner, services[sooner.service])
        prefetch(shared_scores, later.service)
        prefetch(pairs, later.pair)
        service, shared = services[call.service], shared_scores[call.service]
        user, pair, group = users[call.user], pairs[call.pair], groups[call.group]
        service.group = service_groups[call.service] = call.group
        service.stand_in, service.unworked = call.no_upstream, not call.worked
        group.worked |= call.worked
        stream.number, stream.time = stream.number + 1, call.time
        number, judged = stream.number, call.succeeded or call.failed
        turned = call.relabelled or call.reclassified
        if turned:
            _relabel(call, service, shared, number)
        _expect(call, service, shared, pair)
        call.step_scale = clip(math.sqrt(service.rate.gap / FULL_STEP_GAP), LEAST_STEP, f32(1))
        if call.superseded:
            continue
        if call.good and call.weight * call.belief > SAMPLING_LEAP * service.scale > 0:
            turned |= _begin_sampling(service, number)
        service.scale = heaviest_after(service.scale, call.weight)
        user_turned = excused = shifted = False
        stage = _alert_stage(service)

        if not call.age:
            if not service.rate.calls:
                if not (call.no_upstream and group.newest):  # a stand-in replaces no member
                    group.newest = call.time
                stream.services = max(stream.services, call.service + 1)
                turned |= stream.silencing
            if not user.rate.calls:
                stream.newest_user, stream.users = call.time, max(stream.users, call.user + 1)
                user_turned |= stream.silencing
            mark(changed_groups, call.group)
            service.retired = False
            if rate.count_call(service.rate, call.time, number):
                turned |= stream.silencing or reviews.is_missed(
                    service, group, alerting[call.service]
                )
            user_turned |= rate.count_call(user.rate, call.time, number) | call.review
            if call.no_upstream:
                group.gap = max(rate.usual_gap(service.rate), f32(service.rate.calls == 1))
            if judged or call.no_upstream:
                turned |= outcomes.judge_group(call, group, stream)
            if judged:
                turns = outcomes.judge(call, service, user, pair, group, stream)
                shifted, user_turned, excused = turns[0], user_turned | turns[1], turns[2]
            if call.turned_away:
                service.turned_away = call.time
            if call.representative and (call.succeeded or call.refused):
                turned |= _note_answer(call, service, pair, stream)
            if call.representative and call.timed and not user.breadth.at_fault:
                teaches = outcomes.is_teaching(service, user, group)
                shifted |= latency.judge(call, service, pair, teaches, stream)

        if judged and not excused:
            _score(call, service, shared)
        call.troubled = outcomes.is_troubled(service)
        if shifted:
            call.shifted |= _follow_incident(service, shared.trust, number)
            turned |= stage != _alert_stage(service)
        call.trust, evidence = trust.chance(shared.trust), trust.size(shared.trust)
        shared.standing.unreliability = standing.unreliability(
            shared.standing, call.trust, evidence
        )
        if call.age:
            continue

        if service.floor.below:
            turned |= _cross(service.floor, call.trust >= stream.floor, call.time)
        elif stream.floor and not call.no_upstream:
            surely_under = 2 * call.trust - trust.interval(call.trust, evidence)[0] < stream.floor
            turned |= _cross(service.floor, surely_under, call.time)
        user.reputation = call.reputation
        if user.discredit.below:
            user_turned |= _cross(
                user.discredit, call.reputation >= RESTORED * user.peak, call.time
            )
        else:  # a broken network costs reputation too, and has its own alert
            user.peak = max(call.reputation, f32(0) if user.breadth.at_fault else user.peak)
            user_turned |= _cross(user.discredit, call.reputation < DROPPED * user.peak, call.time)

        count = 0
        if reviews.is_due(stream, call.time):
            count = reviews.ask(asked, count, reviews.STREAM, 0)
        if user_turned | reviews.is_due(user, call.time):
            count = reviews.ask(asked, count, reviews.USER, call.user)
        if turned | call.review | reviews.is_due(service, call.time):
            count = reviews.ask(asked, count, reviews.SERVICE, call.service)
        if reviews.is_sweep_due(stream):
            flags = alerting, changed_services, changed_users
            count = reviews.sweep(stream, services, users, groups, flags, asked, count)
        if count:
            return position + 1, count
    return len(calls), 0
