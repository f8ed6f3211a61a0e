"""`ServiceSilent`: a service has missed many of its usual calls while the others went on.

Silence is measured twice, in seconds and in calls to other services, and must be long by both.
So a quiet night, or a stream that stops, is no service's silence.
"""

import math

from monitor.engine.alerts import watch
from monitor.engine.alerts.events import RECOVERED, SERVICE_SILENT, SILENCE, end, fire
from monitor.engine.alerts.records import PACE_CALLS, pace_step, usual_gap
from monitor.engine.kernel import Record, f32, step

# Only a service with this much history has a usual rate.
LEAST_SECONDS = 120.0
SHORTEST_SILENCE, FEWEST_OTHERS = 60.0, 20.0
# The usual gap is an estimate, so wait this much longer than a known one would need.
MARGIN = 2.0
# A service that is called in bursts must be silent for twice its longest recent pause.
PAUSE_MEMORY = 4 * 86_400.0


@step
def hear(call: Record, service: Record, number: int, event: Record) -> int:
    """Take a call, before the service's pace does."""
    silence, pace = service.silence, service.pace
    if pace.calls:
        others = f32(number - silence.number - 1)
        silence.others = max(
            silence.others + (others - silence.others) * pace_step(pace), f32(0.01)
        )
        kept = 1 - (call.time - pace.last) / PAUSE_MEMORY
        silence.longest = max(others, silence.longest * kept)
    else:
        silence.born = call.time
    silence.number = number
    return end(event, service, SERVICE_SILENT, RECOVERED) if service.firing[SERVICE_SILENT] else 0


@step
def is_in_trouble(service: Record) -> bool:
    """Whether an alert is firing, or its latest calls were bad enough to drive traffic away."""
    for kind in range(SERVICE_SILENT + 1):
        if service.firing[kind]:
            return True
    drop = service.drop
    return drop.episode.hits > 1 and not watch.is_calm(drop, usual_gap(service.pace))


@step
def judge_silence(
    service: Record, time: float, number: int, threshold: float, event: Record
) -> int:
    silence, pace = service.silence, service.pace
    if time < pace.last + SHORTEST_SILENCE or pace.calls < PACE_CALLS:
        return 0
    if pace.last < silence.born + LEAST_SECONDS:
        return 0
    missed = MARGIN * max(math.log(threshold / usual_gap(pace)), 1.0)
    others = max(missed * (silence.others + 1), 2 * silence.longest, FEWEST_OTHERS)
    if time < pace.last + missed * pace.gap or number < silence.number + others:
        return 0
    if is_in_trouble(service):
        return 0
    fire(event, service, SERVICE_SILENT, SILENCE)
    event.onset, event.before, event.after = pace.last, 1 / max(pace.gap, 1e-6), 0.0
    event.calls = event.callers = 0
    return 1
