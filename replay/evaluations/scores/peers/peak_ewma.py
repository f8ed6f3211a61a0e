"""Linkerd's peak EWMA, with its penalty for failures.

A slower response replaces the cost at once, and a faster one is averaged in with the weight
1 - exp(-elapsed / decay). Logs of finished calls have no count of pending ones, so that is zero.
"""

import numba
import numpy as np

from monitor.engine.core.kernel import CACHED
from replay.evaluations.scores.models import Trial
from replay.evaluations.scores.peers.inputs import measured

PENALTY = 5.0
"""A failure counts as a response this many times the objective: Linkerd's 5 s, at 1 s."""


class PeakEwma:
    """`decay` is in slices. With `fades`, an idle cost sinks toward zero, as it does in Linkerd.

    A caller with no cost of its own for a service uses the cost over everyone's calls.
    """

    def __init__(self, trial: Trial, decay: float, own: bool = True, fades: bool = False) -> None:
        self._trial, self._own, self._fades = trial, own, fades
        self._decay = decay * trial.recording.slice_seconds
        users, services = trial.recording.shape
        self._costs, self._times = np.full((2, users + 1, services), np.nan)  # last row: everyone

    def observe(self, calls: np.ndarray) -> None:
        seconds = measured(self._trial, calls, PENALTY)
        _update(self._costs, self._times, calls, seconds, self._decay)

    def predict(self, users: np.ndarray, services: np.ndarray, now: float) -> np.ndarray:
        rows = np.where(self._own & ~np.isnan(self._costs[users, services]), users, -1)
        cost = self._costs[rows, services]
        if self._fades:
            cost = cost * np.exp((self._times[rows, services] - now) / self._decay)
        if np.isnan(cost).any():
            known = self._costs[-1][~np.isnan(self._costs[-1])]
            cost[np.isnan(cost)] = np.median(known) if len(known) and not self._fades else 0
        return -cost if self._trial.target == "trust" else cost


@numba.njit(cache=CACHED)
def _update(
    costs: np.ndarray, times: np.ndarray, calls: np.ndarray, seconds: np.ndarray, decay: float
) -> None:
    for index, call in enumerate(calls):
        for row in (np.int64(call.user), -1):
            key = row, call.service
            if seconds[index] <= costs[key]:
                kept = np.exp((times[key] - call.time) / decay)
                costs[key] = kept * costs[key] + (1 - kept) * seconds[index]
            else:
                costs[key] = seconds[index]
            times[key] = call.time
