"""What a service's place rests on: its reliability and its speed, held steady so as not to flap.

    cost = sqrt(1 - trust) + SPEED_WORTH * log(response time)

On the square root's scale every share has the same noise, so 0.5% of failures is as far from 0.01%
as 5% is from 3%. Each term moves only when its live value has clearly left it.
"""

import math

from monitor.engine.core.kernel import Record, f32, record, step

# Twice as fast is worth 1.5 points of trust at 96%, and a third of a point at 99.9%.
SPEED_WORTH = 0.05
# For its place, a service is taken to have had this many more bad calls, and as many good ones.
CAUTION = f32(0.3)
# Unreliability is held within this much, plus this many of its standard errors.
MARGIN, MARGIN_ERRORS = f32(0.005), f32(1.5)
# A service must become about 10% faster or slower for that to count, over about this many calls.
SPEED_MARGIN, SPEED_CALLS = f32(0.1), f32(100)
# Log times that stray further than this on average take more calls, for a mean that is as steady.
STEADY_DEVIATION = f32(0.2)

STANDING = record(
    unreliability="f4", successes="f4", log_time="f4", pace="f4", deviation="f4", held_pace="f4"
)
"""`pace` is the mean log time like for like: as if it were given its group's typical call."""


@step
def _hold(held: float, live: float, margin: float) -> float:
    """Follow a live value that has left the margin, but only partly: it may be at an extreme."""
    if abs(live - held) <= margin:
        return held
    return live if abs(live - held) > 2 * margin else (held + live) / 2


@step
def unreliability(standing: Record, good: float, calls: float) -> float:
    """The cost's first term, given trust and its effective number of calls."""
    live = math.sqrt((f32(1 - good) * f32(calls) + CAUTION) / (f32(calls) + CAUTION + CAUTION))
    margin = MARGIN + MARGIN_ERRORS * f32(0.5) / math.sqrt(f32(calls) + SPEED_CALLS)
    return _hold(standing.unreliability, live, margin)


@step
def learn_speed(standing: Record, call: Record, weight: float) -> None:
    first = standing.successes == 0
    noise = max(standing.deviation / STEADY_DEVIATION, f32(1))
    standing.successes = min(standing.successes + weight, SPEED_CALLS * noise * noise)
    recent, gap = weight / min(standing.successes, SPEED_CALLS), call.pace - standing.pace
    standing.log_time += recent * (call.log_response_time - standing.log_time)
    standing.deviation += recent * (abs(gap) * f32(not first) - standing.deviation)
    standing.pace += weight / standing.successes * gap
    held = standing.pace if first else standing.held_pace
    standing.held_pace = _hold(held, standing.pace, SPEED_MARGIN)
