"""The objective that a group learns for one kind of call, from its middle service.

Each service votes with the time that it normally needs. Slow members cannot loosen the objective of
a quick group. In a slow group, healthy services may differ several times over, so a service that
has always been slower than the middle one keeps its own limit, within reason.
"""

import numpy as np

from monitor.engine.core.kernel import Record, clip, f32, record, step
from monitor.engine.evidence.baseline import MEMORY_SECONDS
from monitor.engine.evidence.durations import DEFAULT_OBJECTIVE, limit_of

# Of a larger group, those with the lowest keys vote: the same ones, whatever the order of calls.
VOTERS = 15
# A service may normally need this many times as long as the middle one.
SPREAD = 5.0
# A vote that has not changed is renewed after these seconds, to keep its seat.
RENEWAL = 3600.0

NORM = record(middle="f4", tails=("f4", VOTERS), keys=("u8", VOTERS), times=("f8", VOTERS))


@step
def objective(tail: float, middle: float, keeps_default: bool) -> float:
    """For a service with this tail. Calls with no operation keep 1 s, if their group is quick."""
    if keeps_default and limit_of(middle) == DEFAULT_OBJECTIVE:
        return DEFAULT_OBJECTIVE
    return limit_of(clip(tail, middle, SPREAD * middle))


@step
def vote(norm: Record, durations: Record, key: np.uint64, tail: float, time: float) -> None:
    stands = f32(tail) == durations.vote and time < durations.voted_at + RENEWAL
    if stands and norm.middle:
        return
    durations.vote, durations.voted_at = tail, time
    free, own, last = -1, -1, 0
    for seat in range(VOTERS):
        if norm.times[seat] < time - 2 * MEMORY_SECONDS:  # it has left the group
            norm.keys[seat] = 0
        free = seat if not norm.keys[seat] else free
        own = seat if norm.keys[seat] == key else own
        last = seat if norm.keys[seat] > norm.keys[last] else last
    seat = own if own >= 0 else free if free >= 0 else last
    if not norm.keys[seat] or key <= norm.keys[seat]:
        norm.keys[seat], norm.tails[seat], norm.times[seat] = key, tail, time
        norm.middle = _lower_median(norm)


@step
def _lower_median(norm: Record) -> float:
    median = np.inf
    for seat in range(VOTERS):
        lead = 0
        for other in range(VOTERS):
            if norm.keys[other]:
                lead += 1 if norm.tails[other] <= norm.tails[seat] else -1
        if norm.keys[seat] and lead >= 0:
            median = min(median, norm.tails[seat])
    return median
