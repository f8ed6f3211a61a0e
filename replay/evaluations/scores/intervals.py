"""How often the 90% interval holds the true chance of a good call, in simulated fleets."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from scipy.stats import beta

from monitor import TrustMonitor
from monitor.settings import Settings
from replay.evaluations.report import Plot, Report, Table, over_runs
from replay.evaluations.scores.models import PRODUCT
from replay.evaluations.scores.recordings import column_for, judged_by, objective_of, positions
from replay.simulation import Scenario, Simulation

CHECKS = 20
WINDOW = 900.0
"""The peer is Jeffreys' interval over this many of the latest seconds."""


def _scenario(
    rate: float, duration: float, incidents: Sequence[Any] = (), **fleet: Any
) -> Scenario:
    plan = {"services": 100, "rate": (rate / 2, rate * 2), "failures": (0.005, 0.5)} | fleet
    return Scenario.model_validate({"duration": duration, "fleet": plan, "incidents": incidents})


_ERRORS = {"kind": "outage", "services": 50, "share": 0.3, "start": ("10%", "70%")}
CASES = {
    "a call an hour": _scenario(1 / 3600, 4 * 86_400),
    "a call a minute": _scenario(1 / 60, 6 * 3600),
    "a call a second": _scenario(1, 3600),
    "100 calls a second": _scenario(100, 120, services=40),
    "one caller": _scenario(0.1, 4 * 3600, users=1),
    "callers who differ": _scenario(0.1, 4 * 3600, response_time=(0.4, 1.2)),
    "very reliable": _scenario(1, 3600, failures=(0.0001, 0.005)),
    "changing": _scenario(0.3, 4 * 3600, [_ERRORS]),
}


def evaluate(settings: Settings, seeds: Sequence[int], cases: Sequence[str]) -> Report:
    rows = over_runs(
        [
            {"case": case} | row
            for case in cases
            for row in run(Simulation(CASES[case], seed), settings)
        ]
        for seed in seeds
    )
    bars = {
        method: (list(cases), [row["coverage"] for row in rows if row["method"] == method])
        for method in dict.fromkeys(row["method"] for row in rows)
    }
    formats = dict.fromkeys(("coverage", "too_high", "too_low", "answered"), ".1%")
    return Report(
        "intervals",
        {"methods": Table("The 90% interval and the true chance", rows, formats)},
        {"seeds": list(seeds), "checks_of_each_service": CHECKS},
        {
            "coverage": Plot(
                "Coverage of the 90% interval",
                "",
                "share of checks that hold the true chance",
                bars,
            )
        },
    )


def run(simulation: Simulation, settings: Settings) -> list[dict[str, Any]]:
    """Check every service that has been called, at even steps through a simulation."""
    monitor = TrustMonitor(judged_by(settings))
    calls, names = simulation.table(), simulation.fleet.services
    objective = objective_of(settings)
    times, service = calls["time"].to_numpy(), positions(calls["service"], pa.array(names))
    good = calls["ok"].to_numpy() & (calls["response_time"].to_numpy() <= objective)
    truths, ours, peers, done = [], [], [], 0
    for now in np.linspace(simulation.start, simulation.end, CHECKS + 1)[1:]:
        first, end = np.searchsorted(times, [now - WINDOW, now])
        monitor.observe(calls[done:end])
        done, scores = end, monitor.services()
        truths.append(true_chance(simulation, now, objective))
        ours.append([column_for(scores, "service", names, key) for key in ("trust", "low", "high")])
        seen = np.bincount(service[first:end], minlength=len(names)).astype(float)
        hits = np.bincount(service[first:end], good[first:end], len(names))
        seen[seen == 0] = np.nan
        low, high = beta.interval(0.9, hits + 0.5, seen - hits + 0.5)
        peers.append([hits / seen, np.where(hits, low, 0), np.where(hits == seen, 1, high)])
    return [
        {"method": method} | _judge(np.array(truths), *np.swapaxes(answers, 0, 1))
        for method, answers in ((PRODUCT, ours), ("15-minute ratio", peers))
    ]


def true_chance(simulation: Simulation, now: float, objective: float) -> np.ndarray:
    """Each service's chance of a good call, where incidents only fail a share of all its calls."""
    fleet = simulation.fleet
    chance = fleet.traffic @ fleet.good_chance(objective)
    for episode in simulation.episodes:
        if episode.start < now <= episode.end:
            chance[np.isin(fleet.services, episode.services or [])] *= 1 - episode.incident.share
    return chance


def _judge(
    truth: np.ndarray, trust: np.ndarray, low: np.ndarray, high: np.ndarray
) -> dict[str, float]:
    known = ~np.isnan(trust)
    too_high, too_low = (low > truth)[known].mean(), (high < truth)[known].mean()
    return {
        "coverage": 1 - too_high - too_low,
        "too_high": too_high,
        "too_low": too_low,
        "width": (high - low)[known].mean(),
        "trust_error": np.abs(trust - truth)[known].mean(),
        "answered": known.mean(),
    }
