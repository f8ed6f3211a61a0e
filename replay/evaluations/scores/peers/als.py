"""Robust alternating least squares, with context.

    value = mean + biases + the factors' product + the pair's own effect + recent offsets

Values go through a Box-Cox transform. The least squares are reweighted, so that the loss is the
absolute error; for trust it is the log loss of a good call. A user's or a service's bias and
factors are drawn toward those of the others that share its labels, as in Agarwal and Chen,
"Regression-based latent factor models", 2009.
"""

import math

import numba
import numpy as np
from scipy import sparse
from scipy.special import boxcox, expit, inv_boxcox

from monitor.engine.core.kernel import CACHED
from replay.evaluations.scores.models import Trial
from replay.evaluations.scores.peers.inputs import Side, logarithms

SAMPLE = np.dtype([("pair", "i4"), ("slice", "i4"), ("value", "f4")])
SMOOTH = 0.15
"""Under this error the loss is quadratic (Huber's), and a call's weight grows no further."""
CHANCE_WEIGHT = 10
"""Scales the log loss, so that the same `l2` and `own` suit trust too."""
HALF_LIVES_KEPT = 4
FEWEST_SWEEPS, MOST_SWEEPS = 2, 12
"""A fit starts from the last one, and takes more sweeps the more of its calls are new."""
RECENT = 1 / 12
"""The half-life of the recent offsets, as a share of the model's."""


class RobustAls:
    """`half_life` is in slices, `own` is a pair effect's variance, and `power` the transform's."""

    def __init__(
        self,
        trial: Trial,
        half_life: float = 16,
        l2: float = 15,
        own: float = 0.3,
        power: float = 0.3,
        factors: int = 8,
        seed: int = 0,
    ) -> None:
        self._trial, self._half_life, self._l2, self._own = trial, half_life, l2, own
        self._power, self._centre = power, 0.0
        self._is_chance = trial.target == "trust"
        self._sides = Side(trial, "user"), Side(trial, "service")
        random = np.random.default_rng(seed)
        # For the users and for the services: a bias, then the factors.
        self._vectors = [random.normal(0, 0.1, (side.size, 1 + factors)) for side in self._sides]
        self._offsets = [np.zeros(side.size) for side in self._sides]
        self._places = np.full(trial.recording.shape, -1, np.int32)
        self._pairs, self._effects = np.empty((2, 0), np.int64), np.empty(0)
        self._samples, self._slice, self._unfitted, self._mean = np.empty(0, SAMPLE), 0, 0, 0.0

    def observe(self, calls: np.ndarray) -> None:
        calls, values = logarithms(self._trial, calls)
        for side in self._sides:
            side.observe(calls)
        cells = np.ravel_multi_index((calls["user"], calls["service"]), self._places.shape)
        is_first = len(calls) and not len(self._effects)
        new = np.unique(cells[self._places.take(cells) < 0])
        self._places.put(new, len(self._effects) + np.arange(len(new)))
        self._pairs = np.hstack([self._pairs, np.unravel_index(new, self._places.shape)])
        self._effects = np.append(self._effects, np.zeros(len(new)))
        self._slice += 1
        added = np.empty(len(calls), SAMPLE)
        added["pair"], added["slice"] = self._places.take(cells), self._slice
        if is_first:  # so that `l2` and `SMOOTH` mean the same in any unit
            self._centre = float(np.median(values))
        scaled = boxcox(np.exp(values - self._centre), self._power)
        added["value"] = self._trial.recording.good(calls) if self._is_chance else scaled
        self._samples = np.append(self._latest(self._half_life), added)
        self._unfitted += len(added)

    def predict(self, users: np.ndarray, services: np.ndarray, now: float) -> np.ndarray:
        self._fit()
        scores = self._shared(users, services)
        scores += np.append(self._effects, 0)[self._places[users, services]]
        scores += self._offsets[0][users] + self._offsets[1][services]
        return self._values(scores)

    def low_rank(self) -> np.ndarray:
        """The whole matrix, by biases and factors alone."""
        self._fit()
        users, services = np.indices(self._places.shape, np.int32).reshape(2, -1)
        return self._values(self._shared(users, services)).reshape(self._places.shape)

    def _values(self, scores: np.ndarray) -> np.ndarray:
        if self._is_chance:
            return expit(scores)
        least = -0.95 / self._power if self._power else -30
        return np.exp(self._centre) * inv_boxcox(scores.clip(least, 30), self._power)

    def _shared(self, users: np.ndarray, services: np.ndarray) -> np.ndarray:
        return self._mean + _products(self._vectors[0], self._vectors[1], users, services)

    def _latest(self, half_life: float) -> np.ndarray:
        oldest = self._slice - math.ceil(HALF_LIVES_KEPT * half_life)
        return self._samples[np.searchsorted(self._samples["slice"], oldest, "right") :]

    def _fit(self) -> None:
        if not self._unfitted or not len(self._samples):
            return
        fresh, self._unfitted = min(self._unfitted / len(self._samples), 1), 0
        samples, (users, services) = self._samples, self._pairs
        shared = self._shared(users, services)
        for _ in range(max(FEWEST_SWEEPS, round(fresh * MOST_SWEEPS))):
            fitted = shared + self._effects
            weights, pulls = self._weigh(samples, fitted, self._half_life)
            targets = fitted + pulls / np.maximum(weights, 1e-9)
            # A pair's own effect explains part of its calls, so many of them count as few.
            counted = weights / (1 + self._own * weights)
            self._mean += np.average(targets - shared, weights=counted)
            for side in (1, 0):
                ends = self._pairs[side], self._pairs[1 - side], self._vectors[1 - side]
                equations = _equations(*ends, targets - self._mean, counted, self._sides[side].size)
                self._vectors[side] = _solve(*equations, self._l2, self._sides[side].labels)
            shared = self._shared(users, services)
            self._effects = self._own * counted * (targets - shared)
        for vectors, members in zip(self._vectors, self._sides, strict=True):
            vectors[~members.seen] = vectors[members.seen].mean(axis=0)  # a stranger is average
        if samples["slice"][0] < self._slice:
            self._fit_offsets(shared + self._effects)

    def _fit_offsets(self, fitted: np.ndarray) -> None:
        """How far each service's latest calls, and each user's, lie from the model."""
        half_life = RECENT * self._half_life
        samples = self._latest(half_life)
        for offsets in self._offsets:
            offsets[:] = 0
        for side in (1, 0, 1, 0, 1):
            own, offsets = self._pairs[side], self._offsets[side]
            shifted = fitted + offsets[own] + self._offsets[1 - side][self._pairs[1 - side]]
            sums = self._weigh(samples, shifted, half_life)
            weights, pulls = (np.bincount(own, each, len(offsets)) for each in sums)
            offsets += (pulls - self._l2 * offsets) / (weights + self._l2)

    def _weigh(self, samples: np.ndarray, fitted: np.ndarray, half_life: float) -> np.ndarray:
        """For each pair, the curvature of its calls' loss, and their pull on the fitted value."""
        decays = np.exp2(-np.arange(self._slice + 1)[::-1] / half_life)
        sums = np.zeros((2, len(fitted)))
        _weigh(samples, expit(fitted) if self._is_chance else fitted, decays, self._is_chance, sums)
        return sums


def _solve(squares: np.ndarray, sums: np.ndarray, l2: float, labels: np.ndarray) -> np.ndarray:
    """Each member's vector, given its normal equations, around the sum of its labels' vectors."""
    ridge = l2 * np.eye(sums.shape[1])
    inverse = np.linalg.inv(squares + ridge)
    parts = np.zeros((len(labels), *sums.shape))
    if len(labels):
        # What a member's calls say of its prior, once its own part is allowed for.
        tied, tied_sums = l2 * inverse @ squares, l2 * np.einsum("nij,nj->ni", inverse, sums)
        groups = [_sum_by(codes, tied) for codes in labels]
        inverses = [np.linalg.inv(group + ridge) for group in groups]
        for key in [*reversed(range(len(labels)))] * 3:
            rest = tied_sums - np.einsum("nij,nj->ni", tied, parts.sum(axis=0) - parts[key])
            vectors = np.einsum("nij,nj->ni", inverses[key], _sum_by(labels[key], rest))
            vectors[0] = 0  # those with no label have nothing in common
            parts[key] = vectors[labels[key]]
    return np.einsum("nij,nj->ni", inverse, sums + l2 * parts.sum(axis=0))


def _sum_by(codes: np.ndarray, values: np.ndarray) -> np.ndarray:
    members = sparse.csc_array((np.ones(len(codes)), codes, np.arange(len(codes) + 1)))
    return (members @ values.reshape(len(codes), -1)).reshape(-1, *values.shape[1:])


@numba.njit(cache=CACHED, fastmath=True)
def _products(
    user_side: np.ndarray, service_side: np.ndarray, users: np.ndarray, services: np.ndarray
) -> np.ndarray:
    products = np.empty(len(users))
    for i in range(len(users)):
        user, service = users[i], services[i]
        product = user_side[user, 0] + service_side[service, 0]
        for k in range(1, user_side.shape[1]):
            product += user_side[user, k] * service_side[service, k]
        products[i] = product
    return products


@numba.njit(cache=CACHED, fastmath=True)
def _weigh(
    samples: np.ndarray, means: np.ndarray, decays: np.ndarray, is_chance: bool, sums: np.ndarray
) -> None:
    for sample in samples:
        mean = means[sample.pair]
        error = sample.value - mean
        if is_chance:  # the floor shortens the steps of a pair that is nearly sure
            weight, pull = CHANCE_WEIGHT * max(mean * (1 - mean), 0.05), CHANCE_WEIGHT * error
        else:
            weight = 1 / max(abs(error), SMOOTH)
            pull = weight * error
        sums[0, sample.pair] += decays[sample.slice] * weight
        sums[1, sample.pair] += decays[sample.slice] * pull


@numba.njit(cache=CACHED, fastmath=True)
def _equations(
    members: np.ndarray,
    others: np.ndarray,
    vectors: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    size: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Each member's normal equations, with the other side's `vectors` held."""
    width = vectors.shape[1]
    squares, sums, inputs = np.zeros((size, width, width)), np.zeros((size, width)), vectors.copy()
    for other in range(len(inputs)):
        inputs[other, 0] = 1
    for pair, member in enumerate(members):
        other = others[pair]
        target = targets[pair] - vectors[other, 0]
        for i in range(width):
            weighed = weights[pair] * inputs[other, i]
            sums[member, i] += weighed * target
            for j in range(width):
                squares[member, i, j] += weighed * inputs[other, j]
    return squares, sums
