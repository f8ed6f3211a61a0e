"""The same defaults on other kinds of traffic, each beside the peer that suits it best."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from monitor import TrustMonitor
from monitor.settings import Settings
from replay.evaluations.report import Plot, Report, Table, over_runs
from replay.evaluations.scores import prediction, selection
from replay.evaluations.scores.contest import Field
from replay.evaluations.scores.models import PRODUCT, Method, public_method
from replay.evaluations.scores.recordings import from_log
from replay.simulation import Scenario, Simulation

DENSITY = 0.5


def _scenario(duration: float, rate: float, seconds: tuple[float, float], users: int) -> Scenario:
    """One group of eight services, of which two fail for a while and two turn slow."""
    fleet = {"services": 8, "groups": 1, "users": users, "failures": (0.005, 0.2)}
    timing = {"services": 2, "start": ("20%", "70%"), "duration": "20%"}
    incidents = [{"kind": "outage"}, {"kind": "brownout", "delay": 4 * seconds[1]}]
    return Scenario.model_validate(
        {
            "duration": duration,
            "fleet": fleet | {"rate": (rate / 2, rate * 2), "response_time": seconds},
            "incidents": [incident | timing for incident in incidents],
        }
    )


KINDS = {
    "lone caller": _scenario(8 * 3600, 0.05, (0.1, 0.8), users=1),
    "milliseconds": _scenario(60, 100, (0.001, 0.01), users=6),
    "language models": _scenario(8 * 3600, 0.1, (2, 40), users=6),
}


def evaluate(
    settings: Settings,
    choosers: Sequence[Method],
    predictors: Sequence[Method],
    seeds: Sequence[int],
    kinds: Sequence[str],
) -> Report:
    rows = over_runs(
        [
            {"traffic": kind} | row
            for kind in kinds
            for row in run(Simulation(KINDS[kind], seed), settings, choosers, predictors)
        ]
        for seed in seeds
    )
    bars = {
        method: (list(kinds), [row["brier"].mean for row in rows if row["method"] == method])
        for method in (PRODUCT, "best peer")
    }
    formats = {"bad_picks": ".2%", "brier": ".4f", "objective_s": ".1f"}
    return Report(
        "traffic",
        {"methods": Table("Selection and prediction on simulated logs", rows, formats)},
        {"density": DENSITY, "seeds": list(seeds), "best_peer": "for each figure, in hindsight"},
        {"brier": Plot("Brier score", "", "Brier", bars)},
    )


def run(
    simulation: Simulation,
    settings: Settings,
    choosers: Sequence[Method],
    predictors: Sequence[Method],
) -> list[dict[str, Any]]:
    """Judge every method by the objective at which the monitor arrives by itself."""
    log, seed, monitor = simulation.table(), simulation.seed, TrustMonitor(settings)
    whole = from_log(log, objective=1.0)
    for index in range(whole.slices):
        monitor.observe(whole.table(whole.split(index, whole.read(index), DENSITY, seed)[0]))
    objective = float(np.median(monitor.services()["objective"]))
    recording, ours = (
        from_log(log, objective),
        public_method(PRODUCT, partial(TrustMonitor, settings)),
    )
    common: dict[str, Any] = {"density": DENSITY, "seed": seed}
    picks = selection.run(recording, Field([ours, *choosers]), 1, **common)
    times = prediction.run(
        recording, Field([ours, *predictors]), 2, target="response_time", **common
    )
    figures = [*picks.figures().items(), *times.figures().items()]

    def row(method: str) -> dict[str, Any]:
        own = [
            found
            for entry, found in figures
            if entry != selection.ORACLE and (entry.method == PRODUCT) == (method == PRODUCT)
        ]
        return {"method": method, "objective_s": objective} | {
            key: min((f[key] for f in own if np.isfinite(f.get(key, np.nan))), default=np.nan)
            for key in ("bad_picks", "brier", "mre")
        }

    return [row(PRODUCT), row("best peer")]
