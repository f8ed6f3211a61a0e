"""The observed cells of a matrix of users and services."""

from typing import NamedTuple

import numpy as np


class Cells(NamedTuple):
    """At most one value for each pair of a user and a service, both numbered from 0."""

    user: np.ndarray
    service: np.ndarray
    value: np.ndarray
    shape: tuple[int, int]

    def take(self, rows: np.ndarray) -> "Cells":
        return Cells(self.user[rows], self.service[rows], self.value[rows], self.shape)


def mean_by(
    key: np.ndarray,
    values: np.ndarray,
    size: int,
    weights: np.ndarray | None = None,
    empty: float = 0,
) -> np.ndarray:
    """The weighted mean of the values under each key, or `empty` for a key with no weight."""
    total = np.bincount(key, weights, size)
    sums = np.bincount(key, values if weights is None else values * weights, size)
    return np.divide(sums, total, out=np.full(size, float(empty)), where=total > 0)
