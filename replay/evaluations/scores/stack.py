"""Our batch method for one matrix, such as dataset 1: trees stacked on factors and neighbours.

Three robust factorizations with context give a first guess, and say which users and which services
are alike. Boosted trees then correct the guess, from what the most alike users saw of the service,
what the user saw of the most alike services, and summaries by their labels. A training call is
described by models that never saw it. Its design was chosen by cross-validation within the
observed cells of dataset 1 at 5% density and seed 0, and nothing is tuned at run time.
"""

import numba
import numpy as np
from sklearn.utils.extmath import randomized_svd

from monitor.engine.core.kernel import CACHED
from replay.evaluations.scores.models import Method, Trial
from replay.evaluations.scores.peers.als import RobustAls
from replay.evaluations.scores.peers.inputs import logarithms
from replay.evaluations.scores.peers.trees import UNKNOWN, Features, one_thread, regressor
from replay.evaluations.scores.recordings import CALLS

FOLDS = 10
FACTORIZATIONS = ((15, 0.5, 0.3), (30, 1, 0), (8, 1, 0.6))
"""Each one's `l2`, `own` and `power`. The first gives the guess."""
DIMENSIONS, NEAREST = 12, 8
TREES = {"max_iter": 300, "max_leaf_nodes": 63, "min_samples_leaf": 40, "max_features": 0.3}


class Stack:
    """Fits all its calls anew whenever it is asked."""

    def __init__(self, trial: Trial) -> None:
        self._trial, self._calls = trial, np.empty(0, CALLS)

    def observe(self, calls: np.ndarray) -> None:
        self._calls = np.concatenate([self._calls, logarithms(self._trial, calls)[0]])

    def predict(self, users: np.ndarray, services: np.ndarray, now: float) -> np.ndarray:
        calls, logs = logarithms(self._trial, self._calls)
        if len(calls) < FOLDS:
            return np.full(len(users), np.exp(logs.mean()) if len(logs) else 0)
        folds = [np.arange(fold, len(calls), FOLDS) for fold in range(FOLDS)]
        with one_thread():
            parts = [
                self._describe(np.delete(calls, rows), calls["user"][rows], calls["service"][rows])
                for rows in folds
            ]
            features, logs = np.concatenate(parts), logs[np.concatenate(folds)]
            trees = regressor(**TREES).fit(features, logs - features[:, 0])
            asked = self._describe(calls, users, services)
            return np.exp(asked[:, 0] + trees.predict(asked))

    def _describe(self, calls: np.ndarray, users: np.ndarray, services: np.ndarray) -> np.ndarray:
        """A row for each pair. Its first column is the guess, which other values are taken from."""
        trial, shape = self._trial, self._trial.recording.shape
        models = [
            RobustAls(trial, l2=l2, own=own, power=power) for l2, own, power in FACTORIZATIONS
        ]
        for model in models:
            model.observe(calls)
        guess, *others = (np.log(model.predict(users, services, 0)) for model in models)
        columns = [guess, *(other - guess for other in others)]

        _, logs = logarithms(trial, calls)
        matrix = np.log(models[0].low_rank())
        residuals = logs - matrix[calls["user"], calls["service"]]
        left, sizes, right = randomized_svd(matrix, DIMENSIONS, n_iter=2, random_state=0)
        for held, asked, varied, points in (
            ("service", (services, users), "user", left * sizes / shape[1] ** 0.5),
            ("user", (users, services), "service", right.T * sizes / shape[0] ** 0.5),
        ):
            order = np.argsort(calls[held], kind="stable")
            starts = np.searchsorted(calls[held][order], np.arange(shape[held == "service"] + 1))
            points = np.ascontiguousarray(points, np.float32)
            rows, distance = _nearest(*asked, starts, points[calls[varied][order]], points)
            near, off = (np.append(each[order], np.nan)[rows] for each in (logs, residuals))
            near -= guess[:, None]
            columns += [distance, np.fmin.reduce(near, axis=1), np.fmax.reduce(near, axis=1)]
            columns += [_median(each[:, :n]) for each in (near, off) for n in (1, 3, NEAREST)]

        summaries = Features(trial)
        summaries.add(calls, logs)
        for summary in summaries.summarize(users, services)[1:-1]:
            columns += [summary["calls"], *(summary[n] - guess for n in ("low", "median", "high"))]
        columns += summaries.numbers(users, services)
        return np.nan_to_num(np.array(columns, np.float32).T, copy=False, nan=UNKNOWN)


STACK = Method("trustmon-stack", {"": Stack}, kind="batch")


def _median(values: np.ndarray) -> np.ndarray:
    """Of each row's numbers, or NaN if it has none."""
    ordered, rows = np.sort(values), np.arange(len(values))
    counts = np.isfinite(values).sum(axis=1)
    return (ordered[rows, (counts - 1) // 2] + ordered[rows, counts // 2]) / 2


@numba.njit(cache=CACHED, fastmath={"reassoc", "contract"})
def _nearest(
    held: np.ndarray, varied: np.ndarray, starts: np.ndarray, places: np.ndarray, points: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Among the calls of each held end, those whose other end lies nearest to the varied one.

    It gives their rows, padded with -1, and the least squared distance.
    """
    rows, least = np.full((len(held), NEAREST), -1), np.full(len(held), np.nan)
    distances = np.empty(NEAREST)
    for pair in range(len(held)):
        distances[:] = np.inf
        for row in range(starts[held[pair]], starts[held[pair] + 1]):
            distance = np.float32(0)
            for axis in range(points.shape[1]):
                gap = places[row, axis] - points[varied[pair], axis]
                distance += gap * gap
            place = NEAREST - 1
            if distance < distances[place]:
                while place and distances[place - 1] > distance:
                    distances[place], rows[pair, place] = (
                        distances[place - 1],
                        rows[pair, place - 1],
                    )
                    place -= 1
                distances[place], rows[pair, place] = distance, row
                least[pair] = distances[0]
    return rows, least
