"""Choose where to cut numbers into bins. A value on a cut belongs to the bin under it."""

import numpy as np

from monitor.methods.splits import entropy, find_splits


def equal_frequency_cuts(values: np.ndarray, bins: int) -> np.ndarray:
    """Cut into at most `bins` bins that hold about as many values each, never within a tie."""
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    gaps = (distinct[:-1] + distinct[1:]) / 2
    if len(distinct) <= bins:
        return gaps
    below = counts.cumsum()[:-1]
    chosen = [-1]
    # Each bin takes its share of what is left, so that one common value costs only one bin.
    for left in range(bins, 1, -1):
        start = chosen[-1] + 1
        if start == len(gaps):
            break
        taken = below[start - 1] if start else 0
        wanted = taken + (counts.sum() - taken) / left
        chosen.append(start + int(np.abs(below[start:] - wanted).argmin()))
    return gaps[chosen[1:]]


def mdl_cuts(values: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Cut where it tells most about the classes, while a cut saves more bits than it costs.

    Fayyad and Irani, "Multi-interval discretization of continuous-valued attributes", 1993.
    """
    cuts = []
    pending = [np.flatnonzero(~np.isnan(values))]
    while pending:
        rows = pending.pop()
        if not len(rows) or not (splits := find_splits(values[rows], classes[rows])).gain.size:
            continue
        best = splits.gain.argmax()
        below, above = splits.below[best], splits.above[best]
        whole, *parts = (np.count_nonzero(c) * entropy(c) for c in (below + above, below, above))
        labelling = np.log2(3.0 ** np.count_nonzero(below + above) - 2) - whole + sum(parts)
        if splits.gain[best] * len(rows) > np.log2(len(rows) - 1) + labelling:
            cuts.append(splits.threshold[best])
            under = values[rows] <= cuts[-1]
            pending += [rows[under], rows[~under]]
    return np.sort(cuts)
