"""Fit the four factorizations, choosing what the paper lost on validation data."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from monitor.methods.factorization.cells import Cells
from monitor.methods.factorization.model import Loss
from monitor.methods.factorization.regions import find_neighbours, pull_to_each, pull_to_mean
from monitor.methods.factorization.reputation import iterate_reputation

MODELS = ("PMF", "LBR1", "RMF", "LRMF")
STEPS = 60
VALIDATION_SHARE = 0.1
THETAS_KM = (10.0, 30.0, 100.0, 300.0, 1000.0, 3000.0, 10_000.0)
GAMMAS = (0.0001, 0.001, 0.01, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0, 100.0)
L2S = tuple(round(1.5**power, 2) for power in range(-3, 13))


class Choice(NamedTuple):
    """The weight of L2, and for a model with location its weight and the region's radius."""

    l2: float
    gamma: float | None = None
    theta: float | None = None


class Factorization(NamedTuple):
    """One of `MODELS`, for users at `points`."""

    model: str
    points: np.ndarray
    factors: int
    seed: int

    def predict(self, choice: Choice, train: Cells, asked: Cells) -> np.ndarray:
        users = train.shape[0]
        reputation = iterate_reputation(train) if "RMF" in self.model else np.ones(users)
        pull = None
        if choice.theta and self.model == "LRMF":
            pull = choice.gamma * pull_to_each(
                find_neighbours(self.points, choice.theta, reputation)
            )
        elif choice.theta:
            region = find_neighbours(self.points, choice.theta, reputation, most=users)
            pull = choice.gamma * pull_to_mean(region)
        fitted = Loss(train, choice.l2, reputation, pull).minimize(self.factors, STEPS, self.seed)
        return np.maximum(fitted.predict(asked.user, asked.service), 0)

    def tune(self, train: Cells) -> Choice:
        """Search for the least MAE on a held-out part of the training cells.

        For every model alike, it leaves out discredited users' cells: their errors are so large
        that the search would otherwise choose whatever fits the lies.
        """
        held = np.random.default_rng(self.seed).random(len(train.value)) < VALIDATION_SHARE
        fit, check = train.take(~held), train.take(held)
        reputation = iterate_reputation(train)
        check = check.take(reputation[check.user] >= reputation.max() / 2)
        ladders: list[tuple[float, ...]] = [L2S]
        start = [L2S.index(11.39)]
        if self.model in ("LBR1", "LRMF") and not np.isnan(self.points).all():
            ladders += [GAMMAS, THETAS_KM]
            start += [GAMMAS.index(1), THETAS_KM.index(1000)]

        def choice(rungs: tuple[int, ...]) -> Choice:
            return Choice(*(ladder[rung] for ladder, rung in zip(ladders, rungs, strict=True)))

        def error(rungs: tuple[int, ...]) -> float:
            return np.abs(self.predict(choice(rungs), fit, check) - check.value).sum()

        return choice(_descend(cache(error), tuple(start), [len(ladder) for ladder in ladders]))


def _descend(
    error: Callable[[tuple[int, ...]], float], at: tuple[int, ...], lengths: list[int]
) -> tuple[int, ...]:
    """Step to the first better neighbour on a grid, until there is none."""
    for axis, length in enumerate(lengths):
        for rung in (at[axis] - 1, at[axis] + 1):
            neighbour = (*at[:axis], rung, *at[axis + 1 :])
            if 0 <= rung < length and error(neighbour) < error(at):
                return _descend(error, neighbour, lengths)
    return at
