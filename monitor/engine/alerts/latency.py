"""`LatencyShift`: most of a service's successes are far slower than each caller is used to.

Response times have heavy tails and come in correlated bursts. So the watch counts only whether a
call is far slower, against how often that happens anyway, and takes at most one call a second.
"""

import math

from monitor.engine.alerts import blame, watch
from monitor.engine.alerts.events import (
    ACCEPTED,
    LATENCY_SHIFT,
    RECOVERED,
    SLOWNESS,
    TRUST_DROP,
    end,
    fire,
)
from monitor.engine.alerts.records import keep_pace
from monitor.engine.kernel import Record, clip, step

SPACING = 1.0
# Far slower: by this factor, and by this many of the service's mean deviations in log time.
LEAST_SHIFT, DEVIATIONS = math.log(2.5), 4.0
SMALLEST = 0.6
LEAST_HITS, LASTING_SECONDS = 4, 10.0
MEMORY_SAMPLES = 1800
# A pair's first samples set its usual time whatever else is going on.
PAIR_WARM_UP = 3
# A service that stays slower for a day, within its objective, has a new habit.
ACCEPTED_AFTER = 86_400.0


@step
def _learn(latency: Record, pair: Record, lateness: float, limit: float, calm: bool) -> None:
    if calm:
        latency.samples = min(latency.samples + 1, MEMORY_SAMPLES)
        if latency.samples > watch.WARM_UP_CALLS and pair.samples >= PAIR_WARM_UP:
            lateness = clip(lateness, -limit, limit)
        if pair.samples or latency.samples > 1:
            latency.spread += (min(abs(lateness), limit) - latency.spread) / latency.samples
        latency.level += lateness / latency.samples
        lateness -= lateness / latency.samples
    if calm or pair.samples < PAIR_WARM_UP:
        pair.samples = min(pair.samples + 1, MEMORY_SAMPLES)
        pair.latency += lateness / (pair.samples + 0.5)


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
    latency = service.latency
    if call.time < latency.pace.last + SPACING:
        return 0
    changed, episode = latency.watch, latency.watch.episode
    gap = keep_pace(latency.pace, call.time)
    usual = latency.level + pair.latency
    limit = max(LEAST_SHIFT, DEVIATIONS * latency.spread)
    slow = latency.samples > 0 and call.log_response_time > usual + limit
    if service.firing[LATENCY_SHIFT]:
        if call.time > episode.onset + ACCEPTED_AFTER:
            latency.samples = 0
            watch.forget(changed)
            return end(event, service, LATENCY_SHIFT, ACCEPTED)
        healed = watch.has_healed(changed, slow, 1.0, call.time)
        return end(event, service, LATENCY_SHIFT, RECOVERED) if healed else 0
    if service.firing[TRUST_DROP] == SLOWNESS:  # one alert for one incident
        watch.discard(changed)
        return 0

    calm = watch.begin(changed, call.time, number, gap)
    if calm:
        latency.usual_sum = latency.sum = 0
    latency.usual_sum += usual
    latency.sum += call.log_response_time
    blame.count_witness(episode, pair.sampled, pair.slow, slow)
    pair.sampled, pair.slow = number, slow
    _learn(latency, pair, call.log_response_time - usual, limit, calm)
    watch.weigh(changed, slow, 1.0, SMALLEST, gap, threshold)
    if not (slow and changed.evidence >= threshold and episode.hits >= LEAST_HITS):
        return 0
    if not (main or episode.ailing > 1) or call.time < episode.onset + LASTING_SECONDS:
        return 0
    fire(event, service, LATENCY_SHIFT, SLOWNESS, episode.onset)
    watch.report(changed, event)
    event.before = math.exp(latency.usual_sum / episode.calls)
    event.after = math.exp(latency.sum / episode.calls)
    event.callers = episode.witnesses
    return 1
