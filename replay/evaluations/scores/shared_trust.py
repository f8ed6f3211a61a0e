"""Shared trust as a forecast of a service's share of good calls.

Before each slice from the ninth on, each service's `trust` is compared with the share of all its
calls in that slice, from every user, that are good. Then a random sample of the slice is observed.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from monitor import TrustMonitor
from monitor.errors import InputError
from monitor.settings import Settings
from replay.evaluations.report import Plot, Report, Table, over_runs
from replay.evaluations.scores.contest import Entry, Field
from replay.evaluations.scores.models import PRODUCT, Method, PublicModel, Trial, grid
from replay.evaluations.scores.peers import STRENGTHS, half_lives
from replay.evaluations.scores.peers.averages import SuccessRatio
from replay.evaluations.scores.recordings import Recording, column_for, judged_by
from replay.evaluations.scores.selection import WARM_UP_SLICES

SHARED, PERSONAL = Entry(PRODUCT, "", True), Entry("mean personal trust", "", True)
RATIO = "pooled-ratio"

Errors = dict[Entry, list[tuple[float, float]]]
"""For each scored slice, the mean absolute error and the mean error over its services."""


def evaluate(
    recording: Recording, settings: Settings, density: float, seeds: Sequence[int], every: int = 1
) -> Report:
    runs = [run(recording, settings, every, density=density, seed=seed) for seed in seeds]
    ratios = [entry for entry in runs[0] if entry.method == RATIO]
    best = min(ratios, key=lambda entry: sum(_figures(errors[entry])["mae"] for errors in runs))
    shown = SHARED, best, PERSONAL
    rows = over_runs([entry.row(**_figures(errors[entry])) for entry in shown] for errors in runs)
    facts = {
        "density": density,
        "objective_seconds": recording.objective,
        "seeds": list(seeds),
        "excluded": recording.excluded,
    }
    bars = {"mae": ([entry.label for entry in shown], [row["mae"] for row in rows])}
    title = "Shared trust against the next slice's good share"
    return Report(
        "trust",
        {"methods": Table(title, rows, {"mae": ".4f", "bias": ".4f"})},
        recording.facts() | facts,
        {"errors": Plot(title, "", "MAE (share of good calls)", bars)},
    )


def run(
    recording: Recording, settings: Settings, every: int, *, density: float, seed: int
) -> Errors:
    """Run one trial, with every setting of the ratio, and score every so many slices."""
    trial = Trial(recording, "trust")
    ours = PublicModel(trial, TrustMonitor(judged_by(settings)))
    # Finer than in the other evaluations, since this ratio is the one figure to beat.
    lives = (*half_lives(recording.slices), 0.5, 0.75, 1.5, 3, 6)
    tried = grid(SuccessRatio, pooled=lives, strength=(0, *STRENGTHS))
    ratios = Field([Method(RATIO, tried)]).start(trial)
    errors: Errors = defaultdict(list)
    for index in range(recording.slices):
        calls, now = recording.read(index), recording.edges[index]
        if index >= WARM_UP_SLICES and (index - WARM_UP_SLICES) % every == 0:
            shared = column_for(ours.subject.services(), "service", recording.services, "trust")
            counts = np.bincount(calls["service"], minlength=len(shared))
            # A service that was never observed has no shared trust, so no method is scored on it.
            if len(scored := np.flatnonzero((counts > 0) & np.isfinite(shared))):
                truth = (
                    np.bincount(calls["service"], recording.good(calls))[scored] / counts[scored]
                )
                forecasts = {SHARED: shared[scored], PERSONAL: _mean_personal(ours, scored, now)}
                forecasts.update(ratios.predict(np.zeros_like(scored), scored, now))
                for entry, forecast in forecasts.items():
                    errors[entry].append(
                        (np.abs(forecast - truth).mean(), (forecast - truth).mean())
                    )
        observed, _ = recording.split(index, calls, density, seed)
        ours.observe(observed)
        ratios.observe(observed)
    if not errors:
        raise InputError(
            f"scoring needs calls to an observed service after the first {WARM_UP_SLICES} slices; "
            "use dataset 2, a longer log or a higher density"
        )
    return errors


def _mean_personal(model: PublicModel, services: np.ndarray, now: float) -> np.ndarray:
    """Each service's personal trust, averaged over all users, whether they call it next or not."""
    users = np.arange(model.trial.recording.shape[0])
    trust = model.predict(users.repeat(len(services)), np.tile(services, len(users)), now)
    return trust.reshape(len(users), -1).mean(0)


def _figures(errors: list[tuple[float, float]]) -> dict[str, Any]:
    return dict(zip(("mae", "bias"), np.mean(errors, axis=0), strict=True))
