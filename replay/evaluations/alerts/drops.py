"""Real drops in WS-DREAM's dataset 2, where the calls that are withheld are the truth."""

import bisect
import itertools
from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa

from monitor.errors import InputError
from monitor.settings import Settings
from replay.datasets.wsdream import SLICE_SECONDS, Dataset
from replay.evaluations.alerts import peers
from replay.evaluations.alerts.spans import Calls, Spans, run_monitor
from replay.evaluations.report import Table, over_runs

DENSITY = 0.2
BEFORE = 4
"""A slice's good share is compared with that of so many slices before it."""
DROP, STEADY = 0.4, 0.1
WARM_UP, TUNED_UNTIL = 8, 40
"""The defaults were chosen on the slices between these, so the later ones are scored apart."""
WINDOWS = list(itertools.product((600, 900), (5, 10, 15), (0, 60, 300)))
"""Seconds, the fewest calls in them, and the seconds between checks."""
THRESHOLDS = np.linspace(0.7, 0.1, 121).tolist()

Row = dict[str, Any]


class Truth:
    """How far each service's withheld good share fell in each slice."""

    def __init__(self, start: float, good: np.ndarray, calls: np.ndarray) -> None:
        self._start = start
        self._fall = np.full(good.shape, np.nan)
        with np.errstate(invalid="ignore"):
            for index in range(BEFORE, len(good)):
                before = slice(index - BEFORE, index)
                usual = good[before].sum(0) / calls[before].sum(0)
                self._fall[index] = usual - good[index] / calls[index]

    def score(self, spans: Spans, period: range) -> Row:
        """`caught` is the drops with an alert firing in their slice.

        `caught_anew` is stricter: of the drops that follow a slice with none, those for which an
        alert began in their slice.
        """
        fall, slices, services = self._fall, len(self._fall), len(self._fall[0])
        first, last = (
            (np.minimum(times - self._start, slices * SLICE_SECONDS - 1) // SLICE_SECONDS).astype(
                int
            )
            for times in (spans.started, spans.ended)
        )
        began, stopped = np.zeros((2, slices + 1, services))
        np.add.at(began, (first, spans.service), 1)
        np.add.at(stopped, (last + 1, spans.service), 1)
        firing = np.cumsum(began - stopped, 0) > 0
        now, before = np.array(period), np.array(period) - 1
        drops = fall[now] >= DROP
        fresh = drops & ~(fall[before] >= DROP)
        steady = (fall[now] < STEADY) & (fall[before] < STEADY)
        return {
            "drops": int(drops.sum()),
            "caught": firing[now][drops].sum() / max(drops.sum(), 1),
            "caught_anew": (began[now][fresh] > 0).sum() / max(fresh.sum(), 1),
            "false_alerts": int(began[now][steady].sum()),
            "alerts": int(began[now].sum()),
        }


def evaluate(dataset: Dataset, settings: Settings, seeds: Iterable[int]) -> Table:
    """Score `TrustDrop`, and the window rule with the fewest false alerts at the same recall."""
    if dataset.slices <= WARM_UP:
        raise InputError(f"drops need over {WARM_UP} slices: use WS-DREAM's dataset 2")
    formats = {"caught": ".1%", "caught_anew": ".1%"}
    formats |= dict.fromkeys(("drops", "false_alerts", "alerts"), ".0f")
    rows = over_runs(_run(dataset, settings, seed) for seed in seeds)
    return Table("Real drops in WS-DREAM", rows, formats)


def _run(dataset: Dataset, settings: Settings, seed: int) -> list[Row]:
    names, objective = dataset.services["name"].to_pylist(), settings.objectives.response_time or 1
    batches, (good, withheld) = [], np.zeros((2, dataset.slices, len(names)))
    for index, seconds in enumerate(dataset.response_time):
        observed, cells = dataset.split(index, DENSITY, seed, usable=seconds > 0)
        batches.append(dataset.calls(index, observed))
        withheld[index] = np.bincount(cells % len(names), minlength=len(names))
        good[index] = np.bincount(cells % len(names), seconds.take(cells) <= objective, len(names))
    truth = Truth(dataset.start, good, withheld)
    ours = run_monitor(batches, names, ["TrustDrop"], settings)
    periods = [range(WARM_UP, min(TUNED_UNTIL, dataset.slices)), range(TUNED_UNTIL, dataset.slices)]
    targets = {period: truth.score(ours, period) for period in periods if period}

    calls = Calls(pa.Table.from_batches(batches), names, objective)
    matched: dict[range, list[Row]] = {period: [] for period in targets}
    for window in WINDOWS:
        rule = peers.window_fall(calls, *window)
        for period, target in targets.items():
            matched[period].append(_match(truth, rule, period, target["caught"]))
    rows = []
    for period, target in targets.items():
        best = min(
            matched[period], key=lambda row: (row["caught"] < target["caught"], row["false_alerts"])
        )
        slices = f"{period.start + 1}-{period.stop}"
        rows.append({"slices": slices, "detector": "trustmon", **target})
        rows.append({"slices": slices, "detector": "best window", **best})
    return rows


def _match(truth: Truth, rule: peers.Rule, period: range, recall: float) -> Row:
    """The rule's score at the highest threshold that catches as much."""

    def catches(threshold: float) -> bool:
        return truth.score(rule(threshold), period)["caught"] >= recall

    place = bisect.bisect_left(THRESHOLDS, True, hi=len(THRESHOLDS) - 1, key=catches)
    return truth.score(rule(THRESHOLDS[place]), period)
