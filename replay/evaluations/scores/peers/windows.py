"""Peers that look at a window of the latest calls: eRPC, LiteLLM and a moving median."""

import numpy as np

from replay.evaluations.scores.models import Trial
from replay.evaluations.scores.peers.history import History

MAX_WINDOW = 256


class Window:
    """A caller's latest calls to a service, or everyone's where it has none or `own` is off."""

    high = 0.7
    """The quantile that eRPC reads."""

    def __init__(
        self, trial: Trial, calls: int = MAX_WINDOW, slices: float = np.inf, own: bool = True
    ) -> None:
        self._trial, self._count = trial, calls
        self._seconds = slices * trial.recording.slice_seconds
        users, self._services = trial.recording.shape
        self._pooled = History(self._services)
        self._own = History(users * self._services) if own else None

    def remember(self, calls: np.ndarray, values: np.ndarray) -> None:
        self._pooled.add(calls["service"], calls["time"], values)
        if self._own:
            self._own.add(calls["user"] * self._services + calls["service"], calls["time"], values)

    def judge(self, summaries: np.ndarray) -> np.ndarray:
        """Turn summaries into estimates, or NaN where they say nothing."""
        raise NotImplementedError

    def predict(self, users: np.ndarray, services: np.ndarray, now: float) -> np.ndarray:
        window = now - self._seconds, self.high
        # A fallback stands on several callers' calls, so it takes more of them.
        count = min(8 * self._count, MAX_WINDOW) if self._own else self._count
        pooled = self.judge(self._pooled.summarize(np.arange(self._services), count, *window))
        unknown = np.isnan(pooled)
        pooled[unknown] = 0 if unknown.all() else np.median(pooled[~unknown])
        if not self._own:
            return pooled.take(services)
        pairs = users * self._services + services
        own = self.judge(self._own.summarize(pairs, self._count, *window))
        return np.where(np.isnan(own), pooled.take(services), own)


class Median(Window):
    """The median of the latest values."""

    def observe(self, calls: np.ndarray) -> None:
        self.remember(calls, calls[self._trial.target])

    def judge(self, summaries: np.ndarray) -> np.ndarray:
        return summaries["median"]


class LiteLlm(Window):
    """LiteLLM's lowest latency: the mean of the latest calls.

    A time-out counts as 1,000 s, and any other failure is left out.
    """

    def observe(self, calls: np.ndarray) -> None:
        timed_out = ~calls["ok"] & (calls["response_time"] > self._trial.recording.objective)
        kept = calls["ok"] | timed_out
        self.remember(calls[kept], np.where(timed_out, 1000, calls["response_time"])[kept])

    def judge(self, summaries: np.ndarray) -> np.ndarray:
        return -summaries["mean"] if self._trial.target == "trust" else summaries["mean"]


class Erpc(Window):
    """eRPC's score, 1 / (1 + 4 error rate + 15 p70), with its exclusions ranked last.

    Failures stay out of the percentile. Seconds are scaled as if the objective were 1 s.
    """

    def observe(self, calls: np.ndarray) -> None:
        self.remember(calls, np.where(calls["ok"], calls["response_time"], np.nan))

    def judge(self, summaries: np.ndarray) -> np.ndarray:
        if self._trial.target != "trust":
            return summaries["high"]
        calls, p70 = summaries["calls"], summaries["high"] / self._trial.recording.objective
        errors = summaries["failures"] / np.where(calls, calls, np.nan)
        # With no success there is no percentile. Zero would put a dead service first.
        score = 1 / (1 + 4 * errors + 15 * np.nan_to_num(p70, nan=20))
        return score - (((calls > 10) & (errors > 0.7)) | ((calls > 20) & (p70 > 3)) | (p70 > 10))
