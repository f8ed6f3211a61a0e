"""Min-max normalization."""

import numpy as np


def min_max(values: np.ndarray) -> np.ndarray:
    """Scale each column to run from 0 to 1. A constant column becomes 0, and NaN stays NaN."""
    low = np.fmin.reduce(values, axis=0, initial=np.inf)
    span = np.fmax.reduce(values, axis=0, initial=-np.inf) - low
    return (values - low) / np.where(span > 0, span, 1)
