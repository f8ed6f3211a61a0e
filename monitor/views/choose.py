"""Which service of a group a user should call next, and which to fall back on."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from monitor.errors import InputError
from monitor.inputs.calls import DEFAULT_USER, UNGROUPED
from monitor.views.shards import Shards

BUDGET = 0.05
"""The most of a user's calls that go first to a service other than the best."""
LEAST_SHARE = 0.002
"""Even a hopeless service, or one that refuses this user, is tried now and then."""
SPELL_RISK = 0.12
"""A lower risk is ignored: to leave after every stray failure costs more than it saves."""
BACKOFF, LONGEST_REST = 0.2, 300.0
"""A service that is down rests between probes for this part of its spell, up to 300 s."""
SPEED_WORTH = 0.02
"""The trust that is worth being faster by a factor of e. Twice as fast is worth 1.4 points."""
BAD = 0.5
"""Under this trust, a service is more likely to disappoint than not."""


@dataclass(frozen=True, slots=True)
class Candidate:
    """A service, with the user's own forecast for it."""

    service: str
    trust: float
    response_time: float | None


@dataclass(frozen=True, slots=True)
class Probe:
    """A service that needs evidence, and the share of calls that should try it first."""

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
    all_bad: bool
    """The group has services, and this user can trust none of them."""


def choose(shards: Shards, group: str, user: str | None = None) -> Choice:
    """Order a group's services for a user. An unknown group has none."""
    if group == UNGROUPED:
        raise InputError("ungrouped services are not alternatives: give their calls a `group`")
    user = user or DEFAULT_USER
    found = np.concatenate([shard.prospects(user, group) for shard in shards])
    in_spell = found["risk"] > SPELL_RISK
    trust = found["usual"] * (1 - found["risk"] * in_spell)
    handicap = SPEED_WORTH * np.nan_to_num(np.log(found["response_time"]))
    order = np.lexsort((found["service"], handicap - trust, found["refused"]))
    usable = order[~found["refused"][order]]
    best = np.max((trust - handicap)[usable], initial=-np.inf)
    shares = _shares(found, in_spell, found["usual"] - handicap - best, usable[:1])

    names, seconds = found["service"], found["response_time"].tolist()
    services = [
        Candidate(names[i], float(trust[i]), None if math.isnan(seconds[i]) else seconds[i])
        for i in usable
    ]
    explore = [Probe(names[i], float(shares[i])) for i in order if shares[i]]
    all_bad = len(found) > 0 and all(service.trust < BAD for service in services)
    return Choice(group, user, services, explore, all_bad)


def _shares(
    found: np.ndarray, in_spell: np.ndarray, lead: np.ndarray, first: np.ndarray
) -> np.ndarray:
    """Explore a service as far as its usual self may be the best, and back off during a spell."""
    usual, calls = found["usual"], found["calls"] + 1
    hope = ndtr(lead / np.sqrt((usual * (1 - usual) + 1 / calls) / calls))
    shares = np.maximum(BUDGET * hope, LEAST_SHARE)
    rest = np.minimum(BACKOFF * found["risk"] * found["spell_seconds"], LONGEST_REST)
    shares[in_spell & (found["idle_seconds"] < rest)] = 0
    shares[found["refused"]] = LEAST_SHARE
    shares[first] = 0
    return shares * BUDGET / max(shares.sum(), BUDGET)
