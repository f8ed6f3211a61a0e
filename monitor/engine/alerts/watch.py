"""Sequential detection of a rise in the share of calls that are "hits": bad, failed or slow.

A watch is a Shiryaev-Roberts detector. Knowing the usual chance that this call is a hit, it
compares "a share d of the other calls have turned into hits" with "a tolerated share m have":

    odds <- (odds + the usual seconds between calls) * P(outcome | d) / P(outcome | m)

averaged over three sizes d. While nothing changes, the odds grow by at most one a second on
average, so they take at least T seconds to reach T, at any rate of calls.

At rest the odds are constant, and a call is only counted. A hit opens an episode, whose calls join
the habit only if it comes to nothing, so an incident never becomes its own baseline.
"""

from monitor.engine.kernel import Record, clip, f32, record, step

ONE = f32(1)
# The habit is the last hour or, where that is more, the last so many calls.
MEMORY_SECONDS, MEMORY_CALLS = 3600.0, 120.0
WARM_UP_CALLS = 20
PRIOR_HITS, PRIOR_MISSES = 0.3, 4.0
# Calls join the habit in lots of this part of its size, and of at most so many.
LOT_SHARE, LARGEST_LOT = 0.1, 1000.0
# No record is taken for cleaner than this, so no one call is overwhelming evidence.
LEAST_CHANCE = f32(0.002)
# With a usual share of hits over this, there is no large rise left to see.
SATURATED = f32(0.67)
# What is often bad also swings more. The tolerated rise is the usual share of hits, its own or
# that of its surroundings, less a steady subject's, and has a limit.
STEADY, MOST_TOLERANCE = 0.05, 0.075
LARGEST = f32(0.95)
# The odds as a multiple of one call's seconds: at rest, and after about one unlikely hit.
RESTING, CALM = f32(3), f32(1000)
# Evidence stops growing a little past any threshold, so that it fades soon after a blip.
CEILING = f32(1e12)
# An episode that neither fires nor fades has come to nothing after this long.
STALE_SECONDS, STALE_CALLS = 1800.0, 100
# Calls that came without times share one instant. There, this many hits count as lasting.
TIMELESS_HITS = 50

# The weighted sums give the Mantel-Haenszel odds of a hit at an exposure of 1.
TALLY = record(calls="f4", hits="f4", failures="f4", weighted_hits="f4", weighted_misses="f4")
WATCH = record(
    evidence="f4",  # the mean of the odds; zero at rest
    usual_odds="f4",
    usual_share="f4",
    tolerance="f4",
    surroundings="f4",  # the share of hits that its callers usually meet anywhere
    known="f4",  # the calls in the habit
    lot=TALLY,
    episode=TALLY,
    expected="f4",  # the episode's usual number of hits
    odds=("f4", 3),
    seen="i4",  # calls since the onset, with those that were not weighed
    witnesses="i4",  # among them, a service's distinct callers, or a caller's distinct services
    ailing="i4",  # the witnesses whose latest calls were hits
    onset="f8",
    first="i8",  # the number of the episode's first call in the stream
    habit=TALLY,
    lately=TALLY,  # a shorter habit, with the incidents left in
    restless_until="f8",  # until then, `lately` counts too
    recovered_at="f8",
    healing_since="f8",
    healing="f4",
    healing_size="f4",
)


@step
def add(tally: Record, other: Record) -> None:
    tally.calls += other.calls
    tally.hits += other.hits
    tally.failures += other.failures
    tally.weighted_hits += other.weighted_hits
    tally.weighted_misses += other.weighted_misses


@step
def scale(tally: Record, kept: float) -> None:
    tally.calls *= kept
    tally.hits *= kept
    tally.failures *= kept
    tally.weighted_hits *= kept
    tally.weighted_misses *= kept


@step
def is_ready(watch: Record) -> bool:
    return watch.known >= f32(WARM_UP_CALLS)


@step
def is_blind(watch: Record) -> bool:
    return not is_ready(watch) or watch.usual_share > SATURATED


@step
def is_open(watch: Record) -> bool:
    return watch.evidence > 0


@step
def is_calm(watch: Record, gap: float) -> bool:
    return watch.evidence < CALM * gap


@step
def chance(watch: Record, exposure: float) -> float:
    """The usual chance of a hit, for a call whose odds are `exposure` times the average's."""
    odds = watch.usual_odds * exposure
    return max(odds / (ONE + odds), LEAST_CHANCE)


@step
def likelihood(hit: bool, usual: float, turned: float) -> float:
    """An outcome's chance once a share of misses has turned, but for a factor that cancels."""
    return usual + (ONE - usual) * turned if hit else ONE - turned


@step
def allowance(watch: Record) -> float:
    """The tolerance, and what the episode would add to the habit if nothing had changed."""
    surplus = max(watch.episode.hits - watch.expected, f32(0))
    return watch.tolerance + surplus / (watch.known + watch.episode.calls + ONE)


@step
def excess(watch: Record) -> float:
    """Of the episode's calls that should not have been hits, the share that were."""
    return (watch.episode.hits - watch.expected) / max(watch.episode.calls - watch.expected, ONE)


@step
def discount(watch: Record, kept: float) -> None:
    for index in range(3):
        watch.odds[index] *= kept
    watch.evidence *= kept


@step
def discard(watch: Record) -> None:
    """Drop the episode and its evidence, and keep the habit."""
    scale(watch.episode, f32(0))
    watch.evidence = watch.expected = watch.seen = watch.witnesses = watch.ailing = 0


@step
def forget(watch: Record) -> None:
    """Start again from no habit."""
    discard(watch)
    scale(watch.lot, f32(0))
    scale(watch.habit, f32(0))
    watch.known = watch.restless_until = 0
    watch.usual_odds = PRIOR_HITS / PRIOR_MISSES


@step
def opens(watch: Record, hit: bool, time: float, number: int, gap: float) -> bool:
    """Before a call is weighed: open an episode if it is a hit at rest."""
    if not hit or is_open(watch) or is_blind(watch):
        return False
    watch.onset, watch.first, watch.evidence = time, number, gap
    # Where a long run of misses leaves the odds of each size, near enough.
    watch.odds[0], watch.odds[1], watch.odds[2] = f32(2) * gap, f32(0.5) * gap, 0
    return True


@step
def count_witness(watch: Record, known: bool, was_ailing: bool, ailing: bool) -> None:
    """Count a call in an open episode. `known`: its pair has called since the onset."""
    watch.seen += 1
    watch.witnesses += not known
    watch.ailing += int(ailing) - int(known and was_ailing)


@step
def weigh(
    watch: Record,
    call: Record,
    hit: bool,
    exposure: float,
    smallest: float,
    gap: float,
) -> None:
    """Take a call. `smallest` is the least rise in the share that is worth looking for."""
    tally = watch.lot
    if is_open(watch):
        tally = watch.episode
        _update_odds(watch, hit, chance(watch, exposure), smallest, gap)
    weight = (ONE + watch.usual_odds) / (ONE + watch.usual_odds * exposure)
    tally.calls += ONE
    tally.hits += f32(hit)
    tally.failures += f32(call.failed)
    tally.weighted_hits += weight * f32(hit)
    tally.weighted_misses += weight * exposure * f32(not hit)
    if is_open(watch):
        stale = tally.calls > STALE_CALLS and call.time > watch.onset + STALE_SECONDS
        if watch.evidence >= RESTING * gap and not stale:
            return
        add(watch.lot, watch.episode)
        discard(watch)
    if watch.lot.calls >= min(f32(LOT_SHARE) * watch.known, f32(LARGEST_LOT)):
        _renew_habit(watch, call.time, gap)


@step
def _update_odds(watch: Record, hit: bool, usual: float, smallest: float, gap: float) -> None:
    size = min(f32(smallest) / (ONE - watch.usual_share) + f32(2) * watch.tolerance, LARGEST)
    stride = (LARGEST - size) * f32(0.5)
    unchanged = ONE / likelihood(hit, usual, allowance(watch))
    total = f32(0)
    for index in range(3):
        ratio = likelihood(hit, usual, size + f32(index) * stride) * unchanged
        watch.odds[index] = min((watch.odds[index] + gap) * ratio, CEILING)
        total += watch.odds[index]
    watch.evidence = total * f32(1 / 3)
    watch.expected += usual


@step
def _renew_habit(watch: Record, time: float, gap: float) -> None:
    habit, lately, memory = watch.habit, watch.lately, max(MEMORY_CALLS, MEMORY_SECONDS / gap)
    add(habit, watch.lot)
    scale(habit, min(memory / habit.calls, 1.0))
    add(lately, watch.lot)
    scale(lately, min(memory / 2 / lately.calls, 1.0))
    scale(watch.lot, f32(0))
    share = habit.hits / habit.calls
    if time < watch.restless_until:
        share = max(share, lately.hits / lately.calls)
    watch.known, watch.usual_share = habit.calls, share
    watch.usual_odds = (habit.weighted_hits + PRIOR_HITS) / (habit.weighted_misses + PRIOR_MISSES)
    watch.tolerance = clip(max(share, watch.surroundings) - STEADY, 0, MOST_TOLERANCE) / (
        1 - min(share, SATURATED)
    )


@step
def is_convinced(watch: Record, time: float, threshold: float, seconds: float) -> bool:
    """Whether the evidence suffices, and the episode has lasted so many seconds."""
    if watch.evidence < threshold:
        return False
    timeless = time == watch.onset and watch.episode.hits >= TIMELESS_HITS
    return time >= watch.onset + seconds or timeless


@step
def is_mostly_failures(watch: Record) -> bool:
    """Whether failures rose more than slow calls did. A subject may have either as its habit."""
    episode, habit = watch.episode, watch.habit
    failures = episode.failures - episode.calls * habit.failures / habit.calls
    return 2 * failures >= episode.hits - watch.expected


@step
def report(watch: Record, event: Record) -> None:
    """Put the episode's figures into an alert that fires, as shares of misses."""
    event.onset, event.calls = watch.onset, watch.seen
    event.before = 1 - watch.expected / watch.episode.calls
    event.after = 1 - watch.episode.hits / watch.episode.calls
    watch.healing = 0
