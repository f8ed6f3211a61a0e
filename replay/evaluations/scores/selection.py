"""Choose a service from a pool.

Before each slice from the ninth on, every user picks from each pool, among the services that it
really called in that slice (at least two). Those calls say whether the pick was good. Then the
models observe a random sample of the slice.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from monitor.errors import InputError
from monitor.inputs.calls import UNGROUPED
from replay.evaluations.report import Plot, Report, Table, over_runs
from replay.evaluations.scores.calibration import Calibration
from replay.evaluations.scores.contest import Entry, Field
from replay.evaluations.scores.models import Trial
from replay.evaluations.scores.recordings import Recording

POOL_SIZE = 10
WARM_UP_SLICES = 8
RANDOM, ORACLE = Entry("random", "", False), Entry("oracle", "", False)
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
    """One trial's bad picks, the calibration of methods that give a chance, and counts."""

    bad_picks: dict[Entry, float]
    calibrations: dict[Entry, Calibration]
    counts: Counter[str]

    def figures(self) -> dict[Entry, dict[str, float]]:
        avoidable = {entry: bad - self.bad_picks[ORACLE] for entry, bad in self.bad_picks.items()}
        yardstick = min((n for e, n in avoidable.items() if e.method == YARDSTICK), default=0)
        figures = {}
        for entry, bad in self.bad_picks.items():
            figures[entry] = {"bad_picks": bad / self.counts["picks"]}
            if yardstick:
                figures[entry]["avoidable_vs_ewma"] = avoidable[entry] / yardstick
            figures[entry] |= {"brier": np.nan, "ece": np.nan}
            if calibration := self.calibrations.get(entry):
                figures[entry] |= {"brier": calibration.brier(), "ece": calibration.error()}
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
    names = [f"{row['method']} {row['setting']}" for row in rows]
    bars = {"bad picks": (names, [row["bad_picks"].mean for row in rows])}
    curves = {e.label: calibration.curve() for e, calibration in outcomes[0].calibrations.items()}
    plots = {
        "bad-picks": Plot("Picks that went badly", "", "share of picks", bars),
        "calibration": Plot(
            "Calibration", "trust", "share of good calls", curves | {"ideal": ([0, 1], [0, 1])}
        ),
    }
    table = Table("Choosing a service", rows, {"bad_picks": ".2%", "brier": ".4f", "ece": ".4f"})
    return Report("selection", {"methods": table}, recording.facts() | facts, plots)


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
    runners = field.start(Trial(recording, "trust", f"seed {seed}"))
    outcome = Outcome(defaultdict(float), defaultdict(Calibration), Counter())
    pools = _groups(recording)
    if pools is None:
        pools = np.random.default_rng(seed).permutation(recording.shape[1]) // POOL_SIZE
    for index in range(recording.slices):
        calls = recording.read(index)
        if index >= WARM_UP_SLICES and (index - WARM_UP_SLICES) % every == 0:
            choices = Choices(recording, calls, pools)
            outcome.counts.update(picks=len(choices), scored_calls=len(calls))
            outcome.bad_picks[RANDOM] += choices.bad_picks(np.zeros(len(choices.calls)))
            outcome.bad_picks[ORACLE] += choices.bad_picks(choices.good / choices.calls)
            asked = choices.users, choices.services, recording.edges[index]
            for entry, scores in runners.predict(*asked):
                outcome.bad_picks[entry] += choices.bad_picks(scores)
                if entry.gives_chance:
                    if ((scores < 0) | (scores > 1)).any():
                        raise InputError(f"{entry.method} gave a trust outside 0 to 1")
                    outcome.calibrations[entry].add(scores, choices.good, choices.calls)
        observed, _ = recording.split(index, calls, density, seed)
        runners.observe(observed)
        outcome.counts["observed_calls"] += len(observed)
    if not outcome.counts["picks"]:
        raise InputError("no user called two services of one pool in a slice, so none can choose")
    return outcome


def _groups(recording: Recording) -> np.ndarray | None:
    """Number a log's groups. A service with no group is alone in its pool."""
    named = [] if recording.groups is None else recording.groups.to_pylist()
    if not set(named) - {None, UNGROUPED}:
        return None
    numbers: dict[str | int, int] = {}
    keys = (index if name in (None, UNGROUPED) else name for index, name in enumerate(named))
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys])
