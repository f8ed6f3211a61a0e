"""The simulated fleet: how soon incidents are caught, among callers that lose their network."""

import bisect
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from monitor.settings import Settings
from replay.evaluations.alerts import peers
from replay.evaluations.alerts.spans import Calls, Spans, run_monitor
from replay.evaluations.report import Table, over_runs
from replay.simulation import Scenario, Simulation

WARM_UP = 3600.0
GRACE = 300.0
"""An alert this soon after its incident's end is too late to count, but not false."""
ALLOWED_FALSE = 2
LENGTHS = (3, 5, 8, 10, 12, 15, 20, 25, 30, 40, 60, 100)
WINDOWS = ((30, 5), (60, 5), (120, 5), (120, 10), (300, 5), (300, 10), (600, 10), (600, 15))
"""Seconds, and the fewest calls in them."""

Row = dict[str, Any]


class Truth:
    """Each service's incident, if it has one."""

    def __init__(self, simulation: Simulation) -> None:
        names = simulation.fleet.services
        self.scored_from = simulation.start + WARM_UP
        self.start, self.end = np.full((2, len(names)), np.inf)
        for episode in simulation.episodes:
            for name in episode.services or ():
                self.start[names.index(name)], self.end[names.index(name)] = (
                    episode.start,
                    episode.end,
                )

    def score(self, spans: Spans) -> Row:
        """A miss counts as the whole incident's length in the delay."""
        start, end = self.start[spans.service], self.end[spans.service]
        during = (start <= spans.started) & (spans.started <= end)
        excused = (start <= spans.started) & (spans.started <= end + GRACE)
        first = self.end.copy()
        np.minimum.at(first, spans.service[during], spans.started[during])
        struck, caught = np.isfinite(self.start), len(set(spans.service[during]))
        return {
            "caught": caught,
            "mean_delay": float(np.mean(first[struck] - self.start[struck])),
            "false_alerts": int(np.sum(~excused & (spans.started >= self.scored_from))),
            "repeats": int(during.sum()) - caught,
        }


def evaluate(settings: Settings, seeds: Iterable[int], scenario: Scenario | str = "fleet") -> Table:
    """Score `TrustDrop` and the peers on each seed. The tuned peers are tuned on that very seed."""
    runs = [_run(Simulation(scenario, seed), settings) for seed in seeds]
    rows = over_runs(runs)
    for row, results in zip(rows, zip(*runs, strict=True), strict=True):
        row["most_false_alerts"] = max(result["false_alerts"] for result in results)
        row["fewest_caught"] = min(result["caught"] for result in results)
    formats = dict.fromkeys(("caught", "false_alerts", "repeats"), ".1f") | {"mean_delay": ".0f"}
    return Table("Simulated fleet (delays in seconds)", rows, formats)


def _run(simulation: Simulation, settings: Settings) -> list[Row]:
    table, fleet, truth = simulation.table(), simulation.fleet, Truth(simulation)
    calls = Calls(table, fleet.services, settings.objectives.response_time or 1.0)
    groups = np.empty(len(fleet.services), object)
    for pair in table.group_by(["service", "group"]).aggregate([]).to_pylist():
        groups[fleet.services.index(pair["service"])] = pair["group"]
    ours = run_monitor(table.to_batches(), fleet.services, ["TrustDrop"], settings)
    shares = np.linspace(0.05, 1, 39)
    rows = {
        "trustmon": truth.score(ours),
        "best k of n": _best(truth, ((peers.k_of_n(calls, n), range(1, n + 1)) for n in LENGTHS)),
        "best window": _best(truth, ((peers.window_share(calls, *w), shares) for w in WINDOWS)),
        "burn rate": truth.score(peers.burn_rate(calls, 2 * fleet.failures)),
        "Envoy": truth.score(peers.envoy(calls, groups)),
    }
    return [{"detector": name, **row} for name, row in rows.items()]


def _best(truth: Truth, rules: Iterable[tuple[peers.Rule, Sequence[float] | np.ndarray]]) -> Row:
    """The shortest delay among the rules and thresholds with few enough false alerts."""
    rows = [_most_sensitive(truth, rule, list(thresholds)) for rule, thresholds in rules]
    return min(rows, key=lambda row: (row["false_alerts"] > ALLOWED_FALSE, row["mean_delay"]))


def _most_sensitive(truth: Truth, rule: peers.Rule, thresholds: list[float]) -> Row:
    def is_quiet(threshold: float) -> bool:
        return truth.score(rule(threshold))["false_alerts"] <= ALLOWED_FALSE

    place = bisect.bisect_left(thresholds, True, hi=len(thresholds) - 1, key=is_quiet)
    return truth.score(rule(thresholds[place]))
