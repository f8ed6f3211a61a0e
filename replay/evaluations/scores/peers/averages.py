"""Exponentially weighted averages: success ratios and latency EWMAs."""

import numpy as np

from replay.evaluations.scores.models import Trial
from replay.evaluations.scores.peers.inputs import PENALTY, measured


class DecayedMean:
    """A mean for each key, in which a call's weight halves every `half_life` seconds."""

    def __init__(self, keys: int, half_life: float) -> None:
        self._half_life = half_life
        self._sums, self._weights = np.zeros(keys), np.zeros(keys)
        self._time: float | None = None

    def add(self, keys: np.ndarray, times: np.ndarray, values: np.ndarray) -> None:
        if not len(keys):
            return
        if self._time is not None:
            kept = self._decay(times[-1] - self._time)
            self._sums *= kept
            self._weights *= kept
        self._time = times[-1]
        weights = self._decay(self._time - times)
        np.add.at(self._sums, keys, weights * values)
        np.add.at(self._weights, keys, weights)

    def read(self, keys: np.ndarray, prior: np.ndarray | float, strength: float = 0) -> np.ndarray:
        """Blend each mean with a prior worth `strength` calls. An unseen key gets the prior."""
        strength = max(strength, 1e-200)
        return (self._sums.take(keys) + strength * prior) / (self._weights.take(keys) + strength)

    def _decay(self, age: np.ndarray | float) -> np.ndarray:
        # The floor keeps an EWMA's last value through a long silence.
        return np.exp2(-np.minimum(age / self._half_life, 60))


class Average:
    """The average of a quantity over a pair's calls, a service's calls, or both.

    `own` and `pooled` are half-lives in slices, and None leaves that level out. Each level falls
    back on the next: pair, service, all calls. For the first, that is worth `strength` calls.
    Where times are averaged, a failure takes `penalty` times the objective or more.
    """

    def __init__(
        self,
        trial: Trial,
        own: float | None = None,
        pooled: float | None = None,
        strength: float = 0,
        penalty: float = PENALTY,
    ) -> None:
        self._trial, self._strength, self._penalty = trial, strength, penalty
        users, self._services = trial.recording.shape
        unit = trial.recording.slice_seconds
        self._own = DecayedMean(users * self._services, own * unit) if own else None
        self._pooled = DecayedMean(self._services, pooled * unit) if pooled else None
        self._sum, self._count = 0.0, 0

    def measure(self, calls: np.ndarray) -> np.ndarray:
        """The quantity to average, or NaN where a call has none."""
        raise NotImplementedError

    def observe(self, calls: np.ndarray) -> None:
        values = self.measure(calls)
        known = np.isfinite(values)
        if not known.all():
            calls, values = calls[known], values[known]
        self._sum, self._count = self._sum + values.sum(), self._count + len(values)
        if self._pooled:
            self._pooled.add(calls["service"], calls["time"], values)
        if self._own:
            self._own.add(calls["user"] * self._services + calls["service"], calls["time"], values)

    def predict(self, users: np.ndarray, services: np.ndarray, now: float) -> np.ndarray:
        estimate = np.full(self._services, self._sum / max(self._count, 1))
        if self._pooled:
            strength = min(self._strength, 0.3) if self._own else self._strength
            estimate = self._pooled.read(np.arange(self._services), estimate, strength)
        estimate = estimate.take(services)
        if self._own:
            estimate = self._own.read(users * self._services + services, estimate, self._strength)
        return estimate


class SuccessRatio(Average):
    """The share of calls that were good."""

    def measure(self, calls: np.ndarray) -> np.ndarray:
        return self._trial.recording.good(calls).astype(float)


class Ewma(Average):
    """The mean response time, failures included, or the mean throughput."""

    def measure(self, calls: np.ndarray) -> np.ndarray:
        return measured(self._trial, calls, self._penalty)

    def predict(self, users: np.ndarray, services: np.ndarray, now: float) -> np.ndarray:
        mean = super().predict(users, services, now)
        return -mean if self._trial.target == "trust" else mean


class LogEwma(Ewma):
    """The geometric mean, which one slow call moves less."""

    def measure(self, calls: np.ndarray) -> np.ndarray:
        return np.log(np.maximum(super().measure(calls), 1e-6))

    def predict(self, users: np.ndarray, services: np.ndarray, now: float) -> np.ndarray:
        return np.exp(super().predict(users, services, now))
