"""Discrete variables: what turns a column of numbers or labels into a network's states."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

UNKNOWN = -1
"""The code of a value that a query leaves open."""

MISSING = "(none)"
OTHER = "(other)"
MOST_LABELS = 64  # a table with two such parents has 262,144 cells
FEWEST_REPEATS = 3  # rarer labels, such as request ids, can explain nothing


@dataclass(frozen=True, eq=False)
class Variable:
    """Named states, coded from 0. Rows that lacked a value are learned as a last state."""

    name: str
    states: tuple[str, ...]
    cuts: np.ndarray | None = None
    """For a number, the edges between its bins."""
    means: np.ndarray | None = None
    """For a number, the mean of each bin, or NaN for one that was empty."""

    @classmethod
    def of_numbers(
        cls, name: str, values: np.ndarray, cuts: np.ndarray, states: Sequence[str] = ()
    ) -> "Variable":
        """Bin numbers. The bins are named for their ranges unless `states` names them."""
        known = values[~np.isnan(values)]
        bins = np.searchsorted(cuts, known)
        with np.errstate(invalid="ignore"):
            size = len(cuts) + 1
            means = np.bincount(bins, known, size) / np.bincount(bins, minlength=size)
        edges = pairwise([-np.inf, *cuts, np.inf])
        states = states or [f"({low:.6g}, {high:.6g}]" for low, high in edges]
        return cls(name, (*states, *[MISSING] * (len(known) < len(values))), cuts, means)

    @classmethod
    def of_labels(cls, name: str, values: np.ndarray, keep: str | None = None) -> "Variable":
        """Give the common labels, and `keep`, a state each. The rest share one."""
        counts = pd.Series(values).fillna(MISSING).value_counts()
        common = set(counts[counts >= FEWEST_REPEATS].index[:MOST_LABELS])
        states = sorted(label for label in counts.index if label in common or label == keep)
        rare = len(states) < len(counts) and OTHER not in states
        return cls(name, (*states, *[OTHER] * rare))

    def encode(self, values: np.ndarray) -> np.ndarray:
        """Find each value's state, or `UNKNOWN` where it has none."""
        if self.cuts is None:
            codes = pd.Index(self.states).get_indexer(pd.Series(values).fillna(MISSING))
            return np.where(codes < 0, self._code(OTHER), codes)
        return np.where(np.isnan(values), self._code(MISSING), np.searchsorted(self.cuts, values))

    def expect(self, posterior: np.ndarray) -> np.ndarray:
        """Read a number off each row of state probabilities, as the expected mean of its bin."""
        assert self.means is not None
        filled = np.flatnonzero(~np.isnan(self.means))
        return posterior[:, filled] @ self.means[filled] / posterior[:, filled].sum(axis=1)

    def _code(self, state: str) -> int:
        return self.states.index(state) if state in self.states else UNKNOWN


def sizes_of(variables: Sequence[Variable]) -> np.ndarray:
    """The number of states of each variable."""
    return np.array([len(variable.states) for variable in variables])
