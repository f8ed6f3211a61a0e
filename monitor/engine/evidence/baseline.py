"""What is usual: a subject's share of hits outside incidents, and how each caller differs from it.

A hit is the outcome that a detector looks for, such as a failure. Callers differ by odds ratios,
estimated as Mantel and Haenszel did: one for the user, and one for its path to the service.
"""

from monitor.engine.core.kernel import Record, f32, record, step

ONE = f32(1)
TINY = f32(1e-20)  # stands in for zero where a share decays, since denormal numbers are slow
# A baseline spans this many seconds, so that a slow decline cannot become it, or this many calls.
MEMORY_SECONDS, MEMORY_CALLS = f32(43_200), f32(250)
# What is hit more often than this also swings, by about the excess, and has a shorter baseline.
STEADY, UNSTEADY_SECONDS = f32(0.05), f32(3600)
# A new subject is expected to have few hits, but only as firmly as after a few calls.
PRIOR_HITS, PRIOR_CALLS = f32(1), f32(8)
# A share is known to within a fifth after this many hits. A halving then replaces the baseline.
RECENT_HITS = f32(30)
# An odds ratio starts at 1, worth this many hits, and remembers this many.
RATIO_PRIOR, RATIO_MEMORY = f32(2), f32(200)

TALLY = record(calls="f4", hits="f4")
BASELINE = record(usual=TALLY, recent=TALLY)
ODDS_RATIO = record(more="f4", fewer="f4")


@step
def add(tally: Record, hit: bool, weight: float, memory: float) -> None:
    """Count a call in a tally that keeps about `memory` of weight."""
    kept = memory / (memory + weight) if tally.calls >= memory else ONE
    tally.calls = tally.calls * kept + weight
    tally.hits = max(tally.hits * kept + weight * f32(hit), TINY)


@step
def share(tally: Record, scale: float) -> float:
    """The chance of a hit. `scale` is the weight of one independent call."""
    return (tally.hits + PRIOR_HITS * scale) / (tally.calls + PRIOR_CALLS * scale)


@step
def learn(
    baseline: Record, calls: float, hits: float, scale: float, gap: float, swing: float
) -> None:
    """Add the weight of one call, or of a stretch of them, and of the hits among them."""
    usual, recent = baseline.usual, baseline.recent
    seconds = UNSTEADY_SECONDS if swing else MEMORY_SECONDS
    memory = max(MEMORY_CALLS, seconds / gap) * scale
    # Once it is known well enough, it moves as slowly as if its memory were full.
    inertia = memory if usual.hits >= RECENT_HITS * scale else usual.calls
    known = usual.hits / max(usual.calls, TINY)
    known += (hits - known * calls) / (min(inertia, memory) + calls + TINY)
    usual.calls = min(usual.calls + calls, memory)
    usual.hits = usual.calls * max(known, TINY)

    recent.calls += calls
    recent.hits += hits
    if recent.calls * known >= RECENT_HITS * scale:
        if 2 * recent.hits < known * recent.calls:
            usual.calls, usual.hits = recent.calls, recent.hits
        recent.calls = recent.hits = 0


@step
def rewind(baseline: Record, before: Record) -> None:
    """Take an incident's first calls back out of the baseline."""
    baseline.usual = before
    baseline.recent.calls = baseline.recent.hits = 0


@step
def recent_share(baseline: Record, usual: float) -> float:
    recent = baseline.recent
    return min(usual * (recent.hits + RATIO_PRIOR) / (usual * recent.calls + RATIO_PRIOR), ONE)


@step
def shifted(chance: float, ratio: Record) -> float:
    """A chance, with its odds multiplied by a ratio."""
    odds = chance * (ratio.more + RATIO_PRIOR)
    return odds / (odds + (ONE - chance) * (ratio.fewer + RATIO_PRIOR))


@step
def learn_ratio(ratio: Record, hit: bool, chance: float) -> None:
    """Take a call whose chance of a hit, before this ratio, was `chance`."""
    if hit:
        ratio.more += ONE - chance
    else:
        ratio.fewer += chance
    if ratio.more + ratio.fewer > RATIO_MEMORY:
        ratio.more *= f32(0.5)
        ratio.fewer *= f32(0.5)
