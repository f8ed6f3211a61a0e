"""UPCC and IPCC: predict from the most correlated users, or services (Zheng and others, 2011)."""

import numpy as np
from numba import njit
from scipy import sparse

from monitor.engine.core.kernel import CACHED
from monitor.methods.factorization.cells import Cells, mean_by

NEAREST = 10
_BLOCK = 512  # users whose similarities are held at once


def predict_by_users(cells: Cells, user: np.ndarray, service: np.ndarray) -> np.ndarray:
    """UPCC: a user's mean, moved by how far its nearest users lie from theirs on that service.

    Similarity is Pearson's correlation over the services that two users share, scaled by how many
    of their services those are.
    """
    means = mean_by(cells.user, cells.value, cells.shape[0], empty=cells.value.mean())
    where = (cells.user, cells.service)
    offsets = sparse.csc_array((cells.value - means[cells.user], where), cells.shape)
    dense, seen = offsets.toarray().astype(np.float32), np.zeros(cells.shape, np.float32)
    seen[where] = 1
    squares, counts = dense**2, seen.sum(axis=1)
    shifts = np.zeros(len(user))
    for start in range(0, len(means), _BLOCK):
        block = slice(start, start + _BLOCK)
        shared = seen[block] @ seen.T
        spread = np.sqrt((squares[block] @ seen.T) * (seen[block] @ squares.T))
        scale = spread * (counts[block, None] + counts) / 2
        similarity = (dense[block] @ dense.T) * shared * (shared > 1) / np.maximum(scale, 1e-12)
        np.fill_diagonal(similarity[:, block], 0)
        asked = np.flatnonzero(user // _BLOCK == start // _BLOCK)
        callers = (offsets.indptr, offsets.indices, offsets.data)
        shifts[asked] = _shifts(similarity, user[asked] - start, service[asked], *callers)
    predicted = means[user] + shifts
    return np.where(predicted > 0, predicted, means[user])


def predict_by_services(cells: Cells, user: np.ndarray, service: np.ndarray) -> np.ndarray:
    """IPCC: the same, with the roles of users and services exchanged."""
    mirrored = Cells(cells.service, cells.user, cells.value, cells.shape[::-1])
    return predict_by_users(mirrored, service, user)


@njit(cache=CACHED)
def _shifts(
    similarity: np.ndarray,
    user: np.ndarray,
    service: np.ndarray,
    starts: np.ndarray,
    callers: np.ndarray,
    offsets: np.ndarray,
) -> np.ndarray:
    shifts = np.zeros(len(user))
    weights, values = np.empty(NEAREST), np.zeros(NEAREST)
    for cell in range(len(user)):
        weights[:], weakest = 0, 0
        for entry in range(starts[service[cell]], starts[service[cell] + 1]):
            weight = similarity[user[cell], callers[entry]]
            if weight > weights[weakest]:
                weights[weakest], values[weakest] = weight, offsets[entry]
                weakest = int(weights.argmin())
        if weights.sum() > 0:
            shifts[cell] = (weights * values).sum() / weights.sum()
    return shifts
