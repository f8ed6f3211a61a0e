"""What people use today, each with the settings among which it is tuned. Windows are in slices."""

from functools import partial
from importlib import import_module
from math import inf
from typing import Any

from replay.evaluations.scores.models import Method, Model, Target, Trial, grid
from replay.evaluations.scores.peers.als import RobustAls
from replay.evaluations.scores.peers.averages import Ewma, LogEwma, SuccessRatio
from replay.evaluations.scores.peers.inputs import PENALTY
from replay.evaluations.scores.peers.peak_ewma import PeakEwma
from replay.evaluations.scores.peers.windows import Erpc, LiteLlm, Median

STRENGTHS = (0.1, 0.3, 1, 3, 10)
COUNTS = (1, 3, 5, 10, 30, 200)
SCOPES = (True, False)
SLOW = ("river", "amf", "als", "trees")
"""These take from seconds to minutes for one pass over dataset 2."""


def half_lives(slices: int) -> tuple[float, ...]:
    return (0.25, 1, 2, 4, 8, 16, *_longer(slices), inf)


def peers(target: Target, slices: int = 64, is_log: bool = False) -> list[Method]:
    """The peers that have something to say about a target, with windows that suit the slices."""
    lives, longer = half_lives(slices), _longer(slices)
    pooled = (1, 6, *longer[:1], inf)
    ratios = {
        "pooled-ratio": grid(SuccessRatio, pooled=lives, strength=STRENGTHS),
        "own-ratio": grid(SuccessRatio, own=lives, strength=STRENGTHS),
        "shrunk-ratio": grid(SuccessRatio, own=lives[1:], pooled=pooled, strength=STRENGTHS),
    }
    # A dataset's only failures are time-outs, which have their own long time.
    failures = {"penalty": (3, PENALTY)} if is_log and target == "trust" else {}
    owns = (1, 4, 16, *longer, inf)
    averages = {
        "ewma": grid(Ewma, own=(*lives, None), pooled=pooled, **failures),
        "shrunk-ewma": grid(Ewma, own=owns, pooled=(1, 4), strength=(0.3, 1, 3), **failures),
        "log-ewma": grid(LogEwma, own=(*lives, None), pooled=pooled, strength=(0, 0.3, 2)),
    }
    routers = {
        "linkerd": grid(PeakEwma, decay=(0.03, *lives[:-1]), own=SCOPES, fades=(False, True)),
        "erpc": grid(Erpc, slices=(1, 4, 8, 16, 32, *longer, inf), own=SCOPES),
        "litellm": grid(LiteLlm, calls=COUNTS, own=SCOPES),
    }
    learners = _learners(target, slices, is_log)
    if target == "trust":
        scores = (Method(*entry, gives_chance=False) for entry in (averages | routers).items())
        return [*(Method(*entry) for entry in ratios.items()), *scores, *learners]
    averages["median"] = grid(Median, calls=COUNTS, own=SCOPES)
    estimators = averages | routers if target == "response_time" else averages
    return [*(Method(*entry) for entry in estimators.items()), *learners]


def _longer(slices: int) -> tuple[int, ...]:
    return tuple(window for window in (64, 256, 1024) if window < slices / 2)


def _learners(target: Target, slices: int, is_log: bool) -> list[Method]:
    river = partial(_imported, "biased_mf", "BiasedMf")
    amf, trees = partial(_imported, "amf", "Amf"), partial(_imported, "trees", "BoostedTrees")
    rates = (0.05, 0.15, 0.3) if target == "trust" else (0.015, 0.05, 0.12, 0.35)
    memory = {"memory": (1, 4)} if slices > 1 else {}
    als: dict[str, Any] = {"l2": (5, 15, 40), "own": (0.3, 1)}
    if slices > 1:
        als = {
            "l2": (1.5, 5, 15),
            "own": (0.1, 0.7),
            "half_life": (4, *(_longer(slices) or [16]))[:2],
        }
    als |= {} if target == "trust" else {"power": (0, 0.35)}
    return [
        Method("river", grid(river, rate=rates, latent_rate=rates[1:3])),
        Method("amf", grid(amf, rate=(0.2, 0.8), l2=(0.0001, 0.0003), **memory), False),
        Method("als", grid(RobustAls, **als), kind="batch"),
        Method("trees", grid(trees, leaves=(3, 15) if is_log else (15, 63)), kind="batch"),
    ]


def _imported(module: str, name: str, trial: Trial, **setting: Any) -> Model:
    """River, SciPy's statistics and scikit-learn are slow to import."""
    return getattr(import_module(f"{__name__}.{module}"), name)(trial, **setting)
