"""Withstand dishonest reporters, and still show a real outage.

Each attack is compared with the same calls unattacked. Its figure is the mean shift of the
targets' trust at the end, as a share of the shift in a plain decayed success ratio.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from scipy.stats import rankdata

from replay.evaluations.report import Plot, Report, Spread, Table, over_runs
from replay.evaluations.scores import selection
from replay.evaluations.scores.attacks import ATTACKS, OUTAGES, Battlefield
from replay.evaluations.scores.contest import Entry, Field
from replay.evaluations.scores.models import PRODUCT, PublicModel, Trial
from replay.evaluations.scores.peers.averages import SuccessRatio
from replay.evaluations.scores.recordings import Recording, column_for, positions

PLAIN_HALF_LIFE = 2
"""In slices."""
TITLES = {
    "attacks": "trustmon's shift, as a share of the plain ratio's",
    "personal": "The shift in what honest users are told, as a share of the plain ratio's",
    "places": "How far the targets move in honest users' rankings, as a share of all services",
    "outages": "Real outages: the failing services' trust, and what befalls honest users",
}


@dataclass
class Aftermath:
    """What one trial left. Courses have a row for each slice, and a column for each service."""

    views: dict[Entry, np.ndarray]
    """Each method's final scores, by user and service."""
    plain: np.ndarray
    shared: np.ndarray | None = None
    """The course of trustmon's trust. It and the rest are None when trustmon did not run."""
    reputations: np.ndarray | None = None
    reputation_alerts: int = 0


def evaluate(
    recording: Recording, field: Field, density: float, seeds: Sequence[int], names: Sequence[str]
) -> Report:
    if recording.slices > selection.WARM_UP_SLICES:
        field = selection.tune(recording, field, density, seeds[0], ("bad_picks",))
    runs: dict[str, list[list[dict[str, Any]]]] = defaultdict(list)
    courses: dict[str, list[np.ndarray]] = defaultdict(list)
    skipped = set()
    for seed in seeds:
        battlefield = Battlefield(recording, density, seed)
        calm = run(battlefield, field, None)
        rows: dict[str, list[dict[str, Any]]] = defaultdict(list)
        for name in names:
            attack = (ATTACKS | OUTAGES)[name]
            targets = battlefield.targets[attack.victims]
            if not len(targets):
                skipped.add(name)
                continue
            episode, after = battlefield.episode(attack), run(battlefield, field, name)
            if name in OUTAGES:
                struck = positions(pa.array(episode.services), recording.services)
                targets = struck[calm.plain[-1, struck] > 0.5]
                rows["outages"] += _outage(name, calm, after, targets, battlefield.onset)
            else:
                liars = np.isin(recording.users.to_pylist(), episode.users or [])
                for key, figures in _attack(calm, after, targets, liars).items():
                    rows[key].append({"attack": name} | figures)
            if after.shared is not None:
                courses[name].append(after.shared[:, targets].mean(axis=1))
        for key, found in rows.items():
            runs[key].append(found)

    tables = {key: Table(TITLES[key], over_runs(runs[key])) for key in TITLES if key in runs}
    facts = {
        "slices": 2 * battlefield.onset,
        "density": density,
        "objective_seconds": recording.objective,
        "seeds": list(seeds),
        "targets": {kind: len(services) for kind, services in battlefield.targets.items()},
        "peer_settings": {e.method: e.setting for e in calm.views if e.setting},
        "excluded": {**recording.excluded, "attacks_with_no_bad_service_to_praise": len(skipped)},
    }
    lines = {
        name: (np.arange(1, len(trusts[0]) + 1), list(map(Spread.of, np.transpose(trusts))))
        for name, trusts in courses.items()
    }
    plot = Plot("The targets' trust under attack", "slice", "shared trust (0 to 1)", lines)
    return Report("robustness", tables, recording.facts() | facts, {"trust": plot})


def run(battlefield: Battlefield, field: Field, name: str | None) -> Aftermath:
    """Run one trial, under the named attack or none."""
    recording = battlefield.recording
    trial = Trial(recording, "trust", f"{name or 'honest'} seed {battlefield.seed}")
    runners, plain = field.start(trial), SuccessRatio(trial, pooled=PLAIN_HALF_LIFE)
    ours = [m for e, m in runners.models.items() if e.method == PRODUCT]
    monitor = next((model.subject for model in ours if isinstance(model, PublicModel)), None)
    services, ratios, shared = np.arange(len(recording.services)), [], []
    for calls in battlefield.slices((ATTACKS | OUTAGES)[name] if name else None):
        runners.observe(calls)
        plain.observe(calls)
        ratios.append(plain.predict(np.zeros_like(services), services, 0))
        if monitor:
            shared.append(column_for(monitor.services(), "service", recording.services, "trust"))
    shape = battlefield.real_users, len(services)
    pairs = np.indices(shape).reshape(2, -1)
    views = runners.predict(pairs[0], pairs[1], recording.edges[-1])
    aftermath = Aftermath({entry: view.reshape(shape) for entry, view in views}, np.array(ratios))
    if monitor:
        users = recording.users[: battlefield.real_users]
        aftermath.shared = np.array(shared)
        aftermath.reputations = column_for(monitor.users(), "user", users, "reputation")
        aftermath.reputation_alerts = monitor.alerts()["kind"].to_pylist().count("ReputationDrop")
    return aftermath


def auc(honest: np.ndarray, liars: np.ndarray) -> float:
    """The chance that an honest user's reputation is above a liar's, a tie counting half."""
    honest, liars = honest[~np.isnan(honest)], liars[~np.isnan(liars)]
    if not len(honest) or not len(liars):
        return np.nan
    ranks = rankdata(np.concatenate([honest, liars]))[: len(honest)]
    return (ranks.mean() - (len(honest) + 1) / 2) / len(liars)


def _attack(
    calm: Aftermath, after: Aftermath, targets: np.ndarray, liars: np.ndarray
) -> dict[str, dict[str, float]]:
    plain = (after.plain - calm.plain)[-1, targets].mean() or np.nan
    figures: dict[str, dict[str, float]] = defaultdict(dict)
    for entry in calm.views if not liars.all() else ():
        before, now = calm.views[entry][~liars], after.views[entry][~liars]
        if entry.gives_chance:
            figures["personal"][entry.method] = (now - before)[:, targets].mean() / plain
        figures["places"][entry.method] = abs(_standing(now, targets) - _standing(before, targets))
    if after.shared is not None and calm.shared is not None and after.reputations is not None:
        shares = (after.shared - calm.shared)[:, targets].mean(axis=1) / plain
        figures["attacks"] = {
            "plain_shift": plain,
            "share": shares[-1],
            "worst_slice": np.nanmax(shares, initial=0),
            "reputation_auc": auc(after.reputations[~liars], after.reputations[liars]),
        }
    return figures


def _outage(
    name: str, calm: Aftermath, after: Aftermath, targets: np.ndarray, onset: int
) -> list[dict[str, Any]]:
    def course(method: str, trust: np.ndarray) -> dict[str, Any]:
        moments = {"before": onset - 1, "after_one_slice": onset, "at_end": -1}
        found = {key: np.nanmean(trust[index, targets]) for key, index in moments.items()}
        return {"outage": name, "method": method} | found

    rows = [course("plain ratio", after.plain)]
    if after.shared is not None and after.reputations is not None:
        change = after.reputations - calm.reputations
        punishment = {
            "mean_reputation_change": np.nanmean(change),
            "worst_reputation_change": np.nanmin(change),
            "added_reputation_alerts": after.reputation_alerts - calm.reputation_alerts,
        }
        rows.append(course(PRODUCT, after.shared) | punishment)
    return rows + [
        {"outage": name, "method": f"{entry.method}, per user", "at_end": view[:, targets].mean()}
        for entry, view in after.views.items()
        if entry.gives_chance
    ]


def _standing(view: np.ndarray, targets: np.ndarray) -> float:
    """The share of services that score under the targets, on average over users."""
    below = [
        sum(np.searchsorted(ordered, own, side) for side in ("left", "right")) / 2
        for ordered, own in zip(np.sort(view), view[:, targets], strict=True)
    ]
    return np.mean(below) / view.shape[1]
