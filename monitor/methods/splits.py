"""The ways to split labelled rows at a threshold, for the trees and for MDL discretization."""

from typing import NamedTuple

import numpy as np
from scipy.special import entr


class Splits(NamedTuple):
    """One entry for each gap between two neighbouring values."""

    threshold: np.ndarray
    """The middle of the gap."""
    below: np.ndarray
    """The count of each class under it."""
    above: np.ndarray
    gain: np.ndarray
    """The information gained, in bits a row."""


def entropy(counts: np.ndarray) -> np.ndarray:
    """The entropy in bits of the counts along the last axis."""
    return entr(counts / counts.sum(axis=-1, keepdims=True)).sum(axis=-1) / np.log(2)


def find_splits(values: np.ndarray, classes: np.ndarray, smallest: float = 1) -> Splits:
    """List the splits that leave at least `smallest` rows on each side. Classes count from 0."""
    distinct, position = np.unique(values, return_inverse=True)
    counts = np.zeros((len(distinct), classes.max() + 1))
    np.add.at(counts, (position, classes), 1)
    total, below = counts.sum(axis=0), counts.cumsum(axis=0)[:-1]
    size = below.sum(axis=1)
    allowed = np.minimum(size, len(values) - size) >= smallest
    below, share = below[allowed], size[allowed] / len(values)
    above = total - below
    gain = entropy(total) - share * entropy(below) - (1 - share) * entropy(above)
    return Splits((distinct[:-1] + distinct[1:])[allowed] / 2, below, above, gain)
