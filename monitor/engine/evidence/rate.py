"""How often a service is called or a user calls, and whether it has stopped.

Silence is measured twice, in seconds and in the stream's other calls, and must be long by both.
So a quiet night, or a stream that stops, is no one's silence.
"""

import math

from monitor.engine.core.kernel import Record, clip, f32, record, step

ACTIVE, SILENT, GONE = range(3)
# The usual gap is the mean of about this many. With fewer calls there is no usual rate.
USUAL_CALLS = 32
# Shorter pauses are a reporter's batches, and a shorter life is no more than a burst.
SHORTEST_SILENCE, SHORTEST_LIFE = 60.0, 120.0
LONGEST_USUAL_GAP = f32(SHORTEST_SILENCE)
# What is called in bursts must be silent for twice its longest pause of the last few days.
PAUSE_MEMORY = 4 * 86_400.0
GONE_AFTER = 3600.0
# A rolling deploy starts the new pod up to this long before the old one gets its last call.
DEPLOY_OVERLAP = 600.0

RATE = record(
    born="f8",
    last="f8",
    number="i8",  # of its latest call in the stream
    gap="f4",  # the usual seconds between its calls
    others="f4",  # the usual number of other calls in between
    longest="f4",  # the most of those, lately
    calls="i2",  # up to `USUAL_CALLS`
    presence="u1",
)


@step
def count_call(rate: Record, time: float, number: int) -> bool:
    """Take a live call, and say whether it ends a silence."""
    if rate.calls:
        share, waited = f32(1) / f32(rate.calls), f32(max(time - rate.last, 0))
        others = f32(max(number - rate.number - 1, 0))
        # One long pause must not pass for the usual gap.
        usual = waited if rate.calls == 1 else min(waited, 10 * rate.gap + f32(SHORTEST_SILENCE))
        rate.gap = max(rate.gap + (usual - rate.gap) * share, f32(1e-6))  # denormals are slow
        rate.others = max(rate.others + (others - rate.others) * share, f32(1e-6))
        rate.longest = max(others, rate.longest * (1 - waited * f32(1 / PAUSE_MEMORY)))
    rate.born, rate.last, rate.number = min(rate.born or time, time), time, number
    rate.calls = min(rate.calls + 1, USUAL_CALLS)
    returned, rate.presence = rate.presence != ACTIVE, ACTIVE
    return returned


@step
def usual_gap(rate: Record) -> float:
    """The seconds that one call stands for. A long wait alone is no evidence, so it has a limit."""
    return clip(rate.gap, f32(0.001), LONGEST_USUAL_GAP)


def is_regular(rate: Record) -> bool:
    """Whether it has been called for long enough to be missed. It takes arrays too."""
    return (rate["calls"] >= USUAL_CALLS) & (rate["last"] >= rate["born"] + SHORTEST_LIFE)


@step
def judge_presence(rate: Record, time: float, number: int, newest: float, quiet: float) -> bool:
    """Say whether its presence has changed. `newest` is when the latest of its peers was born."""
    idle = time - rate.last
    if idle < SHORTEST_SILENCE or not rate.calls or rate.presence == GONE:
        return False
    if rate.presence == ACTIVE:
        # Twice the wait that a known rate would need, since the usual gap is an estimate.
        missed = 2 * math.log(quiet / usual_gap(rate))
        others = max(missed * (rate.others + 1), 2 * rate.longest)
        if idle < missed * rate.gap or number < rate.number + others:
            return False
    replaced = newest > max(rate.last - DEPLOY_OVERLAP, rate.born + SHORTEST_LIFE)
    before, rate.presence = rate.presence, GONE if replaced or idle > GONE_AFTER else SILENT
    return rate.presence != before
