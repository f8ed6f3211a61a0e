"""How well stated chances match what happened."""

import numpy as np

BINS = 20


class Calibration:
    """Totals over calls, in equally wide bins of the stated chance."""

    def __init__(self) -> None:
        self._calls, self._stated, self._good = np.zeros((3, BINS))
        self._squared_error = 0.0

    def add(self, chance: np.ndarray, good: np.ndarray, calls: np.ndarray | int = 1) -> None:
        """Count each chance for so many calls, of which so many were good."""
        bins = np.minimum((chance * BINS).astype(np.intp), BINS - 1)
        stated = chance * calls
        self._calls += np.bincount(bins, np.broadcast_to(calls, bins.shape), BINS)
        self._stated += np.bincount(bins, stated, BINS)
        self._good += np.bincount(bins, good, BINS)
        self._squared_error += float(stated @ chance - 2 * chance @ good + good.sum())

    def brier(self) -> float:
        return self._squared_error / self._calls.sum()

    def error(self) -> float:
        """The expected calibration error: the mean gap between stated and seen, over the bins."""
        return np.abs(self._stated - self._good).sum() / self._calls.sum()

    def curve(self) -> tuple[np.ndarray, np.ndarray]:
        used = self._calls > 0
        return self._stated[used] / self._calls[used], self._good[used] / self._calls[used]
