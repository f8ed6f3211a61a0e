"""Every method's score for each service, as a pure function of the sampled calls."""

import numpy as np
import pandas as pd
import pyarrow as pa

from monitor.methods import METHODS
from monitor.methods.classifiers.confusion import Confusion
from monitor.methods.classifiers.normalization import min_max
from monitor.methods.classifiers.online import prequential
from monitor.methods.factorization.cells import Cells, mean_by
from monitor.methods.factorization.model import Loss
from monitor.methods.factorization.regions import find_neighbours, on_globe, pull_to_each
from monitor.methods.factorization.reputation import iterate_reputation
from monitor.methods.networks.bayesian import AttributeNetwork
from monitor.methods.networks.dependency import DependencyNetwork, weighted_trust
from monitor.methods.networks.levels import context_column, preferred, qos_columns
from monitor.methods.networks.variables import sizes_of
from monitor.methods.ranking import MethodScores
from monitor.methods.sample import Sample
from monitor.settings.methods import MethodsSettings

WORST_SLOWNESS = 20.0
"""A failure counts as this many times the objective, as a time-out does in WS-DREAM."""
QUICKEST = 1e-4  # stands in for a slowness of 0, which has no logarithm
UNTIMED = 0.25  # the slowness of a success, where no good call at all was timed
WINDOW = 10  # calls in one row of the Bayesian network's table
BINS = 10
DRAWS_A_CALL, MOST_DRAWS = 20, 5000  # enough that Gibbs adds little to the sample's own noise
CONTEXT_KEYS = 4  # beside the preferred ones; learning takes time as the square of the variables
FACTORS = 10
REGION_KM = 1500.0
JUDGES = 200  # the most active users, whose predictions make a service's LRMF score

_METRICS = tuple(Confusion(*np.zeros(4)).metrics())
SERVICES = pa.schema(
    {"service": pa.string(), "samples": pa.int64()}
    | dict.fromkeys(("newest", *METHODS, "tn"), pa.float64())
)
CLASSIFIERS = pa.schema(
    {"method": pa.string(), "classifier": pa.string(), "samples": pa.int64()}
    | dict.fromkeys(_METRICS, pa.float64())
)


def score_services(samples: pa.Table, settings: MethodsSettings) -> MethodScores:
    """Run all five methods on `TrustMonitor.samples()`."""
    if not len(samples):
        return MethodScores(SERVICES.empty_table(), CLASSIFIERS.empty_table())
    sample = Sample(samples)
    times = sample.numbers("time")
    scores = {
        "service": sample.services,
        "samples": np.bincount(sample.service),
        "newest": [times[rows].max() for rows in sample.by_service],
        "dependency": _dependency_trust(sample, settings),
        "bayesian": _bayesian_trust(sample, settings),
        "lrmf": _factorized_trust(sample),
    }
    chosen = {"ts": settings.ts_classifier, "tp": settings.tp_classifier}
    features, classifiers = _features(sample), []
    predicted = {name: prequential(name, features, sample.good) for name in set(chosen.values())}
    for method, name in chosen.items():
        counts = Confusion.of(sample.good, predicted[name], sample.service)
        scores[method] = counts.true_positive_share
        if method == "tp":
            scores["tn"] = counts.true_negative_share
        overall = Confusion.of(sample.good, predicted[name]).metrics()
        classifiers.append({"method": method, "classifier": name, "samples": len(sample)} | overall)
    return MethodScores(
        pa.table([pa.array(scores[f.name], f.type, from_pandas=True) for f in SERVICES], SERVICES),
        pa.Table.from_pandas(pd.DataFrame(classifiers), CLASSIFIERS).replace_schema_metadata(),
    )


def _slowness(sample: Sample) -> np.ndarray:
    """A success that was not timed is taken to be as quick as its service's good calls."""
    good = pd.Series(np.where(sample.good, sample.slowness, np.nan))
    usual = good.groupby(sample.service).transform("median").fillna(good.median())
    slowness = np.where(np.isnan(sample.slowness), usual.fillna(UNTIMED), sample.slowness)
    return np.where(sample.ok, slowness.clip(QUICKEST, WORST_SLOWNESS), WORST_SLOWNESS)


def _features(sample: Sample) -> np.ndarray:
    """Logarithms keep a heavy tail from squeezing most calls into one corner of the range."""
    throughput = np.where(sample.ok, np.nan_to_num(sample.throughput), 0)
    features = min_max(np.column_stack([np.log(_slowness(sample)), np.log1p(throughput)]))
    return features if throughput.any() else features[:, :1]


def _dependency_trust(sample: Sample, settings: MethodsSettings) -> np.ndarray:
    """Each service's own network, sampled for the utility that the preferences give."""
    context = [
        context_column(name, values)
        for position, (name, values) in enumerate(sample.context.items())
        if position < CONTEXT_KEYS or name in settings.preferences
    ]
    variables, columns = zip(*qos_columns(sample), *context, strict=True)
    codes, sizes = np.column_stack(columns), sizes_of(variables)
    worth = preferred(list(variables), settings.preferences)
    trust = []
    for rows in sample.by_service:
        draws = min(DRAWS_A_CALL * len(rows), MOST_DRAWS)
        samples = DependencyNetwork(codes[rows], sizes).sample(draws=draws)
        trust.append(weighted_trust(samples, *worth))
    return np.array(trust)


def _bayesian_trust(sample: Sample, settings: MethodsSettings) -> np.ndarray:
    """One network over all services' windows of calls, which estimates trust from their QoS."""
    window = np.empty(len(sample), int)
    for rows in sample.by_service:
        window[rows] = np.arange(len(rows)) * max(1, len(rows) // WINDOW) // len(rows)
    calls = pd.DataFrame(
        {"slowness": _slowness(sample), "ok": sample.ok, "good": sample.good}
        | {"throughput": sample.throughput}
    )
    table = calls.groupby([sample.service, window]).agg(
        typical=("slowness", "median"),
        slowest=("slowness", "max"),
        availability=("ok", "mean"),
        throughput=("throughput", "median"),
        trust=("good", "mean"),
    )
    network = AttributeNetwork(table, "trust", BINS, settings.discretization)
    service = table.index.get_level_values(0).to_numpy()
    return mean_by(service, network.estimate(table, "trust"), len(sample.services))


def _factorized_trust(sample: Sample) -> np.ndarray:
    """1 / (1 + predicted slowness), averaged over users by reputation: 0.5 is at the objective.

    The matrix holds the logarithm of each pair's mean slowness, less the mean of those. So the
    unit of time is of no account, and a service with few calls is drawn toward the ordinary.
    """
    users, services = shape = len(sample.users), len(sample.services)
    pairs, pair = np.unique(sample.user * services + sample.service, return_inverse=True)
    values = np.log(mean_by(pair, _slowness(sample), len(pairs)))
    cells = Cells(*np.divmod(pairs, services), values - values.mean(), shape)
    reputation = iterate_reputation(cells)
    places = pd.DataFrame({name: sample.numbers(name) for name in ("latitude", "longitude")})
    points = on_globe(*places.groupby(sample.user).last().to_numpy().T)
    # A quarter of the largest singular value that noise of this size would have; and gamma in
    # the proportion to it that validation chooses on WS-DREAM.
    l2 = values.std() * (np.sqrt(len(pairs) / users) + np.sqrt(len(pairs) / services)) / 4
    pull = l2 / 10 * pull_to_each(find_neighbours(points, REGION_KM, reputation))
    factors = Loss(cells, l2, reputation, pull).minimize(FACTORS)
    judges = np.argsort(-np.bincount(sample.user), kind="stable")[:JUDGES]
    slowness = np.exp(factors.services @ factors.users[judges].T + np.float32(values.mean()))
    return np.average(1 / (1 + slowness), axis=1, weights=reputation[judges] + 1e-9)
