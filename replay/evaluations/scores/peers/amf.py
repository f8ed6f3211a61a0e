"""Adaptive matrix factorization: Zhu, He, Zheng and Lyu, "Online QoS prediction for runtime
service adaptation via adaptive matrix factorization", 2017.

Values are brought into (0, 1) by a Box-Cox transform and fitted, by stochastic gradient descent,
with sigmoid(user's bias + service's bias + their factors' product). Each side keeps a moving mean
of its relative errors, and the side with the larger one takes more of a step, so that a newcomer
does not disturb the rest. The biases, the squared error and the defaults are those of the authors'
published runs. Those fit the transform to the test cells too, and this only to what it has seen.
"""

from collections import deque

import numba
import numpy as np
from scipy import special, stats

from monitor.engine.core.kernel import CACHED
from replay.evaluations.scores.models import Trial
from replay.evaluations.scores.peers.inputs import logarithms

FACTORS, PASSES, SMOOTHING = 10, 30, 0.3
MEMBER = np.dtype([("factors", "f8", FACTORS), ("bias", "f8"), ("error", "f8")])
TRANSFORM_VALUES = 20_000
"""The transform's power is estimated anew until it rests on this many values."""


class Amf:
    """After each slice it replays the calls of the latest `memory` slices; older ones expire."""

    def __init__(
        self, trial: Trial, rate: float = 0.8, l2: float = 0.0003, memory: int = 1
    ) -> None:
        self._trial, self._rate, self._l2 = trial, rate, l2
        self._random = np.random.default_rng(0)
        self._users, self._services = (np.zeros(size, MEMBER) for size in trial.recording.shape)
        for side in (self._users, self._services):
            side["factors"], side["error"] = self._random.random((len(side), FACTORS)), 1
        self._slices: deque[tuple[np.ndarray, ...]] = deque(maxlen=memory)
        self._sample, self._fitted, self._power = np.empty(0), 0, 0.0
        self._range = np.array([np.inf, -np.inf])

    def observe(self, calls: np.ndarray) -> None:
        calls, logs = logarithms(self._trial, calls)
        if not len(calls):
            return
        self._fit_transform(values := np.exp(logs))
        self._slices.append((calls["user"], calls["service"], values))
        users, services, values = map(np.concatenate, zip(*self._slices, strict=True))
        low, high = special.boxcox(self._range, self._power)
        scaled = (special.boxcox(values, self._power) - low) / (high - low or 1)
        sides, samples = (self._users, self._services), (users, services, scaled)
        _replay(*sides, *samples, self._rate, self._l2, int(self._random.integers(1 << 31)))

    def predict(self, users: np.ndarray, services: np.ndarray, now: float) -> np.ndarray:
        if not self._slices:
            return np.zeros(len(users))
        low, high = special.boxcox(self._range, self._power)
        scaled = special.expit(_scores(self._users, self._services, users, services))
        values = special.inv_boxcox(low + scaled * (high - low), self._power)
        return -values if self._trial.target == "trust" else values

    def _fit_transform(self, values: np.ndarray) -> None:
        self._range = np.array(
            [values.min(initial=self._range[0]), values.max(initial=self._range[1])]
        )
        if self._fitted < TRANSFORM_VALUES:
            self._sample = np.append(self._sample, values[:TRANSFORM_VALUES])
            if len(self._sample) >= 2 * self._fitted and np.ptp(self._sample):
                powers = np.linspace(-1, 1, 41)
                likelihoods = [stats.boxcox_llf(power, self._sample) for power in powers]
                self._power, self._fitted = powers[np.argmax(likelihoods)], len(self._sample)


@numba.njit(cache=CACHED, fastmath=True)
def _score(user: np.void, service: np.void) -> float:
    score = user["bias"] + service["bias"]
    for k in range(FACTORS):
        score += user["factors"][k] * service["factors"][k]
    return score


@numba.njit(cache=CACHED)
def _scores(
    user_side: np.ndarray, service_side: np.ndarray, users: np.ndarray, services: np.ndarray
) -> np.ndarray:
    scores = np.empty(len(users))
    for i in range(len(users)):
        scores[i] = _score(user_side[users[i]], service_side[services[i]])
    return scores


@numba.njit(cache=CACHED, fastmath=True)
def _replay(
    user_side: np.ndarray,
    service_side: np.ndarray,
    users: np.ndarray,
    services: np.ndarray,
    values: np.ndarray,
    rate: float,
    l2: float,
    seed: int,
) -> None:
    np.random.seed(seed)
    for _ in range(PASSES):
        for i in np.random.permutation(len(values)):
            user, service = user_side[users[i]], service_side[services[i]]
            guess = 1 / (1 + np.exp(-min(max(_score(user, service), -30), 30)))
            relative = abs(guess - values[i]) / max(values[i], 0.01)
            share = user.error / max(user.error + service.error, 1e-12)
            user.error += SMOOTHING * share * (relative - user.error)
            service.error += SMOOTHING * (1 - share) * (relative - service.error)
            slope = (guess - values[i]) * guess * (1 - guess)
            for k in range(FACTORS):
                own, other = user.factors[k], service.factors[k]
                user.factors[k] -= rate * (share * slope * other + l2 * own)
                service.factors[k] -= rate * ((1 - share) * slope * own + l2 * other)
            user.bias -= rate * (share * slope + l2 * user.bias)
            service.bias -= rate * ((1 - share) * slope + l2 * service.bias)
