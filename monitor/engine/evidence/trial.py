"""One call as a detector sees it, the changes that it is tested for, and its evidence for them."""

import math
from typing import NamedTuple

from monitor.engine.core.kernel import f32, step
from monitor.engine.evidence.baseline import ONE

# Healthy shares wander by about half, but by no more than the last; and no record is taken for
# cleaner than the first, so that no one call is overwhelming evidence.
LEAST_TOLERANCE, WANDER, MOST_TOLERANCE = f32(0.0003), f32(0.5), f32(0.075)
# The smallest change that is looked for is this multiple of the usual share, within bounds.
SMALLEST_RISE, SMALLEST_LIMIT, LARGEST = f32(4), f32(0.3), f32(0.9)


class Trial(NamedTuple):
    """One call, as a detector sees it."""

    time: float
    number: int
    hit: bool
    weight: float
    scale: float
    """The weight of one independent call: more than 1 in a sampled stream."""
    gap: float
    usual: float
    """The subject's usual share of hits."""
    chance: float
    """The same for this call, given its caller."""
    swing: float
    """How much further the subject's share may wander, as it is unsteady in any way."""
    teaches: bool
    """Whether it may join the baseline."""


class Rule(NamedTuple):
    """What a detector is to look for."""

    smallest: float
    """The least share of calls that is worth noticing."""
    warm_up: float
    """The calls that its baseline needs first."""
    least_hits: float
    least_seconds: float
    blip: float
    """The seconds of trouble that do not count as lasting."""
    blips: float
    """How many of those it must outlast."""
    quiet: float
    """The seconds between false alarms, at least."""
    held: bool
    """Whether other evidence shows that the trouble goes on."""


@step
def _of_misses(rise: float, trial: Trial) -> float:
    """A rise in the share of hits, as a share of the calls that usually miss."""
    return min(rise / (ONE - trial.usual), LARGEST)


@step
def tolerated_share(trial: Trial) -> float:
    return _of_misses(
        min(LEAST_TOLERANCE + WANDER * trial.usual + trial.swing, MOST_TOLERANCE), trial
    )


@step
def smallest_change(trial: Trial, rule: Rule) -> float:
    rise = max(min(SMALLEST_RISE * (trial.usual + trial.swing), SMALLEST_LIMIT), f32(rule.smallest))
    return _of_misses(rise, trial)


@step
def log_ratio(trial: Trial, turned: float, tolerated: float) -> float:
    """The evidence of one call that a share `turned` have become hits, against `tolerated`."""
    if trial.hit:
        spared = ONE - trial.chance
        return math.log((trial.chance + spared * turned) / (trial.chance + spared * tolerated))
    return math.log((ONE - turned) / (ONE - tolerated))
