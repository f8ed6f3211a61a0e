"""The same defaults on other kinds of traffic, each beside the peer that suits it best."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from monitor import TrustMonitor
from monitor.settings import Settings
from replay.evaluations.report import Plot, Report, Spread, Table
from replay.evaluations.scores import prediction, selection
from replay.evaluations.scores.contest import Entry, Field
from replay.evaluations.scores.logs import Slicing, from_log
from replay.evaluations.scores.models import PRODUCT, Method, Target, product_method
from replay.evaluations.scores.recordings import Recording, judged_by
from replay.simulation import Scenario, Simulation

DENSITY = 0.5
FIGURES = ("bad_picks", "brier", "mre")
SLICING = Slicing(calls_a_pair=10)
"""Every setting of every peer runs on every seed, so slices are longer than a log's."""

Peers = Callable[[Target, int], Sequence[Method]]
"""Gives the peers for a target and a number of slices."""


def _scenario(
    duration: float, rate: float, seconds: tuple[float, float], users: int, groups: int = 1
) -> Scenario:
    """Groups of eight services. A quarter fail for a while, and a quarter turn slow."""
    fleet = {"services": 8 * groups, "groups": groups, "users": users, "failures": (0.005, 0.2)}
    timing = {"services": "25%", "start": ("20%", "70%"), "duration": "20%"}
    incidents = [
        timing | {"kind": "outage"},
        timing | {"kind": "brownout", "delay": 4 * seconds[1]},
    ]
    return Scenario.model_validate(
        {
            "duration": duration,
            "fleet": fleet | {"rate": (rate / 2, rate * 2), "response_time": seconds},
            "incidents": incidents,
        }
    )


KINDS = {
    "lone caller": _scenario(8 * 3600, 0.025, (0.1, 0.8), users=1, groups=6),
    "milliseconds": _scenario(60, 100, (0.001, 0.01), users=6),
    "language models": _scenario(8 * 3600, 0.1, (2, 40), users=6),
}


def evaluate(
    settings: Settings,
    peers: Peers,
    seeds: Sequence[int],
    kinds: Sequence[str],
) -> Report:
    rows: list[dict[str, Any]] = []
    objectives = defaultdict(list)
    for kind in kinds:
        found: dict[str, dict[Entry, list[float]]] = {key: defaultdict(list) for key in FIGURES}
        for seed in seeds:
            log = Simulation(KINDS[kind], seed).table()
            objective = settled_objective(log, settings, seed)
            objectives[kind].append(objective)
            recording = from_log(log, objective, slicing=SLICING)
            for entry, figures in run(recording, settings, peers, seed):
                for key in FIGURES & figures.keys():
                    found[key][entry].append(figures[key])
        rows += [{"traffic": kind, "figure": key} | _compare(found[key]) for key in FIGURES]
    names = [f"{row['traffic']}: {row['figure']}" for row in rows]
    bars = {key: (names, [row[key] for row in rows]) for key in (PRODUCT, "best_peer")}
    formats = dict.fromkeys(bars, ".4f")
    return Report(
        "traffic",
        {"methods": Table("Errors beside the best peer for each, in hindsight", rows, formats)},
        {"density": DENSITY, "seeds": list(seeds), "objective_seconds": objectives},
        {"errors": Plot("Errors on other kinds of traffic", "", "error (0 to 1)", bars)},
    )


def settled_objective(log: pa.Table, settings: Settings, seed: int) -> float:
    """The objective at which the monitor arrives by itself, and by which all methods are judged."""
    monitor, recording = TrustMonitor(settings), from_log(log, 1.0, slicing=SLICING)
    for index in range(recording.slices):
        observed, _ = recording.split(index, recording.read(index), DENSITY, seed)
        monitor.observe(recording.table(observed))
    return float(np.median(monitor.services()["objective"]))


def run(
    recording: Recording,
    settings: Settings,
    peers: Peers,
    seed: int,
) -> list[tuple[Entry, dict[str, float]]]:
    """Run selection and prediction, with every setting of every peer."""
    ours = product_method(judged_by(settings, recording.objective))
    choosers, predictors = (
        peers("trust", recording.slices),
        peers("response_time", recording.slices),
    )
    picks = selection.run(recording, Field([ours, *choosers]), 1, density=DENSITY, seed=seed)
    times = prediction.run(
        recording, Field([ours, *predictors]), 2, target="response_time", density=DENSITY, seed=seed
    )
    return [*picks.figures().items(), *times.figures().items()]


def _compare(values: dict[Entry, list[float]]) -> dict[str, Any]:
    spreads = {e: Spread.of(runs) for e, runs in values.items() if e != selection.ORACLE}
    ours = next(entry for entry in spreads if entry.method == PRODUCT)
    rivals = (
        e for e in spreads if not e.method.startswith(PRODUCT) and np.isfinite(spreads[e].mean)
    )
    best = min(rivals, key=lambda entry: spreads[entry].mean)
    return {PRODUCT: spreads[ours], "best_peer": spreads[best], "which": best.label}
