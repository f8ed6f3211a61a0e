"""What peers read from calls: the value to learn, and the context of users and services."""

import numpy as np
import pyarrow as pa

from replay.evaluations.scores.models import Trial

PENALTY = 20.0
"""A failure counts as a response this many times the objective: WS-DREAM's time-out, at 1 s."""
MOST_LABELS = 4
"""Of a side's keys, those with the most labels. Their crossings grow with the square of this."""


def measured(trial: Trial, calls: np.ndarray, penalty: float = PENALTY) -> np.ndarray:
    """The target's value in each call, or NaN. For trust it is the time, and a failure is slow."""
    if trial.target != "trust":
        return np.where(calls["ok"], calls[trial.target], np.nan)
    seconds = calls["response_time"]
    return np.where(calls["ok"], seconds, np.fmax(seconds, penalty * trial.recording.objective))


def logarithms(trial: Trial, calls: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The calls that have a value, and the logarithm of each."""
    values = measured(trial, calls)
    known = np.isfinite(values)
    return calls[known], np.log(np.maximum(values[known], 1e-6))


class Side:
    """The context of the users, or of the services.

    It reaches the monitor only with a call, so a peer too knows nothing of one not yet seen.
    """

    def __init__(self, trial: Trial, side: str) -> None:
        recording, self._side = trial.recording, side
        self.size = recording.shape[side == "service"]
        self.seen = np.zeros(self.size, bool)
        traits = [*recording.traits.get(side, {}).values()]
        traits += recording.places.values() if side == "user" else []
        numbers = [t.to_numpy(False) for t in traits if pa.types.is_floating(t.type)]
        labels = [
            t.dictionary_encode().indices.fill_null(-1).to_numpy() + 1
            for t in traits
            if not pa.types.is_floating(t.type)
        ]
        labels = sorted(labels, key=np.max, reverse=True)[:MOST_LABELS]
        self._labels = np.array(labels, np.int64).reshape(-1, self.size)
        self._numbers = np.array(numbers, float).reshape(-1, self.size)

    def observe(self, calls: np.ndarray) -> None:
        self.seen[calls[self._side]] = True

    @property
    def labels(self) -> np.ndarray:
        """By key and member, from 1 up to `size`. 0 is unknown."""
        return self._labels * self.seen

    @property
    def numbers(self) -> np.ndarray:
        """By key and member. NaN is unknown."""
        return np.where(self.seen, self._numbers, np.nan)
