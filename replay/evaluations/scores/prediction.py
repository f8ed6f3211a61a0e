"""Predict response times or throughputs.

For each slice in order, observe a fresh random sample of its calls, then predict the others.
A dataset's errors are averaged over its slices, as published. A log's are over all its calls.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from monitor.errors import InputError
from replay.evaluations.report import Plot, Report, Spread, Table, over_runs
from replay.evaluations.scores import published
from replay.evaluations.scores.contest import Entry, Field, legend
from replay.evaluations.scores.courses import course, leaders, slice_rows
from replay.evaluations.scores.models import Target, Trial
from replay.evaluations.scores.protocol import Protocol
from replay.evaluations.scores.recordings import Recording

UNITS = {"response_time": "s", "throughput": "kbit/s"}
USUAL = Protocol()


class Errors:
    """One method's errors in a trial."""

    def __init__(self, pooled: bool) -> None:
        self.slices: list[dict[str, float]] = []
        self._pooled = pooled
        self._relative: list[np.ndarray] = []

    def add(self, index: int, values: np.ndarray, truth: np.ndarray, new: np.ndarray) -> None:
        """`new` marks the pairs that never met."""
        error = np.abs(values - truth)
        relative, strangers = error / truth, error[new]
        if self._pooled:
            self._relative.append(relative.astype(np.float32))
        self.slices.append(
            {
                "slice": index,
                "calls": len(error),
                "mae": error.mean(),
                "rmse": math.sqrt(error @ error / len(error)),
                "mre": np.median(relative, overwrite_input=True),
                "new_pairs": len(strangers),
                "mae_new_pairs": strangers.mean() if len(strangers) else math.nan,
            }
        )

    def figures(self) -> dict[str, float]:
        def mean(key: str, count: str = "calls", power: int = 1) -> float:
            values, weights = np.array([(row[key], row[count]) for row in self.slices]).T
            if not (known := weights > 0).any():
                return math.nan
            if not self._pooled:
                return values[known].mean()
            return np.average(values[known] ** power, weights=weights[known]) ** (1 / power)

        return {
            "mae": mean("mae"),
            "rmse": mean("rmse", power=2),
            "mre": np.median(np.concatenate(self._relative)) if self._pooled else mean("mre"),
            "mae_new_pairs": mean("mae_new_pairs", "new_pairs"),
        }


@dataclass(frozen=True)
class Outcome:
    """One trial's errors and times, and how many calls went where."""

    errors: dict[Entry, Errors]
    seconds: dict[Entry, float]
    counts: Counter[str] = field(default_factory=Counter)

    def figures(self) -> dict[Entry, dict[str, float]]:
        return {
            entry: errors.figures() | {"cpu_seconds": self.seconds[entry]}
            for entry, errors in self.errors.items()
        }


def evaluate(
    recording: Recording,
    field: Field,
    target: Target,
    densities: Sequence[float],
    seeds: Sequence[int],
    every: int = 1,
    protocol: Protocol = USUAL,
) -> Report:
    protocol.check(recording, target)
    is_outlier = protocol.find_outliers(recording, target)
    cells = (protocol.last_slice(recording) + 1) * math.prod(recording.shape)
    noun, unit = target.replace("_", " "), UNITS[target]
    source = ", ".join([recording.source, *protocol.departures()])
    rows, details, plots, counts = [], [], {}, {}
    lines: dict[str, dict[float, Spread]] = defaultdict(dict)
    for density in densities:
        trial = partial(run, target=target, density=density, protocol=protocol, drop=is_outlier)
        tuned = field.tuned(recording, partial(trial, seed=seeds[0]), ("mae", "mre"))
        outcomes = [trial(recording, tuned, every, seed=seed) for seed in seeds]
        figures = [outcome.figures() for outcome in outcomes]
        merged = over_runs([entry.row(**found) for entry, found in run.items()] for run in figures)
        counts[f"{density:g}"] = dict(outcomes[0].counts)
        # A partial copy may hold too few cells for the density.
        reached = (
            round(outcomes[0].counts["observed"] / cells, 4) if recording.is_matrix else density
        )
        rows += [{"density": reached} | row for row in sorted(merged, key=lambda r: r["mae"].mean)]
        slices = [{entry: e.slices for entry, e in outcome.errors.items()} for outcome in outcomes]
        details += [{"density": reached} | row for row in slice_rows(seeds, slices)]

        maes = {entry: Spread.of(run[entry]["mae"] for run in figures) for entry in figures[0]}
        named = legend(maes, {entry: mae.mean for entry, mae in maes.items()}.__getitem__)
        for name, entry in named.items():
            lines[name][100 * reached] = maes[entry]
        title = f"Error in predicted {noun}: {source}, at {reached * 100:.3g}% density"
        curves = {
            name: course([run[e] for run in slices], "mae", "calls")
            for name, e in leaders(named, field.entered).items()
        }
        bars = {"MAE": (list(named), [maes[entry] for entry in named.values()])}
        over_time = all(len(xs) > 1 for xs, _ in curves.values())
        shown = ("slice", curves) if over_time else ("", bars)
        plots[f"mae-{density:g}"] = Plot(title, shown[0], f"MAE ({unit})", shown[1])
    if len(densities) > 1:
        plots["mae-by-density"] = Plot(
            f"Error in predicted {noun}: {source}",
            "density (%)",
            f"MAE ({unit})",
            {name: (list(line), list(line.values())) for name, line in lines.items()},
        )

    formats = {"density": ".1%"} | _digits(rows)
    tables = {"methods": Table(f"Error in predicted {noun} ({unit}): {source}", rows, formats)}
    quoted = published.quoted(recording, target, {row["density"] for row in rows})
    if quoted and protocol == USUAL and every == 1:
        found = counts[f"{densities[0]:g}"]
        share = (found["observed"] + found["predicted"]) / cells
        title = (
            f"Quoted from their authors; not run here. This copy has values in {share:.0%} of the "
            "cells: if it is partial, the comparison is close, not exact"
        )
        tables["published"] = Table(title, quoted, formats)
    tables["by_slice"] = Table("Errors for each seed and slice", details, detail=True)
    facts = {
        "target": target,
        "seeds": list(seeds),
        "protocol": {key: value for key, value in vars(protocol).items() if value is not None},
        "calls_by_density": counts,
        "excluded": recording.excluded,
    }
    return Report("prediction", tables, recording.facts() | facts, plots)


def run(
    recording: Recording,
    field: Field,
    every: int,
    *,
    target: Target,
    density: float,
    seed: int,
    protocol: Protocol = USUAL,
    drop: Callable[[np.ndarray], np.ndarray] | None = None,
) -> Outcome:
    """Run one trial, and score every so many slices. `drop` marks the values not to score."""
    runners = field.start(Trial(recording, target, f"density {density:g} seed {seed}"))
    errors = {entry: Errors(pooled=not recording.is_matrix) for entry in runners.models}
    outcome = Outcome(errors, runners.seconds)
    met = np.zeros(recording.shape, bool)
    for index in range(protocol.last_slice(recording) + 1):
        calls = protocol.usable(recording, index, target, outcome.counts)
        observed, withheld = recording.split(index, calls, density, seed)
        if recording.is_matrix and target == "throughput":
            observed["response_time"] = recording.objective / 2  # the protocol gives one matrix
        runners.observe(observed)
        met[observed["user"], observed["service"]] = True
        outcome.counts["observed"] += len(observed)
        if not protocol.scores(recording, index, every):
            continue
        if drop:
            outliers = drop(withheld[target])
            outcome.counts["excluded_outliers"] += int(outliers.sum())
            withheld = withheld.compress(~outliers)
        if not len(withheld):
            continue
        outcome.counts["predicted"] += len(withheld)
        users, services, truth = withheld["user"], withheld["service"], withheld[target].copy()
        strangers = ~met[users, services]
        for entry, values in runners.predict(users, services, recording.edges[index + 1]):
            errors[entry].add(index, values, truth, strangers)
        runners.reveal(withheld)
    if not outcome.counts["predicted"]:
        raise InputError(f"too few successful calls have a {target} to predict any")
    if not outcome.counts["observed"]:
        raise InputError(f"a density of {density:g} leaves no call to learn from")
    return outcome


def _digits(rows: Sequence[dict[str, Any]]) -> dict[str, str]:
    """Enough decimals for three digits of the least error, which may be milliseconds."""
    least = min(row["mae"].mean for row in rows)
    decimals = int(np.clip(2 - np.floor(np.log10(least or 1)), 3, 7))
    return dict.fromkeys(("mae", "rmse", "mae_new_pairs"), f".{decimals}f")
