"""Every call under a key, such as a pair or a service, and summaries of the latest."""

import numba
import numpy as np

from monitor.engine.core.kernel import CACHED

SAMPLE = np.dtype([("time", "f8"), ("value", "f4"), ("previous", "i4")])
"""One call in a chain that runs back through its key's calls. A NaN value is a failure."""
_OF_VALUES = ("mean", "low", "median", "high", "under")
SUMMARY = np.dtype([("calls", "i4"), ("failures", "i4"), *((name, "f8") for name in _OF_VALUES)])
"""`low` and `high` are quantiles, and `under` the share within a bar. NaN if there is no value."""
FOLDS = 10


class History:
    """Every call of each key, latest first."""

    def __init__(self, keys: int) -> None:
        self._latest = np.zeros(keys, np.int32)  # row 0 is no call, so unused keys take no memory
        self._samples, self._size, self._added = np.zeros(1024, SAMPLE), 1, 1

    def add(self, keys: np.ndarray, times: np.ndarray, values: np.ndarray) -> None:
        end = self._size + len(keys)
        if end > len(self._samples):
            self._samples = np.resize(self._samples, 2 * end)
        added = self._samples[self._size : end]
        added["time"], added["value"] = times, values
        _link(self._latest, self._samples, self._size, keys.astype(np.int64))
        self._added, self._size = self._size, end

    def summarize(
        self,
        keys: np.ndarray,
        count: int,
        since: float = -np.inf,
        high: float = 0.8,
        bar: float = 0,
        folds: np.ndarray | None = None,
    ) -> np.ndarray:
        """Describe each key's latest `count` calls since a time. `low` mirrors `high`.

        Given a fold beside each key, it leaves out that fold of the calls that were added last:
        those whose place among them is that number, modulo `FOLDS`.
        """
        asked = keys.astype(np.int64) * (FOLDS + 1) + (FOLDS if folds is None else folds)
        asked, position = _distinct(asked)
        summaries = np.zeros(len(asked), SUMMARY)
        window = count, float(since), high, float(bar)
        _summarize(self._latest, self._samples, self._added, asked, *window, summaries)
        return summaries if position is None else summaries.take(position)


def _distinct(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
    """Spare repeated keys the work. Only many scattered ones need a sort."""
    if (keys[1:] > keys[:-1]).all():
        return keys, None
    if keys.max() > len(keys):
        return np.unique(keys, return_inverse=True)
    used = np.bincount(keys) > 0
    return np.flatnonzero(used), (used.cumsum() - 1).take(keys)


@numba.njit(cache=CACHED)
def _link(latest: np.ndarray, samples: np.ndarray, first: int, keys: np.ndarray) -> None:
    for offset, key in enumerate(keys):
        samples[first + offset].previous = latest[key]
        latest[key] = first + offset


@numba.njit(cache=CACHED)
def _quantile(ordered: np.ndarray, size: int, share: float) -> float:
    below = int(share * (size - 1))
    part = share * (size - 1) - below
    return ordered[below] + part * (ordered[min(below + 1, size - 1)] - ordered[below])


@numba.njit(cache=CACHED)
def _summarize(
    latest: np.ndarray,
    samples: np.ndarray,
    added: int,
    asked: np.ndarray,
    count: int,
    since: float,
    high: float,
    bar: float,
    summaries: np.ndarray,
) -> None:
    ordered = np.empty(count)
    for index, question in enumerate(asked):
        key, fold = divmod(question, FOLDS + 1)
        summary, row, size, total, under = summaries[index], latest[key], 0, 0.0, 0
        while row and summary.calls < count and samples[row].time >= since:
            held_out = row >= added and (row - added) % FOLDS == fold
            value, row = samples[row].value, samples[row].previous
            if held_out:
                continue
            summary.calls += 1
            if np.isnan(value):
                summary.failures += 1
                continue
            place = size
            while place and ordered[place - 1] > value:
                ordered[place] = ordered[place - 1]
                place -= 1
            ordered[place], size, total, under = (
                value,
                size + 1,
                total + value,
                under + (value <= bar),
            )
        summary.mean = summary.low = summary.median = summary.high = summary.under = np.nan
        if size:
            summary.mean, summary.under = total / size, under / size
            summary.low = _quantile(ordered, size, 1 - high)
            summary.median = _quantile(ordered, size, 0.5)
            summary.high = _quantile(ordered, size, high)
