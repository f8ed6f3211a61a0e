"""How well stated chances match what happened."""

from collections.abc import Sequence

import numpy as np

from replay.evaluations.report import Spread

BINS = 20


class Calibration:
    """Totals over calls, in equally wide bins of the stated chance."""

    def __init__(self) -> None:
        self._calls, self._stated, self._good = np.zeros((3, BINS))
        self._squared_error = 0.0

    def add(self, chance: np.ndarray, good: np.ndarray, calls: np.ndarray | int = 1) -> float:
        """Count each chance for so many calls, so many of them good. Give their Brier score."""
        bins = np.minimum((chance * BINS).astype(np.intp), BINS - 1)
        stated = chance * calls
        counts = np.bincount(bins, np.broadcast_to(calls, bins.shape), BINS)
        squared_error = float(stated @ chance - 2 * chance @ good + good.sum())
        self._calls += counts
        self._stated += np.bincount(bins, stated, BINS)
        self._good += np.bincount(bins, good, BINS)
        self._squared_error += squared_error
        return squared_error / (counts.sum() or np.nan)

    def brier(self) -> float:
        return self._squared_error / self._calls.sum()

    def error(self) -> float:
        """The expected calibration error: the mean gap between stated and seen, over the bins."""
        return np.abs(self._stated - self._good).sum() / self._calls.sum()

    @staticmethod
    def curve(runs: Sequence["Calibration"]) -> tuple[np.ndarray, list[Spread]]:
        """What was stated and what was seen, in the bins that every run used."""
        calls, stated, good = np.stack([(run._calls, run._stated, run._good) for run in runs], 1)
        used = (calls > 0).all(axis=0)
        seen = good[:, used] / calls[:, used]
        return stated.sum(axis=0)[used] / calls.sum(axis=0)[used], list(map(Spread.of, seen.T))
