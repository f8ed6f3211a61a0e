"""The two classification papers' experiments: label calls by fuzzy rules, classify, and rank."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from scipy import stats

from monitor import TrustMonitor
from monitor.engine.evidence.fuzzy import FuzzyRules
from monitor.errors import SettingsError
from monitor.methods.classifiers import online
from monitor.methods.classifiers.confusion import Confusion
from monitor.methods.classifiers.normalization import min_max
from monitor.settings import Settings
from monitor.settings.labels import LabelsSettings
from replay.datasets.wsdream import Dataset
from replay.evaluations.papers.learners import batch
from replay.evaluations.report import Plot, Report, Table, series

FOLDS = (5, 10, 15)
QUICK = 0.4
"""The first paper's first two rules trust any call in this part of the range of times."""
SETTINGS = Settings.model_validate(
    {"labels": {"preset": "takagi_sugeno"}, "objectives": {"response_time": 1, "throughput": 5}}
)
"""The second paper's labels. It ties its terms to an agreement, which WS-DREAM does not have."""
_SELECTORS = ("rep_tree", "c45_tree", "one_rule", "bagging", "logistic", "binned_bayes")
_SIX = LabelsSettings(preset="six_rules")


@dataclass(frozen=True)
class Service:
    """Some users' calls to one service."""

    name: str
    calls: pa.RecordBatch
    seconds: np.ndarray
    features: np.ndarray
    """Response time and throughput, if there is any, each from 0 to 1."""
    trusted: np.ndarray
    """By the second paper's rules."""


def measurements(dataset: Dataset) -> np.ndarray:
    """The first slice as (user, service, measure), with NaN in a cell that lacks either."""
    cubes = [cube for cube in (dataset.response_time, dataset.throughput) if cube is not None]
    values = np.stack([cube[0] for cube in cubes], axis=-1).astype(float).round(5)
    return np.where(np.isnan(values).any(axis=-1, keepdims=True), np.nan, values)


def by_six_rules(features: np.ndarray, labels: LabelsSettings = _SIX) -> np.ndarray:
    inputs = np.full((len(features), 2), np.nan)
    inputs[:, : features.shape[1]] = features
    return FuzzyRules(labels).trusted(inputs)


def choose_services(dataset: Dataset, count: int, calls: int, seed: int) -> list[Service]:
    """Draw services at random, and for each the users whose calls are its instances."""
    values, rng = measurements(dataset), np.random.default_rng(seed)
    present = ~np.isnan(values[..., 0])
    eligible = np.flatnonzero(present.sum(axis=0) >= calls)
    if len(eligible) < count:
        raise SettingsError(
            f"only {len(eligible)} services have {calls} calls with every measure, and the most"
            f" is {present.sum(axis=0).max()}: lower --calls or --services, or give denser data"
        )
    services = []
    for service in rng.choice(eligible, count, replace=False):
        users = rng.choice(np.flatnonzero(present[:, service]), calls, replace=False)
        made = dataset.calls(0, users * present.shape[1] + service)
        name = made["service"][0].as_py()
        own = values[users, service]
        services.append(Service(name, made, own[:, 0], min_max(own), _label(made)))
    return services


def evaluate(dataset: Dataset, count: int = 5, calls: int = 68, seed: int = 0) -> Report:
    """Run both papers' experiments on `count` services with `calls` instances each."""
    services = choose_services(dataset, count, calls, seed)
    ranking, selection = _rank(services, seed), _select(services, seed)
    compared = list(_compare(services, seed))
    percent = dict.fromkeys(("trusted", "unmatched", "within_1_s"), ".1%")
    tables = {
        "six_rules": Table("What the six rules trust", list(_survey(dataset)), percent),
        "ranking": Table("Confusion-matrix ranking, on the six rules' labels", ranking, percent),
        "selection": Table("Trust-based selection, by rep_tree", selection, percent),
        "confusion": Table(
            "Each service's confusion matrix, 10-fold", list(_confuse(services, seed))
        ),
        "rankings": Table(
            "Why the two rankings differ", _contrast(services, ranking, selection), percent
        ),
        "classifiers": Table("Classifiers, over all the services' calls", compared),
    }
    columns = [[row[key] for row in selection] for key in ("tp_percent", "initial", "final")]
    facts = {
        "seed": seed,
        "calls_a_service": calls,
        "objectives": SETTINGS.objectives.model_dump(exclude_defaults=True),
        "friedman": friedman(*columns),
        "friedman_with_the_ranking_reversed": friedman(
            *columns[:2], count + 1 - np.array(columns[2])
        ),
    }
    by_labels = {
        kind: series(compared, "method", "accuracy", labels=kind) for kind in ("arbitrary", "fuzzy")
    }
    shares = {
        f"{key.upper()}%": series(selection, "service", f"{key}_percent") for key in ("tp", "tn")
    }
    plots = {
        "accuracy": Plot("Before and after fuzzy labels", "", "accuracy (0 to 1)", by_labels),
        "selection": Plot("Trust-based selection", "service", "calls (%)", shares),
    }
    return Report("classifiers", tables, facts, plots)


def _label(calls: pa.RecordBatch) -> np.ndarray:
    objectives = SETTINGS.objectives
    shortfalls = np.zeros((len(calls), 2))
    shortfalls[:, 0] = calls["response_time"].to_numpy() / objectives.response_time
    if "throughput" in calls.schema.names:
        shortfalls[:, 1] = objectives.throughput / calls["throughput"].to_numpy().clip(1e-9)
    return FuzzyRules(SETTINGS.labels).trusted(shortfalls) & np.array(calls["ok"])


def _cross_validate(
    name: str, features: np.ndarray, labels: np.ndarray, folds: int, seed: int
) -> np.ndarray:
    return batch.cross_predict(name, features, labels, batch.deal_folds(labels, folds, seed))


def _survey(dataset: Dataset) -> Iterator[dict[str, Any]]:
    """Whether the share of a service's calls that the six rules trust follows its speed."""
    values = measurements(dataset)
    values = values[:, ~np.isnan(values[..., 0]).all(axis=0)]
    present = ~np.isnan(values[..., 0])
    service = np.nonzero(present)[1]
    calls = np.bincount(service)
    quick = np.bincount(service, values[present][:, 0] <= 1) / calls
    any_rule = _SIX.model_copy(
        update={"rules": [r.model_copy(update={"trust": "high"}) for r in _SIX.rules]}
    )
    scalings = {"one for all": min_max(values[present]), "one a service": min_max(values)[present]}
    spread = np.nanmax(values[..., 0], axis=0) / np.nanmedian(values[..., 0], axis=0).clip(1e-3)
    for name, features in scalings.items():
        trusted = by_six_rules(features)
        share = np.bincount(service, trusted) / calls
        with warnings.catch_warnings(action="ignore", category=stats.ConstantInputWarning):
            agreements = [stats.spearmanr(share, other).statistic for other in (quick, spread)]
        yield {
            "min_max": name,
            "trusted": trusted.mean(),
            "unmatched": 1 - by_six_rules(features, any_rule).mean(),
            "spearman_with_share_within_1_s": agreements[0],
            "spearman_with_slowest_over_median": agreements[1],
        }


def _rank(services: list[Service], seed: int) -> list[dict[str, Any]]:
    rows = []
    for name in ("adaboost", "c45_tree"):
        scored = []
        for service in services:
            labels = by_six_rules(service.features)
            runs = (_cross_validate(name, service.features, labels, folds, seed) for folds in FOLDS)
            counts = Confusion(*np.transpose([Confusion.of(labels, run) for run in runs]))
            shares, metrics = 100 * counts.true_positive_share, counts.metrics()
            scored.append(
                {"classifier": name, "service": service.name, "trusted": labels.mean()}
                | {f"ts_{folds}_fold": share for folds, share in zip(FOLDS, shares, strict=True)}
                | {"ts_percent": shares.mean()}
                | {
                    key: metrics[key].mean()
                    for key in ("kappa", "precision", "sensitivity", "f_measure")
                }
            )
        scored.sort(key=lambda row: -row["ts_percent"])
        rows += [row | {"rank": rank} for rank, row in enumerate(scored, 1)]
    return rows


def _select(services: list[Service], seed: int) -> list[dict[str, Any]]:
    monitor = TrustMonitor(SETTINGS)
    monitor.observe(pa.Table.from_batches(s.calls for s in services).sort_by("time"))
    live = {row["service"]: row for row in monitor.services().to_pylist()}
    rows = []
    for initial, service in enumerate(services, 1):
        predicted = _cross_validate("rep_tree", service.features, service.trusted, 10, seed)
        counts = Confusion.of(service.trusted, predicted)
        rows.append(
            {
                "service": service.name,
                "trusted": service.trusted.mean(),
                "tp_percent": 100 * counts.true_positive_share,
                "tn_percent": 100 * counts.true_negative_share,
                "trustmon_trust": live[service.name]["trust"],
                "trustmon_rank": live[service.name]["rank"],
                "initial": initial,
            }
        )
    rows.sort(key=lambda row: (-row["tp_percent"], row["tn_percent"]))
    return [row | {"final": final} for final, row in enumerate(rows, 1)]


def _confuse(services: list[Service], seed: int) -> Iterator[dict[str, Any]]:
    """The counts behind each paper's score, with each paper's own labels and classifier."""
    for score, name in (("TS%", "adaboost"), ("TP%", "rep_tree")):
        for service in services:
            labels = by_six_rules(service.features) if score == "TS%" else service.trusted
            counts = Confusion.of(labels, _cross_validate(name, service.features, labels, 10, seed))
            named = {"score": score, "classifier": name, "service": service.name}
            yield named | counts._asdict() | counts.metrics()


def _contrast(
    services: list[Service], ranking: list[dict[str, Any]], selection: list[dict[str, Any]]
) -> list[dict[str, Any]]:
    """TS% holds a call against its service's slowest, and TP% against the objective.

    So one very slow call raises a service's TS%: beside it, all the others look quick.
    """
    ts = {row["service"]: row["rank"] for row in ranking if row["classifier"] == "adaboost"}
    tp = {row["service"]: row["final"] for row in selection}
    return [
        {
            "service": service.name,
            "ts_rank": ts[service.name],
            "tp_rank": tp[service.name],
            "within_1_s": np.mean(service.seconds <= 1),
            "median_s": np.median(service.seconds),
            "slowest_s": service.seconds.max(),
            "six_rules_trust_up_to_s": service.seconds.min() + QUICK * np.ptp(service.seconds),
        }
        for service in sorted(services, key=lambda service: ts[service.name])
    ]


def friedman(*columns: Any) -> dict[str, float]:
    """Test whether columns with a row for each service have one distribution."""
    test = stats.friedmanchisquare(*columns)
    return {"statistic": test.statistic, "p_value": test.pvalue}


def _compare(services: list[Service], seed: int) -> Iterator[dict[str, Any]]:
    def row(method: str, sees: str, labels: str, truth: list, predicted: list) -> dict[str, Any]:
        counts = Confusion.of(np.concatenate(truth), np.concatenate(predicted))
        return {"method": method, "sees": sees, "labels": labels} | counts.metrics()

    fuzzy = [service.trusted for service in services]
    halves = [np.arange(len(labels)) < len(labels) / 2 for labels in fuzzy]
    for kind, truth in (("arbitrary", halves), ("fuzzy", fuzzy)):
        for name in _SELECTORS:
            runs = [
                _cross_validate(name, s.features, y, 10, seed)
                for s, y in zip(services, truth, strict=True)
            ]
            yield row(name, "the call; 10-fold", kind, truth, runs)
    for name in online.CLASSIFIERS:
        runs = [online.prequential(name, s.features, s.trusted) for s in services]
        yield row(f"River {name}", "the call; prequential", "fuzzy", fuzzy, runs)
    yield row(
        "trustmon", "only who calls whom; 10-fold", "fuzzy", fuzzy, [_forecast(services, seed)]
    )


def _forecast(services: list[Service], seed: int) -> np.ndarray:
    """The engine's personal trust for each call, learned from the other folds."""
    calls = pa.Table.from_batches(service.calls for service in services)
    fold_of = np.concatenate([batch.deal_folds(service.trusted, 10, seed) for service in services])
    trust = np.empty(len(calls))
    for fold in np.unique(fold_of):
        monitor, test = TrustMonitor(SETTINGS), calls.filter(fold_of == fold)
        monitor.observe(calls.filter(fold_of != fold).sort_by("time"))
        trust[fold_of == fold] = monitor.predict(test["user"], test["service"])["trust"]
    return trust >= 0.5
