"""`LatencyShift`: most of a service's successes are far slower than each caller is used to.

Response times have heavy tails and come in correlated bursts. So the watch counts only whether a
call is far slower, against how often that happens anyway, and takes at most one call a second.
"""

import math

from monitor.engine.alerts import watch
from monitor.engine.alerts.events import (
    ACCEPTED,
    LATENCY_SHIFT,
    RECOVERED,
    SLOWNESS,
    TRUST_DROP,
    end,
    fire,
)
from monitor.engine.alerts.records import keep_pace, usual_gap
from monitor.engine.alerts.recovery import has_healed
from monitor.engine.alerts.watch import ONE
from monitor.engine.kernel import Record, clip, f32, step

SPACING = 1.0
# Far slower: by this factor, and by this many of the service's mean deviations in log time.
LEAST_SHIFT, DEVIATIONS = f32(math.log(3)), f32(4)
SMALLEST, MOST = 0.6, 0.5
LEAST_HITS, LASTING_SECONDS = 4, 20.0
# While a `TrustDrop` seems to be coming, it is given this long to be the one alert.
YIELDING_SECONDS = 45.0
MEMORY_SAMPLES = 1800
# A pair's first samples set its usual time whatever else is going on.
PAIR_WARM_UP = 3
# A service that stays slower for a day has a new habit.
ACCEPTED_AFTER = 86_400.0


@step
def _learn(latency: Record, pair: Record, lateness: float, limit: float, resting: bool) -> None:
    """Move the service's usual log time, and then the pair's offset by what is left."""
    if resting:
        latency.samples = min(latency.samples + ONE, f32(MEMORY_SAMPLES))
        rate = ONE / latency.samples
        if latency.samples > watch.WARM_UP_CALLS and pair.samples >= PAIR_WARM_UP:
            lateness = clip(lateness, -limit, limit)
        latency.spread += rate * (min(abs(lateness), limit) * f32(rate < 1) - latency.spread)
        latency.level += rate * lateness
        lateness -= rate * lateness
    if resting or pair.samples < PAIR_WARM_UP:
        pair.samples = min(pair.samples + 1, MEMORY_SAMPLES)
        pair.latency += lateness / (f32(pair.samples) + f32(0.5))


@step
def judge_latency(
    call: Record,
    service: Record,
    pair: Record,
    number: int,
    main: bool,
    threshold: float,
    event: Record,
) -> int:
    """Take a call that succeeded."""
    latency, watched = service.latency, service.latency.watch
    if call.time < latency.pace.last + SPACING:
        return 0
    gap = keep_pace(latency.pace, call.time)
    usual, limit = latency.level + pair.latency, max(LEAST_SHIFT, DEVIATIONS * latency.spread)
    slow = latency.samples > 0 and call.log_response_time > usual + limit
    if service.firing[LATENCY_SHIFT]:
        if call.time > watched.onset + ACCEPTED_AFTER:
            latency.samples = 0
            watch.forget(watched)
            return end(event, service, LATENCY_SHIFT, ACCEPTED)
        healed = has_healed(watched, slow, ONE, call.time)
        return end(event, service, LATENCY_SHIFT, RECOVERED) if healed else 0
    if service.firing[TRUST_DROP] == SLOWNESS:  # one alert for one incident
        watch.discard(watched)
        return 0

    _learn(latency, pair, call.log_response_time - usual, limit, not watch.is_open(watched))
    if watch.opens(watched, slow, call.time, number, gap):
        latency.usual_sum = latency.sum = 0
    if watch.is_open(watched):
        tag = watched.first % 65_535 + 1
        watch.count_witness(watched, pair.sampled_in == tag, pair.slow, slow)
        pair.sampled_in, pair.slow = tag, slow
        latency.usual_sum += usual
        latency.sum += call.log_response_time
    watch.weigh(watched, call, slow, ONE, SMALLEST, gap)
    if not (watch.is_convinced(watched, call.time, threshold, LASTING_SECONDS) and slow):
        return 0
    if watched.episode.hits < LEAST_HITS or not (main or watched.ailing > 1):
        return 0
    dropping = not watch.is_calm(service.drop, usual_gap(service.pace))
    if watch.excess(watched) < MOST or (dropping and call.time < watched.onset + YIELDING_SECONDS):
        return 0
    fire(event, service, LATENCY_SHIFT, SLOWNESS)
    watch.report(watched, event)
    event.before = math.exp(latency.usual_sum / watched.seen)
    event.after = math.exp(latency.sum / watched.seen)
    event.callers = watched.witnesses
    return 1
