"""A service's trust: the chance that its next call is good, with a 90% interval.

It is the good share of the longest of several fading windows. When a shorter window contradicts
that, the longer ones drop what is older, as in ADWIN (Bifet and Gavalda, 2007). So evidence lasts
as long as nothing changes. An incident replaces the evidence with its own calls, and its end brings
back the baseline. The interval is Wilson's, on the effective number of calls.
"""

import math

import numpy as np

from monitor.engine.core.kernel import Record, f32, fade, record, step, subroutine
from monitor.engine.core.simd import WIDTH, load, store, total, where_positive
from monitor.engine.evidence.baseline import ONE, TINY

# With no call, trust is a half, as firmly as this many calls would make it.
PRIOR_CALLS = 0.4
# The shortest window spans this many calls, and each of the others twice the last.
SHORTEST = 4
# The longest spans this many seconds, or as long as it takes to see this many of the rarer outcome.
MEMORY_SECONDS, RARE_CALLS = f32(10_800), f32(35)
# Services drift, so it spans no more than a day, if that leaves it this many calls.
LONGEST_MEMORY, FEWEST_KEPT = f32(86_400), f32(32)
# A window contradicts the longest at this many squared standard errors.
CONTRADICTION = f32(18)
# While a service is idle for longer than its usual gap explains, its interval widens: its evidence
# counts half after this many seconds, or usual gaps.
HALF_LIFE, HALF_LIFE_GAPS = 900.0, 10.0
Z_90 = 1.645

WINDOWS = WIDTH
_RATES = np.append(0.5 ** np.arange(WINDOWS - 1) / SHORTEST, 0).astype(np.float32)

TRUST = record(
    calls=("f4", WINDOWS),  # weighted
    bad=("f4", WINDOWS),
    squares="f4",  # of the weights in the longest window
    failed="f4",  # of its bad calls, the recent share that were failures
)


@step
def size(trust: Record) -> float:
    return trust.calls[-1] * trust.calls[-1] / max(trust.squares, f32(1e-30))


@step
def chance(trust: Record) -> float:
    calls, bad = size(trust), trust.bad[-1] / max(trust.calls[-1], f32(1e-30))
    return 1 - (calls * min(bad, ONE) + PRIOR_CALLS / 2) / (calls + PRIOR_CALLS)


@step
def evidence(trust: Record, idle: float, gap: float) -> float:
    """The effective number of calls, after so many idle seconds."""
    return size(trust) * fade(max(idle - gap, 0.0), max(HALF_LIFE, HALF_LIFE_GAPS * gap))


@step
def interval(good: float, calls: float) -> tuple[float, float]:
    spread = Z_90 * Z_90 / (calls + 1e-9)
    centre = (good + spread / 2) / (1 + spread)
    margin = math.sqrt(spread * (good * (1 - good) + spread / 4)) / (1 + spread)
    return max(centre - margin, 0.0), min(centre + margin, 1.0)


@step
def reset(trust: Record, bad: float, calls: float, scale: float) -> None:
    """Replace the evidence with so much weight, of which a share is bad."""
    for window in range(WINDOWS):
        trust.calls[window] = min(calls, scale / max(_RATES[window], TINY))
        trust.bad[window] = trust.calls[window] * bad
    trust.squares = calls * scale


@step
def learn(trust: Record, call: Record, credibility: float, scale: float, gap: float) -> bool:
    """Take a judged call, and say whether old evidence was dropped."""
    weight = call.weight * credibility
    bad, independent = weight * f32(not call.good), weight / scale
    share = (trust.bad[-1] + scale) / (trust.calls[-1] + f32(2) * scale)
    least = min(independent * share * (ONE - share) / RARE_CALLS, gap / MEMORY_SECONDS)
    least = max(least, min(gap / LONGEST_MEMORY, independent / FEWEST_KEPT))
    faster = load(_RATES) * independent - least
    kept = (ONE - least) - where_positive(faster, faster)
    calls, bads = load(trust.calls) * kept + weight, load(trust.bad) * kept + (bad + TINY)
    store(trust.calls, calls)
    store(trust.bad, bads)
    trust.squares = trust.squares * (ONE - least) * (ONE - least) + weight * call.weight
    if not call.good:
        trust.failed += (f32(call.failed) - trust.failed) * min(bad / trust.bad[2], ONE)

    # Twice the squared surplus of bad calls over its variance, without a division.
    surplus = bads - calls * (trust.bad[-1] / trust.calls[-1])
    middle = bads - surplus * f32(0.5)
    # More calls a second are more chances of a fluke.
    limit = CONTRADICTION - f32(2) * math.log(max(gap, f32(1e-3))) if gap < 1 else CONTRADICTION
    variance = middle * (calls - middle) + calls * calls * f32(1e-9)
    beyond = surplus * surplus * calls * f32(2) - variance * (limit * scale)
    if total(where_positive(beyond, beyond)) > 0:
        _drop_contradicted(trust, scale)
        return True
    return False


@subroutine
def _drop_contradicted(trust: Record, scale: float) -> None:
    """Let the window that differs most from the longest stand for all that are longer."""
    calls, bads = trust.calls, trust.bad
    longest, most, newest = bads[-1] / calls[-1], f32(0), 0
    for window in range(WINDOWS):
        shift = bads[window] / calls[window] - longest
        middle = longest + shift / 2
        distance = calls[window] * shift * shift / (middle * (ONE - middle) + f32(1e-9))
        if distance > most:
            most, newest = distance, window
    for window in range(newest + 1, WINDOWS):
        calls[window], bads[window] = calls[newest], bads[newest]
    trust.squares = calls[newest] * scale
