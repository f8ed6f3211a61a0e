"""What people use today, each with the settings among which it is tuned. Windows are in slices."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import product
from math import inf
from typing import Any

from replay.evaluations.scores.models import Method, Model, Target, Trial
from replay.evaluations.scores.peers.averages import Ewma, LogEwma, SuccessRatio
from replay.evaluations.scores.peers.peak_ewma import PeakEwma
from replay.evaluations.scores.peers.windows import Erpc, LiteLlm, Median

HALF_LIVES = (0.25, 1, 2, 4, 8, 16, inf)
STRENGTHS = (0.1, 0.3, 1, 3, 10)
POOLED = (1, 6, inf)
COUNTS = (1, 3, 5, 10, 30, 200)
SCOPES = (True, False)


def grid(model: Callable[..., Any], **choices: Sequence[Any]) -> dict[str, Callable[[Any], Any]]:
    """Every combination of the choices, under a label that states it."""
    settings = (dict(zip(choices, values, strict=True)) for values in product(*choices.values()))
    return {
        " ".join(f"{key}={value}" for key, value in setting.items()): partial(model, **setting)
        for setting in settings
    }


def peers(target: Target) -> list[Method]:
    """The peers that have something to say about a target."""
    ratios = {
        "pooled-ratio": grid(SuccessRatio, pooled=HALF_LIVES, strength=STRENGTHS),
        "own-ratio": grid(SuccessRatio, own=HALF_LIVES, strength=STRENGTHS),
        "shrunk-ratio": grid(SuccessRatio, own=HALF_LIVES[1:], pooled=POOLED, strength=STRENGTHS),
    }
    averages = {
        "ewma": grid(Ewma, own=(*HALF_LIVES, None), pooled=POOLED),
        "shrunk-ewma": grid(Ewma, own=(1, 4, 16, inf), pooled=(1, 4), strength=(0.3, 1, 3)),
        "log-ewma": grid(LogEwma, own=(*HALF_LIVES, None), pooled=POOLED, strength=(0, 0.3, 2)),
    }
    routers = {
        "linkerd": grid(PeakEwma, decay=(0.03, *HALF_LIVES[:-1]), own=SCOPES, fades=(False, True)),
        "erpc": grid(Erpc, slices=(1, 4, 8, 16, 32, inf), own=SCOPES),
        "litellm": grid(LiteLlm, calls=COUNTS, own=SCOPES),
    }
    rates = (0.05, 0.15, 0.3) if target == "trust" else (0.015, 0.05, 0.12, 0.35)
    river = Method("river", grid(_biased_mf, rate=rates, latent_rate=rates[1:3]))
    if target == "trust":
        scores = (Method(*entry, gives_chance=False) for entry in (averages | routers).items())
        return [*(Method(*entry) for entry in ratios.items()), *scores, river]
    averages["median"] = grid(Median, calls=COUNTS, own=SCOPES)
    estimators = averages | routers if target == "response_time" else averages
    return [*(Method(*entry) for entry in estimators.items()), river]


def _biased_mf(trial: Trial, **setting: float) -> Model:
    from replay.evaluations.scores.peers.biased_mf import BiasedMf  # River is slow to import

    return BiasedMf(trial, **setting)
