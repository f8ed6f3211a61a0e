"""Predict response times or throughputs.

For each slice in order, observe a fresh random sample of its calls, then predict the others.
Errors are averaged over the slices.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from monitor.errors import InputError
from replay.evaluations.report import Plot, Report, Spread, Table, over_runs
from replay.evaluations.scores.contest import Entry, Field
from replay.evaluations.scores.models import Target, Trial
from replay.evaluations.scores.recordings import Recording

ERRORS = ("mae", "rmse", "mre", "mae_new_pairs")
LONGEST = 19.9
"""Published results on dataset 2 leave out the values from here up, which are time-outs."""

PUBLISHED: dict[tuple[str, str], list[tuple]] = {  # method, density, MAE, RMSE, MRE
    ("dataset 2", "response_time"): [
        ("AMF (online, 30-50 passes a slice)", 0.05, 0.677),
        ("PMF", 0.1, 0.831, 2.007),
        ("WSPred (sees all slices)", 0.1, 0.695, 1.628),
        ("NTF (sees all slices)", 0.1, 0.674, 1.576),
        ("AMF (online, 30-50 passes a slice)", 0.1, 0.656, 1.836, 0.275),
        ("AMF (online, 30-50 passes a slice)", 0.2, 0.641),
    ],
    ("dataset 1", "response_time"): [
        ("UPCC", 0.05, 0.636),
        ("IPCC", 0.05, 0.634),
        ("UIPCC", 0.05, 0.625),
        ("PMF", 0.05, 0.569),
        ("LBR", 0.05, 0.550),
        ("LDCF (its best epoch)", 0.05, 0.405),
    ],
    ("dataset 1", "throughput"): [
        ("UIPCC", 0.05, 26.8),
        ("PMF", 0.05, 19.1),
        ("LBR", 0.05, 18.3),
        ("LDCF (its best epoch)", 0.05, 17.7),
    ],
}


@dataclass(frozen=True)
class Outcome:
    """One trial's errors, slice by slice, and how many calls went where."""

    errors: dict[Entry, list[dict[str, float]]]
    counts: Counter[str]

    def figures(self) -> dict[Entry, dict[str, float]]:
        return {
            entry: {key: Spread.of(found[key] for found in slices).mean for key in ERRORS}
            for entry, slices in self.errors.items()
        }


def evaluate(
    recording: Recording,
    field: Field,
    target: Target,
    densities: Sequence[float],
    seeds: Sequence[int],
    every: int = 1,
) -> Report:
    rows, curves, counts = [], {}, {}
    for density in densities:
        trial = partial(run, target=target, density=density)
        tuned = field.tuned(recording, partial(trial, seed=seeds[0]), ("mae", "mre"))
        outcomes = [trial(recording, tuned, every, seed=seed) for seed in seeds]
        merged = over_runs(
            [entry.row(**figures) for entry, figures in outcome.figures().items()]
            for outcome in outcomes
        )
        reached = density
        if recording.is_matrix:  # a partial copy may hold too few cells for the density
            cells = recording.slices * math.prod(recording.shape)
            reached = round(outcomes[0].counts["observed"] / cells, 4)
        rows += [{"density": reached} | row for row in sorted(merged, key=lambda r: r["mae"].mean)]
        counts[f"{density:g}"] = dict(outcomes[0].counts)
        curves[f"mae-{density:g}"] = _plot(outcomes[0], density)

    shown = {"density": ".1%"}
    tables = {"methods": Table(f"Error in predicted {target.replace('_', ' ')}", rows, shown)}
    quoted = [
        dict(zip(("method", "density", "mae", "rmse", "mre"), figures, strict=False))
        for figures in PUBLISHED.get((recording.source, target), [])
        if figures[1] in densities
    ]
    if quoted:
        title = "Quoted from their papers, for the whole published dataset; not run here"
        tables["published"] = Table(title, quoted, shown)
    facts = {"target": target, "seeds": list(seeds), "calls_by_density": counts}
    excluded = {"excluded": recording.excluded}
    return Report("prediction", tables, recording.facts() | facts | excluded, curves)


def run(
    recording: Recording, field: Field, every: int, *, target: Target, density: float, seed: int
) -> Outcome:
    """Run one trial, and score every so many slices."""
    runners = field.start(Trial(recording, target, f"density {density:g} seed {seed}"))
    outcome = Outcome(defaultdict(list), Counter())
    met = np.zeros(recording.shape, bool)
    for index in range(recording.slices):
        calls = recording.read(index)
        usable = calls["ok"] & (calls[target] > 0)
        outcome.counts["excluded_without_a_value_or_failed"] += len(calls) - int(usable.sum())
        if recording.source == "dataset 2" and target == "response_time":
            too_long = usable & (calls[target] >= LONGEST)
            outcome.counts["excluded_from_19.9_s"] += int(too_long.sum())
            usable &= ~too_long
        observed, withheld = recording.split(index, calls.compress(usable), density, seed)
        if recording.is_matrix and target == "throughput":
            observed["response_time"] = recording.objective / 2  # the protocol gives one matrix
        runners.observe(observed)
        met[observed["user"], observed["service"]] = True
        outcome.counts["observed"] += len(observed)
        if index % every != min(every // 2, recording.slices - 1) or not len(withheld):
            continue
        outcome.counts["predicted"] += len(withheld)
        users, services, truth = withheld["user"], withheld["service"], withheld[target].copy()
        strangers = ~met[users, services]
        for entry, values in runners.predict(users, services, recording.edges[index + 1]):
            error = np.abs(values - truth)
            outcome.errors[entry].append(
                {
                    "slice": index,
                    "mae": error.mean(),
                    "rmse": np.sqrt(error @ error / len(error)),
                    "mre": np.median(error / truth, overwrite_input=True),
                    "mae_new_pairs": error[strangers].mean() if strangers.any() else np.nan,
                }
            )
    if not outcome.counts["predicted"]:
        raise InputError(f"too few successful calls have a {target} to predict any")
    return outcome


def _plot(outcome: Outcome, density: float) -> Plot:
    lines = {
        entry.label: ([s["slice"] for s in slices], [s["mae"] for s in slices])
        for entry, slices in outcome.errors.items()
    }
    title = f"Mean absolute error at {density:.1%} density"
    if all(len(slices) == 1 for slices, _ in lines.values()):
        return Plot(title, "", "MAE", {"MAE": (list(lines), [y[0] for _, y in lines.values()])})
    return Plot(title, "slice", "MAE", lines)
