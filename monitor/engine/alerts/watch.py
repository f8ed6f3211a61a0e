"""Sequential detection of a rise in the share of calls that are "hits": bad, failed or slow.

A watch is a Shiryaev-Roberts detector. With q the usual chance that this call is a hit, it compares
"a share d of the other calls have turned into hits" with "at most a tolerated share m have":

    odds <- (odds + seconds since the last call) * P(outcome | d) / P(outcome | m)

averaged over three sizes d. While nothing changes, the odds grow by at most one a second on
average, so they take at least T seconds to reach T, at any rate of calls. That T is the
sensitivity. (Pollak, "Optimal detection of a change in distribution", 1985.)

An episode is the calls since the odds last left their resting level. They join the habit only
when it has come to nothing, so an incident never becomes its own baseline.
"""

import math

from monitor.engine.kernel import Record, clip, record, step

# The habit is the last hour or, where that is more, the last so many calls.
MEMORY_SECONDS, MEMORY_CALLS = 3600.0, 120.0
WARM_UP_CALLS = 20
PRIOR_HITS, PRIOR_MISSES = 0.3, 4.0
# No record is taken for cleaner than this, so no one call is overwhelming evidence.
LEAST_CHANCE = 0.002
# What is often bad also swings more: a rise of this part of the usual share is no incident.
TOLERANCE, MOST_TOLERANCE = 0.3, 0.06
LARGEST = 0.95
# The odds as a multiple of one call's seconds: at rest, and after about one unlikely hit.
RESTING, CALM = 3.0, 1000.0
# Evidence stops growing at this multiple of the threshold, so that it fades soon after a blip.
CEILING = 100.0
# An episode that neither fires nor fades is dropped after this long.
STALE_SECONDS, STALE_CALLS = 1800.0, 100
# Calls that came without times share one instant. There, this many hits count as lasting.
TIMELESS_HITS = 50

# Recovery takes this log-likelihood ratio, with no setback for a while; longer after a relapse.
RECOVERY_EVIDENCE, RECOVERY_CEILING = 6.0, 20.0
RECOVERY_SECONDS, RELAPSE_SECONDS = 120.0, 600.0

# The weighted sums give the Mantel-Haenszel odds of a hit at an exposure of 1.
_HABIT = record(calls="f8", hits="f8", weighted_hits="f8", weighted_misses="f8")
_EPISODE = record(
    onset="f8",
    first="i8",  # the number of its first call in the stream
    calls="i8",
    hits="i8",
    failures="i8",
    expected="f8",
    weighted_hits="f4",
    weighted_misses="f4",
    witnesses="i4",  # a service's distinct callers, or a caller's distinct services
    ailing="i4",  # those of them that are in trouble
)
WATCH = record(
    habit=_HABIT,
    episode=_EPISODE,
    odds=("f4", 3),
    evidence="f4",  # the mean of the odds
    usual_odds="f4",
    usual_share="f4",
    healing="f4",
    healing_size="f4",
    healing_since="f8",
    recovered_at="f8",
)


@step
def is_ready(watch: Record) -> bool:
    return watch.habit.calls >= WARM_UP_CALLS


@step
def is_calm(watch: Record, gap: float) -> bool:
    return watch.evidence < CALM * gap


@step
def chance(watch: Record, exposure: float) -> float:
    """The usual chance of a hit, for a call whose odds are `exposure` times the average's."""
    odds = watch.usual_odds * exposure
    return max(odds / (1 + odds), LEAST_CHANCE)


@step
def tolerance(watch: Record) -> float:
    """The share of the other calls that may turn into hits without that being a change."""
    return min(TOLERANCE * watch.usual_share, MOST_TOLERANCE) / _room(watch)


@step
def allowance(watch: Record) -> float:
    """The tolerance, and what the episode would add to the habit if nothing had changed."""
    episode = watch.episode
    surplus = max(episode.hits - episode.expected, 0.0)
    return tolerance(watch) + surplus / (watch.habit.calls + episode.calls + 1)


@step
def _room(watch: Record) -> float:
    return max(1 - watch.usual_share, 0.3)


@step
def discard(watch: Record) -> None:
    """Drop the episode and its evidence, and keep the habit."""
    episode = watch.episode
    episode.calls = episode.hits = episode.failures = episode.witnesses = episode.ailing = 0
    episode.expected = episode.weighted_hits = episode.weighted_misses = 0
    discount(watch, 0.0)


@step
def discount(watch: Record, kept: float) -> None:
    for size in range(3):
        watch.odds[size] *= kept
    watch.evidence *= kept


@step
def forget(watch: Record) -> None:
    """Start again from no habit."""
    discard(watch)
    habit = watch.habit
    habit.calls = habit.hits = habit.weighted_hits = habit.weighted_misses = 0


@step
def begin(watch: Record, time: float, number: int, gap: float) -> bool:
    """Before a call: if the episode came to nothing, add it to the habit and open the next."""
    episode, habit = watch.episode, watch.habit
    if episode.calls > STALE_CALLS and time > episode.onset + STALE_SECONDS:
        discount(watch, 0.0)
    if watch.evidence >= RESTING * gap:
        return False
    kept = min(max(MEMORY_CALLS, MEMORY_SECONDS / gap) / (habit.calls + episode.calls + 1e-9), 1.0)
    habit.calls = kept * (habit.calls + episode.calls)
    habit.hits = kept * (habit.hits + episode.hits)
    habit.weighted_hits = kept * (habit.weighted_hits + episode.weighted_hits)
    habit.weighted_misses = kept * (habit.weighted_misses + episode.weighted_misses)
    watch.usual_odds = (habit.weighted_hits + PRIOR_HITS) / (habit.weighted_misses + PRIOR_MISSES)
    watch.usual_share = habit.hits / max(habit.calls, 1.0)
    episode.calls = episode.hits = episode.failures = episode.witnesses = episode.ailing = 0
    episode.expected = episode.weighted_hits = episode.weighted_misses = 0
    episode.onset, episode.first = time, number
    return True


@step
def weigh(
    watch: Record, hit: bool, exposure: float, smallest: float, gap: float, threshold: float
) -> None:
    """Add a call to the episode. `smallest` is the least rise in the share worth looking for."""
    episode = watch.episode
    usual = chance(watch, exposure)
    weight = (1 + watch.usual_odds) / (1 + watch.usual_odds * exposure)
    tolerated = allowance(watch)
    episode.calls += 1
    episode.hits += hit
    episode.expected += usual
    episode.weighted_hits += weight * hit
    episode.weighted_misses += weight * exposure * (not hit)
    if not is_ready(watch):
        return
    size = min(smallest / _room(watch) + 2 * tolerance(watch), LARGEST)
    stride = (LARGEST - size) / 2
    # Both outcomes' chances are linear in the size, but for a factor that cancels.
    base, slope = (usual, 1 - usual) if hit else (1.0, -1.0)
    scale = 1 / (base + slope * tolerated)
    total = 0.0
    for index in range(3):
        odds = (watch.odds[index] + gap) * (base + slope * (size + index * stride)) * scale
        watch.odds[index] = odds = min(odds, CEILING * threshold)
        total += odds
    watch.evidence = total / 3


@step
def has_lasted(watch: Record, time: float, seconds: float) -> bool:
    episode = watch.episode
    timeless = time == episode.onset and episode.hits >= TIMELESS_HITS
    return time >= episode.onset + seconds or timeless


@step
def excess(watch: Record) -> float:
    """Of the episode's calls that should not have been hits, the share that were."""
    episode = watch.episode
    return (episode.hits - episode.expected) / max(episode.calls - episode.expected, 1.0)


@step
def report(watch: Record, event: Record) -> None:
    """Put the episode's figures into an alert that fires, as shares of misses."""
    episode = watch.episode
    event.before = 1 - episode.expected / episode.calls
    event.after = 1 - episode.hits / episode.calls
    event.calls = episode.calls
    watch.healing = 0


@step
def has_healed(watch: Record, hit: bool, exposure: float, time: float) -> bool:
    """Take a call while the alert fires: a CUSUM for "as before" against "still bad"."""
    episode = watch.episode
    usual = chance(watch, exposure)
    tolerated = tolerance(watch) + 2 / max(watch.habit.calls, WARM_UP_CALLS)
    episode.calls += 1
    episode.hits += hit
    episode.expected += usual
    if watch.healing <= 0:
        # Against a milder incident than the one seen, so that half a recovery is none.
        watch.healing_size = clip(0.8 * excess(watch), tolerated + 0.2, 0.8)
        watch.healing, watch.healing_since = 0, time
    base, slope = (usual, 1 - usual) if hit else (1.0, -1.0)
    watch.healing += math.log((base + slope * tolerated) / (base + slope * watch.healing_size))
    watch.healing = min(watch.healing, RECOVERY_CEILING)
    relapsed = episode.onset < watch.recovered_at + RELAPSE_SECONDS
    wait = RELAPSE_SECONDS if relapsed else RECOVERY_SECONDS
    if watch.healing < RECOVERY_EVIDENCE or time < watch.healing_since + wait:
        return False
    watch.recovered_at = time
    discard(watch)
    return True
