"""Share a group's calls among the services that are good enough, by their terms.

Primaries come before standbys, and then the cheaper. Services with the same priority and price are
a tier, and share its calls. What a tier has no capacity for goes on to the next.
"""

import math
from collections import defaultdict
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


def sure_trust(verdicts: np.ndarray) -> np.ndarray:
    """The trust that each service has at least."""
    return verdicts["trust"] - _margin(verdicts)


def reaches(verdicts: np.ndarray, trust: np.ndarray) -> np.ndarray:
    """Which services may have so much trust. A degraded one gets no benefit of the doubt."""
    return verdicts["trust"] + _margin(verdicts) * (verdicts["state"] != DEGRADED) >= trust


def fill(offers: Sequence[tuple[int, float | None]], demand: float) -> list[float]:
    """Each service's share of `demand` calls a second, given its tier and its capacity.

    If all are full, all take more.
    """
    rooms = [FILL * (capacity or math.inf) / max(demand, 1e-9) for _, capacity in offers]
    shares, members = [0.0] * len(offers), defaultdict(list)
    for number, (tier, _) in enumerate(offers):
        members[tier].append(number)
    taken = 0.0
    for _, numbers in sorted(members.items()):
        if taken > 1 - 1e-9:
            break
        parts = _spread(1 - taken, [rooms[number] for number in numbers])
        for number, part in zip(numbers, parts, strict=True):
            shares[number] = part
        taken += sum(parts)
    return [share / taken for share in shares]


def _spread(share: float, rooms: list[float]) -> list[float]:
    """By capacity. A service with no stated limit counts as the largest, and takes the overflow."""
    limits = [room for room in rooms if room < math.inf]
    largest, unlimited = max(limits, default=1.0), len(rooms) - len(limits)
    size = sum(limits) + unlimited * largest
    limited = [min(share * room / size, room) for room in limits]
    each, parts = (share - sum(limited)) / max(unlimited, 1), iter(limited)
    return [next(parts) if room < math.inf else each for room in rooms]


def _margin(verdicts: np.ndarray) -> np.ndarray:
    return (verdicts["high"] - verdicts["low"]) / 2
