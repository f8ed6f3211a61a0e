"""Forecasts for a user or a service that has only just appeared.

A fifth of the users, or of the services, are held back while the models learn from the rest. Each
newcomer's calls are then revealed a few at a time, and its other calls are forecast.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from math import inf
from typing import Any

import numpy as np

from monitor import TrustMonitor
from monitor.errors import InputError
from monitor.settings import Settings
from replay.evaluations.report import Plot, Report, Table, over_runs, series
from replay.evaluations.scores.logs import Slicing, from_log
from replay.evaluations.scores.models import PRODUCT, Model, PublicModel, Trial
from replay.evaluations.scores.peers.als import RobustAls
from replay.evaluations.scores.peers.averages import SuccessRatio
from replay.evaluations.scores.peers.windows import Median
from replay.evaluations.scores.recordings import Recording, judged_by, objective_of
from replay.simulation import Scenario, Simulation

REVEALED = (0, 1, 5, 20)
REGIONS = {"eu": (50.1, 8.7), "us": (39.0, -77.5), "asia": (1.3, 103.8), "latam": (-23.5, -46.6)}
FLEET = {"services": 60, "users": 60, "groups": 1, "rate": (0.2, 0.4), "regions": REGIONS}
SCENARIO = Scenario.model_validate({"fleet": FLEET | {"response_time": (0.3, 1.5)}})
SLICING = Slicing(calls_a_pair=inf)
"""All of the history is learned at once, so long slices serve as well as short ones."""
MAX_CALLS = 500_000
"""Slices are read until they hold this many calls."""


def simulated(settings: Settings, seed: int) -> Recording:
    """A fleet whose response times depend on the caller's region."""
    return from_log(Simulation(SCENARIO, seed).table(), objective_of(settings), slicing=SLICING)


def evaluate(recordings: Mapping[int, Recording], settings: Settings) -> Report:
    """Run once for each seed, on its recording."""
    runs = []
    for seed, recording in recordings.items():
        runs.append(
            [r for side in ("user", "service") for r in run(recording, settings, side, seed)]
        )
    rows = over_runs(runs)
    for row in rows:
        row["calls"] = int(row["calls"])
    plots = {
        f"{key}-{side}": Plot(
            f"Forecasts for a new {side}",
            "calls seen",
            label,
            {
                method: series(rows, "calls", key, new=side, method=method)
                for method in dict.fromkeys(row["method"] for row in rows if row["new"] == side)
            },
        )
        for key, label in (("brier", "Brier score"), ("mae", "MAE (s)"))
        for side in ("user", "service")
    }
    return Report(
        "cold-start",
        {"methods": Table("Forecasts for newcomers, after so many calls", rows, {"brier": ".4f"})},
        recording.facts() | {"seeds": list(recordings), "excluded": recording.excluded},
        plots,
    )


def run(recording: Recording, settings: Settings, side: str, seed: int) -> Iterator[dict[str, Any]]:
    """Hold back users or services, and score each method at each number of calls revealed."""
    random = np.random.default_rng([seed, 11])
    count = recording.shape[side == "service"]
    is_new = random.permutation(count) < count // 5
    history, newcomers = _deal(recording, side, is_new, seed)
    newcomers = random.permutation(newcomers)
    newcomers = newcomers[np.argsort(newcomers[side], kind="stable")]
    turn = np.arange(len(newcomers)) - np.searchsorted(newcomers[side], newcomers[side])
    unseen = newcomers[turn >= REVEALED[-1]]
    if not len(history) or not unseen["ok"].any():
        raise InputError(f"a cold start needs five {side}s or more, with over 20 calls each")
    newcomers["time"] = history["time"][-1]

    models = _models(recording, settings, side)
    asked, timed = (unseen["user"], unseen["service"], history["time"][-1]), unseen["ok"]
    steps = zip((0, *REVEALED), REVEALED, strict=False)
    for learner in (model for learners, _, _ in models.values() for model in learners):
        learner.observe(history)
    for known, revealed in steps:
        fresh = random.permutation(newcomers[(known <= turn) & (turn < revealed)])
        for method, (learners, chances, seconds) in models.items():
            for learner in learners:
                learner.observe(fresh)
            trust, truth = chances.predict(*asked), unseen["response_time"][timed]
            error = np.abs(seconds.predict(*asked)[timed] - truth)
            yield {
                "new": side,
                "calls": str(revealed),
                "method": method,
                "brier": np.mean((trust - recording.good(unseen)) ** 2),
                "bias": np.mean(trust - recording.good(unseen)),
                "mae": error.mean(),
                "mre": np.median(error / truth),
            }


def _deal(
    recording: Recording, side: str, is_new: np.ndarray, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Give the calls that the models learn first, and the newcomers' calls."""
    history, newcomers, total = [], [], 0
    for index in range(recording.slices):
        calls = recording.read(index)
        calls = calls[~calls["ok"] | (calls["response_time"] > 0)]
        new = is_new[calls[side]]
        density = 0.1 if recording.is_matrix else 0.9
        history.append(recording.split(index, calls[~new], density, seed)[0])
        newcomers.append(calls[new])
        if (total := total + len(calls)) >= MAX_CALLS:
            break
    return np.concatenate(history), np.concatenate(newcomers)


def _models(
    recording: Recording, settings: Settings, side: str
) -> dict[str, tuple[list[Model], Model, Model]]:
    """For each method: what learns, what forecasts trust, and what forecasts response time."""
    views = {PRODUCT: recording}
    if recording.places and side == "user":
        views[f"{PRODUCT} without places"] = replace(recording, places={})
    if recording.traits.get(side):
        views[f"{PRODUCT} without context"] = replace(recording, traits={}, context={})
    models: dict[str, tuple[list[Model], Model, Model]] = {}
    for name, view in views.items():
        monitor = TrustMonitor(judged_by(settings))
        chances = PublicModel(Trial(view, "trust"), monitor)
        models[name] = [chances], chances, PublicModel(Trial(view, "response_time"), monitor)
    ratio = SuccessRatio(Trial(recording, "trust"), pooled=inf, strength=1)
    median = Median(Trial(recording, "response_time"), own=False)
    models["pooled ratio and median"] = [ratio, median], ratio, median
    als = RobustAls(Trial(recording, "trust")), RobustAls(Trial(recording, "response_time"))
    return models | {"als (batch, untuned)": ([*als], *als)}
