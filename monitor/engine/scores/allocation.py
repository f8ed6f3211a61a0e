"""Share a group's calls among the services that are good enough, by their terms.

Primaries come before standbys, and then the cheaper. Services with the same priority and price are
a tier, and share its calls. What a tier has no capacity for goes on to the next.
"""

import math
from collections.abc import Sequence

import numpy as np

from monitor.engine.scores import verdict
from monitor.engine.scores.verdict import DEGRADED, SILENT
from monitor.settings.routing import Terms

FILL = 0.9
"""Of a capacity. Calls come at random, so the rest is room for their bursts."""


def tiers(terms: Sequence[Terms]) -> np.ndarray:
    """Number each service's tier, the preferred one first."""
    keys = [(t.priority == "standby", math.inf if t.price is None else t.price) for t in terms]
    numbers = {key: number for number, key in enumerate(sorted(set(keys)))}
    return np.array([numbers[key] for key in keys], int)


def is_working(verdicts: np.ndarray) -> np.ndarray:
    return verdict.is_usable(verdicts) & (verdicts["state"] != SILENT)


def bar(verdicts: np.ndarray, tolerance: float) -> float:
    """The trust that is good enough beside these services."""
    return float((verdicts["trust"] - _margin(verdicts)).max(initial=0)) - tolerance


def reaches(verdicts: np.ndarray, trust: float) -> np.ndarray:
    """Which services may have so much trust. A degraded one gets no benefit of the doubt."""
    return verdicts["trust"] + _margin(verdicts) * (verdicts["state"] != DEGRADED) >= trust


def fill(tiers: np.ndarray, terms: Sequence[Terms], demand: float) -> np.ndarray:
    """Each service's share of `demand` calls a second. If all are full, all take more."""
    capacities = np.array([each.capacity or np.inf for each in terms])
    rooms, shares = FILL * capacities / max(demand, 1e-9), np.zeros(len(tiers))
    for tier in np.unique(tiers):
        if (left := 1 - shares.sum()) < 1e-9:
            break
        members = tiers == tier
        shares[members] = _spread(left, rooms[members])
    return shares / shares.sum()


def _spread(share: float, rooms: np.ndarray) -> np.ndarray:
    """By capacity. A service with no stated limit counts as the largest, and takes the overflow."""
    limited = np.isfinite(rooms)
    sizes = np.where(limited, rooms, rooms[limited].max(initial=0) or 1)
    shares = np.minimum(share * sizes / sizes.sum(), rooms)
    return shares + ~limited * (share - shares.sum()) / max((~limited).sum(), 1)


def _margin(verdicts: np.ndarray) -> np.ndarray:
    return (verdicts["high"] - verdicts["low"]) / 2
