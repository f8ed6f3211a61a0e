"""LRMF's iterative reputation."""

import numpy as np

from monitor.methods.factorization.cells import Cells, mean_by

DAMPING = 0.1


def iterate_reputation(cells: Cells, damping: float = DAMPING) -> np.ndarray:
    """Find each user's reputation, from 0 to 1.

    Each service's average is weighted by reputation, and a reputation is 1 less `damping` times
    the user's mean absolute deviation from those averages. All start at 1.
    """
    users, services = cells.shape
    reputation = np.ones(users)
    for _ in range(100):
        # The floor keeps an average for a service that only discredited users called.
        weights = np.maximum(reputation, 1e-9)[cells.user]
        average = mean_by(cells.service, cells.value, services, weights)
        deviation = mean_by(cells.user, np.abs(cells.value - average[cells.service]), users)
        before, reputation = reputation, np.clip(1 - damping * deviation, 0, 1)
        if np.allclose(before, reputation, rtol=0, atol=1e-7):
            break
    return reputation
