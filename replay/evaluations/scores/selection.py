"""Choose a service from a pool.

Before each slice from the ninth on, every user picks from each pool, among the services that it
really called in that slice (at least two). Those calls say whether the pick was good. Then the
models observe a random sample of the slice. The monitor picks what its `choose` puts first, and
the other methods the service with their highest score.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import pyarrow as pa

from monitor.errors import InputError
from monitor.inputs.calls import UNGROUPED
from replay.evaluations.report import Plot, Report, Spread, Table, over_runs
from replay.evaluations.scores.calibration import Calibration
from replay.evaluations.scores.contest import Entry, Field, legend
from replay.evaluations.scores.courses import course, leaders, slice_rows
from replay.evaluations.scores.models import Trial
from replay.evaluations.scores.recordings import Recording

POOL_SIZE = 10
WARM_UP_SLICES = 8
RANDOM, ORACLE = Entry("random", "", False, ""), Entry("oracle", "", False, "")
YARDSTICK = "ewma"


class Choices:
    """The pairs called in a slice, and the choices among them: one for each user and pool."""

    def __init__(self, recording: Recording, calls: np.ndarray, pools: np.ndarray) -> None:
        cells = np.ravel_multi_index((calls["user"], calls["service"]), recording.shape)
        counts = np.bincount(cells)
        pairs = np.flatnonzero(counts)
        self.users, self.services = np.divmod(pairs, recording.shape[1])
        self.calls, self.good = counts[pairs], np.bincount(cells, recording.good(calls))[pairs]

        choice = self.users * (pools.max() + 1) + pools[self.services]
        offered = np.flatnonzero(np.bincount(choice)[choice] >= 2)
        self._order = offered[np.argsort(choice[offered], kind="stable")]
        self._starts = np.flatnonzero(np.diff(choice[self._order], prepend=-1))
        self._sizes = np.diff(self._starts, append=len(self._order))
        self._bad = 1 - (self.good / self.calls)[self._order]

    def __len__(self) -> int:
        return len(self._starts)

    def bad_picks(self, scores: np.ndarray) -> float:
        """How many picks of the highest score go badly, on average over ways to break ties."""
        if not len(self):
            return 0.0
        scores = scores.take(self._order)
        best = scores == np.maximum.reduceat(scores, self._starts).repeat(self._sizes)
        ties = np.add.reduceat(best, self._starts, dtype=np.int32)
        return float((np.add.reduceat(self._bad * best, self._starts) / ties).sum())


@dataclass(frozen=True)
class Outcome:
    """One trial's picks by slice, the calibration of methods that give a chance, and counts."""

    seconds: dict[Entry, float]
    slices: dict[Entry, list[dict[str, float]]] = field(default_factory=lambda: defaultdict(list))
    calibrations: dict[Entry, Calibration] = field(default_factory=lambda: defaultdict(Calibration))
    counts: Counter[str] = field(default_factory=Counter)

    def add(
        self,
        entry: Entry,
        index: int,
        choices: Choices,
        order: np.ndarray,
        trust: np.ndarray | None,
    ) -> None:
        """Judge a slice's picks by `order`, the highest first, and any chances."""
        found: dict[str, float] = {
            "slice": index,
            "picks": len(choices),
            "calls": int(choices.calls.sum()),
        }
        found |= {"bad_picks": choices.bad_picks(order) / (len(choices) or np.nan), "brier": np.nan}
        if trust is not None:
            if ((trust < 0) | (trust > 1)).any():
                raise InputError(f"{entry.method} gave a trust outside 0 to 1")
            found["brier"] = self.calibrations[entry].add(trust, choices.good, choices.calls)
        self.slices[entry].append(found)

    def figures(self) -> dict[Entry, dict[str, float]]:
        bad_picks = {
            entry: np.nansum([row["bad_picks"] * row["picks"] for row in rows])
            for entry, rows in self.slices.items()
        }
        avoidable = {entry: bad - bad_picks[ORACLE] for entry, bad in bad_picks.items()}
        yardstick = min((n for e, n in avoidable.items() if e.method == YARDSTICK), default=None)
        figures = {}
        for entry, bad in bad_picks.items():
            figures[entry] = {"bad_picks": bad / self.counts["picks"]}
            if yardstick is not None:
                figures[entry]["avoidable_vs_ewma"] = avoidable[entry] / (yardstick or np.nan)
            figures[entry] |= {"brier": np.nan, "ece": np.nan}
            if calibration := self.calibrations.get(entry):
                figures[entry] |= {"brier": calibration.brier(), "ece": calibration.error()}
            figures[entry]["cpu_seconds"] = self.seconds.get(entry, np.nan)
        return figures


def evaluate(
    recording: Recording, field: Field, density: float, seeds: Sequence[int], every: int = 1
) -> Report:
    tuned = tune(recording, field, density, seeds[0], ("bad_picks", "brier"))
    outcomes = [run(recording, tuned, every, density=density, seed=seed) for seed in seeds]
    rows = over_runs([e.row(**found) for e, found in o.figures().items()] for o in outcomes)
    rows.sort(key=lambda row: row["bad_picks"].mean)
    facts = {
        "density": density,
        "objective_seconds": recording.objective,
        "pools": f"random, of {POOL_SIZE}" if _groups(recording) is None else "the log's groups",
        "seeds": list(seeds),
        "counts": dict(outcomes[0].counts),
        "excluded": recording.excluded,
    }
    formats = {"bad_picks": ".2%", "brier": ".4f", "ece": ".4f"}
    details = list(slice_rows(seeds, [outcome.slices for outcome in outcomes]))
    tables = {
        "methods": Table("Choosing a service", rows, formats),
        "by_slice": Table("Picks for each seed and slice", details, detail=True),
    }
    plots = _plots(recording, outcomes, field.entered)
    return Report("selection", tables, recording.facts() | facts, plots)


def tune(
    recording: Recording, field: Field, density: float, seed: int, errors: Sequence[str]
) -> Field:
    return field.tuned(recording, partial(run, density=density, seed=seed), errors)


def run(recording: Recording, field: Field, every: int, *, density: float, seed: int) -> Outcome:
    """Run one trial, and score every so many slices."""
    if recording.slices <= WARM_UP_SLICES:
        raise InputError(
            f"picks begin after {WARM_UP_SLICES} slices, and there are only {recording.slices}; "
            "use dataset 2 or a longer log"
        )
    pools = _groups(recording)
    if pools is None:
        pools = np.random.default_rng(seed).permutation(recording.shape[1]) // POOL_SIZE
        recording = replace(recording, groups=pa.array(f"pool-{pool}" for pool in pools))
    runners = field.start(Trial(recording, "trust", f"seed {seed}"))
    outcome = Outcome(runners.seconds)
    for index in range(recording.slices):
        calls = recording.read(index)
        if index >= WARM_UP_SLICES and (index - WARM_UP_SLICES) % every == 0:
            choices = Choices(recording, calls, pools)
            outcome.counts.update(picks=len(choices), scored_calls=len(calls))
            outcome.add(RANDOM, index, choices, np.zeros(len(choices.calls)), None)
            outcome.add(ORACLE, index, choices, choices.good / choices.calls, None)
            asked = choices.users, choices.services
            for entry, scores in runners.predict(*asked, recording.edges[index]):
                places = runners.places(entry, *asked)
                order = scores if places is None else -places
                outcome.add(entry, index, choices, order, scores if entry.gives_chance else None)
                if places is not None:
                    by_trust = replace(entry, method=f"{entry.method}, by trust alone")
                    outcome.add(by_trust, index, choices, scores, None)
            runners.reveal(calls)
        observed, _ = recording.split(index, calls, density, seed)
        runners.observe(observed)
        outcome.counts["observed_calls"] += len(observed)
    if not outcome.counts["picks"]:
        raise InputError("no user called two services of one pool in a slice, so none can choose")
    return outcome


def _plots(
    recording: Recording, outcomes: Sequence[Outcome], entered: Collection[str]
) -> dict[str, Plot]:
    figures = [outcome.figures() for outcome in outcomes]
    bad = {
        entry: Spread.of(100 * run[entry]["bad_picks"] for run in figures) for entry in figures[0]
    }
    named = legend(bad, lambda entry: bad[entry].mean)
    bars = {"bad picks": (list(named), [bad[entry] for entry in named.values()])}
    models = {name: entry for name, entry in named.items() if entry in outcomes[0].seconds}
    lines = {
        name: course([outcome.slices[entry] for outcome in outcomes], "bad_picks", "picks", 100)
        for name, entry in leaders(models, entered).items()
    }
    chances = legend(outcomes[0].calibrations, lambda entry: figures[0][entry]["brier"])
    curves = {
        name: Calibration.curve([outcome.calibrations[entry] for outcome in outcomes])
        for name, entry in chances.items()
    }
    title = f"Picks that went badly: {recording.source}"
    return {
        "bad-picks": Plot(title, "", "bad picks (%)", bars),
        "bad-picks-by-slice": Plot(title, "slice", "bad picks (%)", lines),
        "calibration": Plot(
            f"Calibration: {recording.source}",
            "stated trust",
            "share of good calls",
            curves | {"ideal": ([0, 1], [0, 1])},
        ),
    }


def _groups(recording: Recording) -> np.ndarray | None:
    """Number a log's groups. A service with no group is alone in its pool."""
    named = [] if recording.groups is None else recording.groups.to_pylist()
    if not set(named) - {None, UNGROUPED}:
        return None
    numbers: dict[str | int, int] = {}
    keys = (index if name in (None, UNGROUPED) else name for index, name in enumerate(named))
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys])
