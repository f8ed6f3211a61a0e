"""River's `BiasedMF`: ten factors, learned one call at a time."""

from typing import Any

import numpy as np
from river import optim, reco

from replay.evaluations.scores.models import Trial

FACTORS = 10


class BiasedMf:
    """Learns trust as log-odds, and times and throughputs as logarithms under a robust loss."""

    def __init__(self, trial: Trial, rate: float, latent_rate: float) -> None:
        self._trial = trial
        self.model = reco.BiasedMF(
            n_factors=FACTORS,
            bias_optimizer=optim.SGD(rate),
            latent_optimizer=optim.SGD(latent_rate),
            loss=optim.losses.Log() if trial.target == "trust" else optim.losses.Huber(0.5),
            seed=0,
        )

    def observe(self, calls: np.ndarray) -> None:
        if self._trial.target == "trust":
            values = self._trial.recording.good(calls)
        else:
            values = np.log(np.maximum(calls[self._trial.target], 1e-6))
        columns = calls["user"].tolist(), calls["service"].tolist(), values.tolist()
        for user, service, value in zip(*columns, strict=True):
            self.model.learn_one(user, service, value)

    def predict(self, users: np.ndarray, services: np.ndarray, now: float) -> np.ndarray:
        """What `predict_one` gives, for all pairs at once."""
        model, (user_count, service_count) = self.model, self._trial.recording.shape
        matrix = _rows(model.u_latents, user_count, FACTORS)
        matrix = matrix @ _rows(model.i_latents, service_count, FACTORS).T
        matrix += _rows(model.u_biases, user_count, 1) + _rows(model.i_biases, service_count, 1).T
        # A rate that is too high diverges, and then merely loses the tuning.
        score = np.nan_to_num(model.global_mean.get() + matrix[users, services]).clip(-30, 30)
        return 1 / (1 + np.exp(-score)) if self._trial.target == "trust" else np.exp(score)


def _rows(weights: Any, count: int, width: int) -> np.ndarray:
    rows = np.zeros((count, width))
    rows[list(weights)] = np.reshape(list(weights.values()), (-1, width))
    return rows
