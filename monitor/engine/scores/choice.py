"""Which service of a group a user should call next, and which to fall back on."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtr

from monitor.engine.scores import allocation, verdict
from monitor.engine.scores.verdict import DEGRADED, DOWN, REFUSING, RETIRED, SILENT, STATES
from monitor.settings.routing import RoutingSettings, Terms

BUDGET = 0.05
"""The most of a user's calls that go first to a service only to learn about it."""
LEAST_SHARE = 0.002
"""Even a hopeless service, or one that refuses this user, is tried now and then."""
BACKOFF, LONGEST_REST = 0.2, 300.0
"""A service that is down rests between probes for this part of its trouble, up to 300 s."""
FULL_WEIGHT, PROBING_WEIGHT = 100, 20
"""A proxy's weight for its busiest service, and the most for one that is only probed."""

Question = tuple[str, str]
"""A group, and the user who asks about it."""

_NO_TERMS = Terms()
_STATES, _NONE = np.array(STATES, object), np.array([None])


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


Forms = Sequence[Callable[..., Any]]
FORMS = Candidate, Probe, Choice
"""What an answer is made of. A server gives others with the same fields, quicker to encode."""


@dataclass(frozen=True, slots=True)
class Candidates:
    """The services that some questions are about, each as its question's user finds it.

    Most of what an answer costs is the same for one question as for hundreds, so they go together.
    """

    routing: RoutingSettings
    answered: int
    """How many of the questions these are for, from the first."""
    question: np.ndarray
    """The number of each candidate's question, in rising order."""
    names: np.ndarray
    verdicts: np.ndarray
    response_times: np.ndarray
    refused_lately: np.ndarray
    """Whether the user's latest calls were refused, whoever is at fault."""
    rates: np.ndarray
    """Calls a second, from everyone."""
    own_pauses: np.ndarray
    pauses: np.ndarray

    @classmethod
    def merge(cls, shards: list["Candidates"]) -> "Candidates":
        """Put those that are not retired in the verdict's order, and any that are paused last."""
        each = ([getattr(shard, column) for shard in shards] for column in _COLUMNS)
        columns = [parts[0] if len(parts) == 1 else np.concatenate(parts) for parts in each]
        joined = cls(shards[0].routing, min(shard.answered for shard in shards), *columns)
        order = np.lexsort((joined.verdicts["cost"], joined.pauses > 0, joined.question))
        wanted = (joined.verdicts["state"] != RETIRED) & (joined.question < joined.answered)
        order = order[wanted[order]]
        return cls(joined.routing, joined.answered, *(column.take(order) for column in columns))

    def spans(self, among: np.ndarray | slice = slice(None)) -> Iterator[slice]:
        """Where each question's candidates lie among some of all."""
        edges = self.question[among].searchsorted(np.arange(self.answered + 1)).tolist()
        return map(slice, edges, edges[1:])

    def total(self, values: np.ndarray) -> np.ndarray:
        """For each candidate, the sum of the values of all that its question has."""
        return np.bincount(self.question, values)[self.question]

    def most(self, values: np.ndarray) -> np.ndarray:
        """Likewise the largest value, or 0."""
        largest = np.zeros(self.answered)
        np.maximum.at(largest, self.question, values)
        return largest[self.question]


_COLUMNS = [column.name for column in fields(Candidates)[2:]]


class _Plan(NamedTuple):
    """For each candidate: its place in the order, its share of the load, and why to probe it."""

    places: np.ndarray
    loads: np.ndarray
    lead: np.ndarray
    """How far its usual self is ahead of what it must beat."""
    least: np.ndarray
    """The smallest share that probes it."""


def choose(
    questions: Sequence[Question], shards: list[Candidates], forms: Forms = FORMS
) -> list[Choice]:
    """Order each group's candidates, by their terms if any has some, and share out the first tries.

    It answers the first questions, as many as the shards did.
    """
    found = Candidates.merge(shards)
    verdicts, states, plan = found.verdicts, found.verdicts["state"], _by_verdict(found)
    if named := found.routing.services:
        has_terms = found.total(np.array([name in named for name in found.names], bool)) > 0
        applies, by_terms = _by_terms(found, has_terms)
        plan = _Plan(*(np.where(applies, *both) for both in zip(by_terms, plan, strict=True)))
    probes = _probes(found, plan)
    shares = probes + plan.loads * (1 - found.total(probes))

    order = np.lexsort((plan.places, found.question))
    offered = order[states[order] != REFUSING]
    is_first = np.zeros(len(order), bool)
    is_first[offered[np.diff(found.question[offered], prepend=-1) > 0]] = True
    probed = order[((shares > 0) & ~is_first)[order]]
    times, pauses = found.response_times[offered], found.pauses[offered]
    columns = (
        found.names[offered],
        verdicts["trust"][offered],
        np.where(np.isnan(times), _NONE, times),
        _STATES[states[offered]],
        np.where(pauses, pauses, _NONE) if pauses.any() else _NONE.repeat(len(pauses)),
    )
    services = list(map(forms[0], *(column.tolist() for column in columns)))
    explore = list(map(forms[1], found.names[probed].tolist(), shares[probed].tolist()))

    unusable, working = (
        np.bincount(found.question, marked, found.answered)
        for marked in (~verdict.is_usable(verdicts), allocation.is_working(verdicts))
    )
    all_bad = ((unusable > 0) & (working == 0)).tolist()
    parts = zip(questions, found.spans(offered), found.spans(probed), all_bad, strict=False)
    return [forms[2](*asked, services[a], explore[b], bad) for asked, a, b, bad in parts]


def weigh(shards: list[Candidates]) -> list[dict[str, int]]:
    """Each service's weight in a proxy, from 1 to 100. A proxy spreads load, with terms or none.

    There are none for a group that is not being called, whose weights should stay as they are.
    """
    found = Candidates.merge(shards)
    applies, plan = _by_terms(found, np.ones(len(found.names), bool))
    loads, probes = plan.loads, _probes(found, plan)
    # A proxy cannot rest a service between probes, and 0 would take it out for good.
    shares = np.where(loads, loads, np.maximum(probes, found.routing.standby_share))
    most = np.where(loads, FULL_WEIGHT, PROBING_WEIGHT)
    weights = np.clip(
        np.rint(FULL_WEIGHT * shares / np.where(applies, found.most(loads), 1)), 1, most
    )
    weights = np.where(applies, weights, FULL_WEIGHT).astype(int)
    called = np.flatnonzero(found.total(found.verdicts["state"] != SILENT))
    weighed = list(zip(found.names[called].tolist(), weights[called].tolist(), strict=True))
    return [dict(weighed[span]) for span in found.spans(called)]


def _by_verdict(found: Candidates) -> _Plan:
    """The best takes the load. Another is probed as far as its usual self may be better."""
    verdicts, speed = found.verdicts, verdict.speed_cost(found.verdicts)
    now, usual = (np.sqrt(1 - verdicts[chance]) + speed for chance in ("trust", "usual"))
    places, best = np.arange(len(verdicts)), found.question.searchsorted(found.question)
    loads = 1.0 * ((places == best) & (verdicts["state"] != REFUSING))
    # Only the others' answers can tell whether refusals are the first one's fault or the caller's.
    lead = np.where(found.refused_lately[best], np.inf, now[best] - usual)
    return _Plan(places, loads, lead, np.full(len(places), LEAST_SHARE))


def _by_terms(found: Candidates, wanted: np.ndarray) -> tuple[np.ndarray, _Plan]:
    """Those that are good enough take the load. It applies to a wanted question if any works."""
    verdicts, routing = found.verdicts, found.routing
    working = wanted & allocation.is_working(verdicts) & (found.pauses == 0)
    bar = found.most(working * allocation.sure_trust(verdicts)) - routing.tolerance
    good = working & allocation.reaches(verdicts, bar)
    terms = [routing.services.get(name, _NO_TERMS) for name in found.names]
    tiers = allocation.tiers(terms)
    # The rest follow in the verdict's order, for the calls that the good ones have no room for.
    places = np.where(good, tiers, len(tiers) + np.arange(len(tiers)))
    offers = [(place, each.capacity) for place, each in zip(places.tolist(), terms, strict=True)]
    offers = list(compress(offers, working.tolist()))
    demands = np.bincount(found.question, found.rates, found.answered).tolist()
    loads = np.zeros(len(tiers))
    loads[working] = [
        share
        for span, demand in zip(found.spans(working), demands, strict=True)
        for share in allocation.fill(offers[span], demand)
    ]
    # A service is worth probing if it would take load, were it as good as it usually is.
    is_worth = tiers <= found.most(1.0 * tiers * (loads > 0))
    lead = np.where(is_worth, np.sqrt(1 - bar) - np.sqrt(1 - verdicts["usual"]), -np.inf)
    lead[working & (found.total((loads > 0) & ~found.refused_lately) == 0)] = np.inf
    least = np.where(working, routing.standby_share, LEAST_SHARE)
    return found.total(working) > 0, _Plan(places, loads, lead, least)


def _probes(found: Candidates, plan: _Plan) -> np.ndarray:
    """Probe the idle by the chance that their lead is real, and back off during trouble."""
    verdicts, states = found.verdicts, found.verdicts["state"]
    hope = ndtr(2 * plan.lead * np.sqrt(verdicts["calls"] + 1))
    replaced = verdicts["gone"] & (states[found.question.searchsorted(found.question)] < DEGRADED)
    hope[(states == REFUSING) | replaced | (found.pauses > 0)] = 0
    shares = np.maximum(BUDGET * hope, plan.least)
    rest = np.minimum(BACKOFF * verdicts["trouble_seconds"], LONGEST_REST)
    resting = ((states == DOWN) & (verdicts["idle"] < rest)) | (found.own_pauses > 0)
    shares[resting | (plan.loads > 0)] = 0
    return shares * BUDGET / np.maximum(found.total(shares), BUDGET)
