"""Gradient-boosted trees (Friedman, 2001) over summaries of similar calls, with context.

A call is described by the earlier values of its pair, its user, its service, their labels, and each
crossing of those. No summary of a training call includes that call. The trees are scikit-learn's:
with the absolute error of logarithms, or for trust the log loss of a good call.
"""

from contextlib import AbstractContextManager
from itertools import product
from typing import Any

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from threadpoolctl import ThreadpoolController

from replay.evaluations.scores.models import Trial
from replay.evaluations.scores.peers.history import FOLDS, History
from replay.evaluations.scores.peers.inputs import Side, logarithms

MOST_ROWS = 200_000
"""The trees learn from the latest so many calls, and from a fifth of that or less of a slice."""
GROWTH = 1.5
"""The trees are grown anew when the calls have grown by this factor. Summaries are always fresh."""
DEPTH = 128
"""The most calls in a summary."""
UNKNOWN = -999.0
_REPEATABLE = {"early_stopping": False, "random_state": 0}
_THREADS = ThreadpoolController()


class Features:
    """Describes pairs by the calls so far."""

    def __init__(self, trial: Trial) -> None:
        self._sides = Side(trial, "user"), Side(trial, "service")
        self._bar = np.log(trial.recording.objective) if trial.target == "trust" else None
        self._has_past = trial.recording.slices > 1
        self._histories = [History(size) for _, size in self._keys(*np.empty((2, 0), int))]
        self._surprises = [History(side.size) for side in self._sides]

    def add(self, calls: np.ndarray, values: np.ndarray) -> None:
        users, services, times = calls["user"], calls["service"], calls["time"]
        for side in self._sides:
            side.observe(calls)
        keys = [key for key, _ in self._keys(users, services)]
        surprises = values - self._histories[0].summarize(keys[0], DEPTH)["median"]
        for history, key in zip(self._surprises, (users, services), strict=True):
            history.add(key, times, surprises)
        for history, key in zip(self._histories, keys, strict=True):
            history.add(key, times, values)

    def summarize(self, users: np.ndarray, services: np.ndarray, **scope: Any) -> list[np.ndarray]:
        """The summaries of each crossing, from the pair itself to all calls."""
        keys = zip(self._histories, self._keys(users, services), strict=True)
        return [history.summarize(key, DEPTH, **scope) for history, (key, _) in keys]

    def numbers(self, users: np.ndarray, services: np.ndarray) -> list[np.ndarray]:
        """The numbers in the context, such as places."""
        return [*self._sides[0].numbers[:, users], *self._sides[1].numbers[:, services]]

    def describe(
        self, users: np.ndarray, services: np.ndarray, folds: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """A first guess for each pair, and its features. A fold's latest calls are left out."""
        keys = [key for key, _ in self._keys(users, services)]
        is_chance = self._bar is not None
        scope: dict[str, Any] = {"folds": folds, "bar": self._bar or 0}
        summaries = self.summarize(users, services, **scope)
        per_user = 2 + len(self._sides[1].labels)
        pair, user, service = summaries[0], summaries[per_user - 1], summaries[-per_user]
        guess = np.zeros(len(users))
        for summary in (summaries[-1], user, service, pair):
            guess = np.where(summary["calls"] > 0, summary["median"], guess)
        columns = [guess, *self.numbers(users, services)]
        for summary in summaries[:-1]:
            columns += [summary["calls"], summary["median"] - guess]
        for summary in (pair, user, service):
            columns += [summary[name] - guess for name in ("low", "high", "mean")]
            columns += [summary["under"]] if is_chance else []
        if self._has_past:
            for index, depth in ((0, 1), (0, 3), (0, 12), (-per_user, 4), (-per_user, 24)):
                lately = self._histories[index].summarize(keys[index], depth, **scope)
                columns += [lately["median"] - guess, *([lately["under"]] if is_chance else [])]
            for history, key in zip(self._surprises, (users, services), strict=True):
                for depth in (4, 16, DEPTH):
                    lately = history.summarize(key, depth, folds=folds)
                    columns += [lately["median"], lately["mean"]]
        features = np.array(columns, np.float32).T
        return guess, np.nan_to_num(features, copy=False, nan=UNKNOWN)

    def _keys(self, users: np.ndarray, services: np.ndarray) -> list[tuple[np.ndarray, int]]:
        """Each crossing of the user, a label of it or nothing, with the same of the service."""
        levels = [
            [(ids, side.size), *((c[ids], side.size + 1) for c in side.labels), (0 * ids, 1)]
            for side, ids in zip(self._sides, (users, services), strict=True)
        ]
        return [(a.astype(np.int64) * n + b, m * n) for (a, m), (b, n) in product(*levels)]


class BoostedTrees:
    """Learns the error of the first guess. Each tree has up to `leaves`."""

    def __init__(self, trial: Trial, leaves: int = 31) -> None:
        self._trial, self._leaves, self._features = trial, leaves, Features(trial)
        self._rows: list[tuple[np.ndarray, np.ndarray]] = []
        self._trees: Any = None
        self._seen = self._fitted = 0

    def observe(self, calls: np.ndarray) -> None:
        calls, values = logarithms(self._trial, calls)
        most = MOST_ROWS // min(self._trial.recording.slices, 5)
        chosen = np.random.default_rng(self._seen).permutation(len(calls))[:most]
        users, services = calls["user"][chosen], calls["service"][chosen]
        # As when they are asked: trust before its slice is seen, and a value from the rest of it.
        if self._trial.target == "trust":
            _, features = self._features.describe(users, services)
            targets = self._trial.recording.good(calls[chosen])
            self._features.add(calls, values)
        else:
            self._features.add(calls, values)
            guess, features = self._features.describe(users, services, chosen % FOLDS)
            targets = values[chosen] - guess
        self._rows.append((features, targets))
        self._seen += len(calls)
        while sum(len(targets) for _, targets in self._rows[1:]) >= MOST_ROWS:
            del self._rows[0]

    def predict(self, users: np.ndarray, services: np.ndarray, now: float) -> np.ndarray:
        guess, features = self._features.describe(users, services)
        with one_thread():
            if self._seen > GROWTH * self._fitted:
                self._trees, self._fitted = self._grow(), self._seen
            if self._trial.target != "trust":
                return np.exp(guess + (self._trees.predict(features) if self._trees else 0))
            if self._trees:
                return self._trees.predict_proba(features)[:, 1]
        return 1 / (1 + np.exp(guess) / self._trial.recording.objective)

    def _grow(self) -> Any:
        features, targets = map(np.concatenate, zip(*self._rows, strict=True))
        if len(np.unique(targets)) < 2:
            return None
        shape = {
            "max_iter": int(np.clip(np.sqrt(len(targets)) / 1.5, 30, 300)),
            "max_leaf_nodes": self._leaves,
            "min_samples_leaf": 40,
        }
        if self._trial.target != "trust":
            return regressor(**shape).fit(features, targets)
        trees = HistGradientBoostingClassifier(l2_regularization=30, **_REPEATABLE, **shape)
        return trees.fit(features, targets)


def regressor(**shape: Any) -> HistGradientBoostingRegressor:
    return HistGradientBoostingRegressor(loss="absolute_error", **_REPEATABLE, **shape)


def one_thread() -> AbstractContextManager:
    """Threads that share cores wait for each other, which would count as CPU time."""
    return _THREADS.limit(limits=1)
