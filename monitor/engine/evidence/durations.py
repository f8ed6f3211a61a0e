"""How long one kind of call normally takes at one service.

It is a histogram, so the order of the calls does not matter. Trouble must not become the normal:
after a warm-up it takes no call that is beyond its own limit, and none while the latest calls are
clearly slower than usual.
"""

import math

from monitor.engine.core.kernel import Record, clip, f32, record, step
from monitor.engine.evidence.baseline import MEMORY_SECONDS

DEFAULT_OBJECTIVE = 1.0
# Bins of equal width in log time, from 1 ms to 18 minutes: each is a third wider than the last.
BINS, LOG_SHORTEST, BIN_WIDTH = 48, math.log(1e-3), 0.29
# This share of calls lies beyond the tail, and a limit is this many times the tail.
TAIL_SHARE, HEADROOM = 0.01, 2.0
WARM_UP_CALLS = 50
# The latest calls are slower at this much in log time: over a daily cycle, and under a doubling.
SLOWER = f32(0.45)
# What stays slower for this long is the new normal. `LatencyShift` gives in a day sooner.
ACCEPTED_AFTER = 2 * 86_400.0
# Old calls lose half of their weight with the baselines' memory, but not before this many more.
MEMORY_CALLS = 1000

DURATIONS = record(
    calls="i8",
    tail="f4",  # in seconds; zero with no calls
    longest="f4",
    usual="f4",  # the mean log time, and that of the latest calls
    lately="f4",
    recent_weight="f4",
    limit="f4",  # the objective of its latest call
    explained="f4",  # the log chance that normal calls outlast all the waits since the last answer
    vote="f4",  # the tail that it last gave its group
    voted_at="f8",
    weight="f8",
    normal_at="f8",
    halved_at="f8",
    halved_calls="i8",
    bins=("f4", BINS),
)


@step
def limit_of(tail: float) -> float:
    """The longest good response time, for calls that normally take up to `tail`."""
    return max(round(100 * HEADROOM * tail) / 100, DEFAULT_OBJECTIVE)


@step
def is_steady(durations: Record) -> bool:
    return durations.lately < durations.usual + SLOWER


@step
def is_within(durations: Record, seconds: float, scale: float) -> bool:
    return seconds <= limit_of(durations.tail * scale)


@step
def is_normal(durations: Record, call: Record, measured: float, scale: float) -> bool:
    """Note a success that took `measured` times `scale` seconds, and say whether it may teach."""
    kept = durations.recent_weight * f32(1 - 1 / WARM_UP_CALLS)
    durations.recent_weight = kept + call.weight
    rate = call.weight / durations.recent_weight
    durations.lately += rate * (f32(math.log(measured)) - durations.lately)
    if durations.calls < WARM_UP_CALLS or is_steady(durations):
        durations.normal_at = call.time
        return durations.calls < WARM_UP_CALLS or is_within(durations, measured * scale, scale)
    if call.time > durations.normal_at + ACCEPTED_AFTER:
        _fade(durations, call.time, 0.0)
        durations.calls = durations.halved_calls = 0
    return False


@step
def learn(durations: Record, call: Record, measured: float) -> None:
    if not durations.calls:
        durations.halved_at, durations.longest = call.time, 0
    elif (
        durations.calls >= durations.halved_calls + MEMORY_CALLS
        and call.time > durations.halved_at + MEMORY_SECONDS
    ):
        _fade(durations, call.time, 0.5)
    durations.calls += 1
    durations.weight += call.weight
    durations.usual += call.weight / durations.weight * (math.log(measured) - durations.usual)
    durations.bins[_bin_of(measured)] += call.weight
    durations.longest = max(durations.longest, measured)
    durations.tail = quantile(durations, TAIL_SHARE)


@step
def quantile(durations: Record, beyond: float) -> float:
    """The time that at most a share of the calls exceed, rounded up to its bin or the longest."""
    number, left = _bin_of(durations.longest), beyond * durations.weight
    while number and durations.bins[number] <= left:
        number, left = number - 1, left - durations.bins[number]
    return min(math.exp(LOG_SHORTEST + BIN_WIDTH * (number + 1)), durations.longest)


@step
def share_beyond(durations: Record, seconds: float) -> float:
    """The share of normal calls that take about this long, or longer."""
    weight = 0.0
    for number in range(_bin_of(seconds), BINS):
        weight += durations.bins[number]
    return weight / durations.weight


@step
def _bin_of(seconds: float) -> int:
    return int(clip((math.log(seconds) - LOG_SHORTEST) / BIN_WIDTH, 0.0, BINS - 1.0))


@step
def _fade(durations: Record, time: float, kept: float) -> None:
    durations.halved_at, durations.halved_calls = time, durations.calls
    durations.weight *= kept
    for number in range(BINS):
        durations.bins[number] *= kept
