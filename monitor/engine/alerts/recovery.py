"""When a watch's alert ends: on calls that show it, and never on silence."""

import math

from monitor.engine.alerts import watch
from monitor.engine.kernel import Record, clip, step

# Recovery takes this log-likelihood ratio, with no setback for a while; longer after a relapse.
EVIDENCE, CEILING = 6.0, 20.0
RECOVERY_SECONDS, RELAPSE_SECONDS = 120.0, 600.0
# After two alerts within this time, incidents count toward how much a subject usually swings.
RESTLESS_SECONDS = 4 * 3600.0
# An episode's counts are halved here, well before a float32 stops counting.
LONGEST_EPISODE = 1e6


@step
def has_healed(watched: Record, hit: bool, exposure: float, time: float) -> bool:
    """Take a call while the alert fires: a CUSUM for "as before" against "still bad"."""
    episode, usual = watched.episode, watch.chance(watched, exposure)
    if episode.calls > LONGEST_EPISODE:
        watch.scale(episode, 0.5)
        watched.expected *= 0.5
    episode.calls += 1
    episode.hits += hit
    watched.expected += usual
    # A short habit may have been a lucky one.
    tolerated = watched.tolerance + 2 / watched.known
    if watched.healing <= 0:
        # Against a milder incident than the one seen, so that half a recovery is none.
        watched.healing_size = clip(0.8 * watch.excess(watched), tolerated + 0.2, 0.8)
        watched.healing, watched.healing_since = 0, time
    still_bad = watch.likelihood(hit, usual, watched.healing_size)
    ratio = watch.likelihood(hit, usual, tolerated) / still_bad
    watched.healing = min(watched.healing + math.log(ratio), CEILING)

    respite = watched.onset - watched.recovered_at
    wait = RELAPSE_SECONDS if respite < RELAPSE_SECONDS else RECOVERY_SECONDS
    if watched.healing < EVIDENCE or time < watched.healing_since + wait:
        return False
    if respite < RESTLESS_SECONDS:
        watched.restless_until = time + RESTLESS_SECONDS
    watched.recovered_at = time
    watch.add(watched.lately, episode)
    watch.discard(watched)
    return True
