"""Which service of a group a user should call next, and which to fall back on."""

import math
from dataclasses import dataclass, fields

import numpy as np
from scipy.special import ndtr

from monitor.engine.scores import allocation, verdict
from monitor.engine.scores.verdict import DEGRADED, DOWN, HEALTHY, REFUSING, RETIRED, SILENT, STATES
from monitor.settings.routing import RoutingSettings, Terms

BUDGET = 0.05
"""The most of a user's calls that go first to a service only to learn about it."""
LEAST_SHARE = 0.002
"""Even a hopeless service, or one that refuses this user, is tried now and then."""
BACKOFF, LONGEST_REST = 0.2, 300.0
"""A service that is down rests between probes for this part of its trouble, up to 300 s."""
FULL_WEIGHT, PROBING_WEIGHT = 100, 20
"""A proxy's weight for its busiest service, and the most for one that is only probed."""

_NO_TERMS = Terms()


@dataclass(frozen=True, slots=True)
class Candidate:
    """A service, with the user's own forecast for it."""

    service: str
    trust: float
    response_time: float | None
    state: str
    retry_after: float | None = None
    """The seconds for which it has asked this user to stay away."""


@dataclass(frozen=True, slots=True)
class Probe:
    """A service other than the first, and the share of calls that should try it first."""

    service: str
    share: float


@dataclass(frozen=True, slots=True)
class Choice:
    """An answer that holds no randomness, so a client may cache it and still explore."""

    group: str
    user: str
    services: list[Candidate]
    """The order in which to try them."""
    explore: list[Probe]
    """Those that need evidence, and those that share the load."""
    all_bad: bool
    """The group has services, and this user can trust none of those that are in use."""


@dataclass(frozen=True, slots=True)
class Candidates:
    """A group's services in one shard, as one user finds them, the best first."""

    routing: RoutingSettings
    names: np.ndarray
    verdicts: np.ndarray
    response_times: np.ndarray
    refused_lately: np.ndarray
    """Whether the user's latest calls were refused, whoever is at fault."""
    rates: np.ndarray
    """Calls a second, from everyone."""
    own_pauses: np.ndarray
    shared_pauses: np.ndarray

    @property
    def pauses(self) -> np.ndarray:
        """One user's word keeps no other from a service that the verdict finds healthy."""
        return np.maximum(self.own_pauses, self.shared_pauses * (self.verdicts["state"] != HEALTHY))

    @classmethod
    def merge(cls, shards: list["Candidates"]) -> "Candidates":
        """Put those that are not retired in the verdict's order, and any that are paused last."""
        names = [column.name for column in fields(cls)[1:]]
        columns = [np.concatenate([getattr(shard, name) for shard in shards]) for name in names]
        joined = cls(shards[0].routing, *columns)
        order = np.lexsort((joined.verdicts["cost"], joined.pauses > 0))
        order = order[joined.verdicts["state"][order] != RETIRED]
        return cls(joined.routing, *(column[order] for column in columns))


def choose(group: str, user: str, shards: list[Candidates]) -> Choice:
    """Order a group's candidates, by their terms if any has some, and share out the first tries."""
    found = Candidates.merge(shards)
    if not len(found.names):
        return Choice(group, user, [], [], all_bad=False)
    names, verdicts = found.names.tolist(), found.verdicts
    has_terms = not found.routing.services.keys().isdisjoint(names)
    order, loads, probes = (has_terms and _by_terms(found)) or _by_verdict(found)
    shares = (probes + loads * (1 - probes.sum())).tolist()
    states, chances = verdicts["state"].tolist(), verdicts["trust"].tolist()
    seconds = [None if math.isnan(time) else time for time in found.response_times.tolist()]
    pauses = found.pauses.tolist()
    services = [
        Candidate(names[i], chances[i], seconds[i], STATES[states[i]], pauses[i] or None)
        for i in order
        if states[i] != REFUSING
    ]
    first = services[0].service if services else None
    explore = [Probe(names[i], shares[i]) for i in order if shares[i] and names[i] != first]
    usable = verdict.is_usable(verdicts)
    all_bad = not usable.all() and not allocation.is_working(verdicts).any()
    return Choice(group, user, services, explore, bool(all_bad))


def weigh(shards: list[Candidates]) -> dict[str, int]:
    """Each service's weight in a proxy, from 1 to 100. A proxy spreads load, with terms or none.

    It is empty for a group that is not being called, whose weights should stay as they are.
    """
    found = Candidates.merge(shards)
    if (found.verdicts["state"] == SILENT).all():
        return {}
    weights = np.full(len(found.names), FULL_WEIGHT)
    if plan := _by_terms(found):
        _, loads, probes = plan
        # A proxy cannot rest a service between probes, and 0 would take it out for good.
        shares = np.where(loads, loads, np.maximum(probes, found.routing.standby_share))
        most = np.where(loads, FULL_WEIGHT, PROBING_WEIGHT)
        weights = np.clip(np.rint(FULL_WEIGHT * shares / loads.max()), 1, most).astype(int)
    return dict(zip(found.names.tolist(), weights.tolist(), strict=True))


_Plan = tuple[list[int], np.ndarray, np.ndarray]
"""The order of the candidates, their shares of the load, and the shares that probe them."""


def _by_verdict(found: Candidates) -> _Plan:
    """The best takes the load. Another is probed as far as its usual self may be better."""
    verdicts, speed = found.verdicts, verdict.speed_cost(found.verdicts)
    first, usual = (np.sqrt(1 - verdicts[chance]) + speed for chance in ("trust", "usual"))
    loads = np.zeros(len(verdicts))
    loads[0] = verdicts["state"][0] != REFUSING
    # Only the others' answers can tell whether refusals are the first one's fault or the caller's.
    lead = np.inf if found.refused_lately[0] else first[0] - usual
    return list(range(len(verdicts))), loads, _probes(found, loads, lead, LEAST_SHARE)


def _by_terms(found: Candidates) -> _Plan | None:
    """Those that are good enough take the load, if any is."""
    verdicts, routing = found.verdicts, found.routing
    working = allocation.is_working(verdicts) & (found.pauses == 0)
    if not working.any():
        return None
    bar = allocation.bar(verdicts[working], routing.tolerance)
    good = working & allocation.reaches(verdicts, bar)
    terms = [routing.services.get(name, _NO_TERMS) for name in found.names]
    tiers = allocation.tiers(terms)
    # The rest follow in the verdict's order, for the calls that the good ones have no room for.
    places = np.where(good, tiers, len(tiers) + np.arange(len(tiers)))
    loads, offered = np.zeros(len(tiers)), [terms[i] for i in np.flatnonzero(working)]
    loads[working] = allocation.fill(places[working], offered, found.rates.sum())
    # A service is worth probing if it would take load, were it as good as it usually is.
    wanted = tiers <= tiers[loads > 0].max()
    lead = np.where(wanted, math.sqrt(1 - bar) - np.sqrt(1 - verdicts["usual"]), -np.inf)
    lead[found.refused_lately[loads > 0].all() & working] = np.inf
    probes = _probes(found, loads, lead, np.where(working, routing.standby_share, LEAST_SHARE))
    return np.argsort(places, kind="stable").tolist(), loads, probes


def _probes(
    found: Candidates, loads: np.ndarray, lead: np.ndarray | float, least: np.ndarray | float
) -> np.ndarray:
    """Probe the idle by the chance that their lead is real, and back off during trouble."""
    verdicts, states = found.verdicts, found.verdicts["state"]
    hope = ndtr(2 * lead * np.sqrt(verdicts["calls"] + 1))
    replaced = verdicts["gone"] & (states[0] < DEGRADED)
    hope[(states == REFUSING) | replaced | (found.pauses > 0)] = 0
    shares = np.maximum(BUDGET * hope, least)
    rest = np.minimum(BACKOFF * verdicts["trouble_seconds"], LONGEST_REST)
    resting = ((states == DOWN) & (verdicts["idle"] < rest)) | (found.own_pauses > 0)
    shares[resting | (loads > 0)] = 0
    return shares * BUDGET / max(shares.sum(), BUDGET)
