"""Which cells `prediction` shows and scores. That moves its errors more than the method does."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from monitor.errors import SettingsError
from replay.evaluations.scores.models import Target
from replay.evaluations.scores.recordings import Recording

LONGEST = 19.9
"""The authors of dataset 2 leave out the values from here up, which are time-outs."""
FOREST_VALUES = 20_000
"""The isolation forest learns from an even sample of about this many values."""


@dataclass(frozen=True)
class Protocol:
    """By default, that of WS-DREAM's own benchmarks."""

    keep_timeouts: bool = False
    """A time-out is a response time like any other, to learn from and to predict."""
    outliers: float = 0
    """The share of values that are not scored, as an isolation forest picks them."""
    only_slice: int | None = None
    """Learn up to this slice, counted from 0, and score it alone."""

    def check(self, recording: Recording, target: Target) -> None:
        if self.keep_timeouts and not (recording.is_matrix and target == "response_time"):
            raise SettingsError("--keep-timeouts is for a dataset's response times")
        if self.only_slice is not None and self.only_slice >= recording.slices:
            raise SettingsError(f"--score-slice counts from 0 to {recording.slices - 1} here")

    def departures(self) -> list[str]:
        """How it differs from the default, in words for a title."""
        words = {
            f"slice {self.only_slice}": self.only_slice is not None,
            "time-outs kept": self.keep_timeouts,
            f"{100 * self.outliers:g}% outliers dropped": self.outliers,
        }
        return [phrase for phrase, applies in words.items() if applies]

    def usable(
        self, recording: Recording, index: int, target: Target, counts: Counter[str]
    ) -> np.ndarray:
        """A slice's calls that may be shown or asked about. It counts the others."""
        calls = recording.read(index)
        usable = (calls["ok"] | self.keep_timeouts) & (calls[target] > 0)
        counts["excluded_without_a_value_or_failed"] += len(calls) - int(usable.sum())
        if recording.source == "dataset 2" and target == "response_time" and not self.keep_timeouts:
            too_long = usable & (calls[target] >= LONGEST)
            counts["excluded_from_19.9_s"] += int(too_long.sum())
            usable &= ~too_long
        calls = calls.compress(usable)
        calls["ok"] = True
        return calls

    def last_slice(self, recording: Recording) -> int:
        return recording.slices - 1 if self.only_slice is None else self.only_slice

    def scores(self, recording: Recording, index: int, every: int) -> bool:
        if self.only_slice is not None:
            return index == self.only_slice
        return index % every == min(every // 2, recording.slices - 1)

    def find_outliers(
        self, recording: Recording, target: Target
    ) -> Callable[[np.ndarray], np.ndarray] | None:
        """Give a test of values, as in the code of CMF and CTF (Ye and others, 2021).

        Each tree of its forest sees all the values, whoever measured them and whenever.
        """
        if not self.outliers:
            return None
        from sklearn.ensemble import IsolationForest  # slow to import

        random, each = np.random.default_rng(0), -(-FOREST_VALUES // recording.slices)
        slices = (self.usable(recording, i, target, Counter()) for i in range(recording.slices))
        sample = np.concatenate([random.permutation(calls[target])[:each] for calls in slices])
        if not len(sample):
            return None
        forest = IsolationForest(max_samples=1.0, random_state=0).fit(sample[:, None])
        values, counts = np.unique(sample, return_counts=True)
        oddest = np.argsort(forest.score_samples(values[:, None]), kind="stable")
        is_outlier = np.zeros(len(values), bool)
        is_outlier[oddest] = counts[oddest].cumsum() <= self.outliers * len(sample)
        middles = (values[1:] + values[:-1]) / 2
        return lambda asked: is_outlier[np.searchsorted(middles, asked)]
