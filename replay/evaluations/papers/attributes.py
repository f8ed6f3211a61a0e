"""The Bayesian network paper's experiment: estimate trust, or any attribute, from the rest."""

from collections.abc import Iterator, Mapping
from itertools import product
from typing import Any, get_args

import numpy as np
import pandas as pd

from monitor import TrustMonitor
from monitor.errors import InputError
from monitor.methods.networks.bayesian import AttributeNetwork, Discretization
from replay.datasets.wsdream import TIMEOUT, Dataset
from replay.evaluations.report import Drawing, Table

BINS = (10, 20)
FOLDS = 10
HELD_OUT = 0.3
FEWEST_ROWS = 2 * FOLDS
SLICES = 4
_FORMATS = dict.fromkeys(("mse", "rmse", "mae", "mae_of_the_median"), ".4g")


def describe_services(dataset: Dataset, seed: int) -> tuple[pd.DataFrame, dict[str, np.ndarray]]:
    """A row for each service, and other estimates of its trust from the same calls.

    The attributes come from a random half of the first slices' calls. Trust is the share of the
    other half that is good, so no attribute contains it.
    """
    monitor, seen, unseen = TrustMonitor(), [], []
    for index in range(min(SLICES, dataset.slices)):
        cells = np.concatenate(dataset.split(index, seed=seed))
        calls = dataset.calls(index, cells[::2])
        monitor.observe(calls)
        seen.append(calls.to_pandas())
        unseen.append(dataset.calls(index, cells[1::2]).to_pandas())
    calls, rest = pd.concat(seen), pd.concat(unseen)
    times = calls.response_time.clip(upper=TIMEOUT).groupby(calls.service)
    columns = {
        "median_response_time": times.median(),
        "mean_response_time": times.mean(),
        "p90_response_time": times.quantile(0.9),
        "availability": calls.ok.groupby(calls.service).mean(),
    }
    if "throughput" in calls:
        columns["median_throughput"] = calls.throughput.groupby(calls.service).median()
    columns["trust"] = (rest.response_time <= 1).groupby(rest.service).mean()
    table = pd.DataFrame(columns).dropna(subset=["trust", "availability"])
    live = monitor.services().select(["service", "trust"]).to_pandas().set_index("service").trust
    plain = (calls.response_time <= 1).groupby(calls.service).mean()
    return table, {
        "good share of the seen half": plain[table.index].to_numpy(),
        "trustmon": live[table.index.astype(str)].to_numpy(),
    }


def errors(estimated: np.ndarray, actual: np.ndarray) -> dict[str, float]:
    squared = float(np.square(estimated - actual).mean())
    return {"mse": squared, "rmse": squared**0.5, "mae": float(np.abs(estimated - actual).mean())}


def evaluate(
    table: pd.DataFrame, trust: str, seed: int, others: Mapping[str, np.ndarray] | None = None
) -> tuple[dict[str, Table], dict[str, Drawing]]:
    """Run the four scenarios with both discretizations, then hide each other number in turn."""
    if len(table) < FEWEST_ROWS:
        raise InputError(f"{len(table)} rows have a trust value, and this needs {FEWEST_ROWS}")
    actual = table[trust].to_numpy(float)
    position = np.random.default_rng(seed).permutation(len(table))
    tests = {
        "holdout": [position < HELD_OUT * len(table)],
        "10-fold": [position % FOLDS == fold for fold in range(FOLDS)],
    }
    rows = []
    for validation, masks in tests.items():
        tested = np.concatenate([np.flatnonzero(mask) for mask in masks])
        for discretization, bins in product(get_args(Discretization), BINS):
            estimates = [
                AttributeNetwork(table[~mask], trust, bins, discretization, seed).estimate(
                    table[mask], trust
                )
                for mask in masks
            ]
            named = {
                "method": "bayesian",
                "validation": validation,
                "discretization": discretization,
            }
            rows.append(named | {"bins": bins} | errors(np.concatenate(estimates), actual[tested]))
        peers = {"mean trust": np.concatenate([np.full(m.sum(), actual[~m].mean()) for m in masks])}
        peers |= {method: estimated[tested] for method, estimated in (others or {}).items()}
        for method, estimated in peers.items():
            rows.append(
                {"method": method, "validation": validation} | errors(estimated, actual[tested])
            )
    (held,) = tests["holdout"]
    network = AttributeNetwork(table[~held], trust, max(BINS), seed=seed)
    missing = list(_hide_each(network, table[~held], table[held], trust))
    names = [variable.name for variable in network.variables]
    edges = [(names[parent], names[child]) for parent, child in network.model.edges]
    title = f"The Bayesian network that K2 learned (holdout, {max(BINS)} bins)"
    tables = {
        "trust_estimates": Table(
            f"Trust estimated from the other attributes, in {len(table)} rows", rows, _FORMATS
        ),
        "missing_values": Table(
            "Each attribute estimated from the rest (holdout, 20 bins)", missing, _FORMATS
        ),
    }
    return tables, {"attribute-network": Drawing(title, names, edges, [trust])}


def _hide_each(
    network: AttributeNetwork, train: pd.DataFrame, test: pd.DataFrame, trust: str
) -> Iterator[dict[str, Any]]:
    for name in train.select_dtypes("number").drop(columns=trust):
        known = test[test[name].notna()]
        if len(known) and train[name].notna().any():
            actual = known[name].to_numpy(float)
            # Trust is what such a row lacks in practice, so it is hidden too.
            estimated = network.estimate(known.drop(columns=trust), name)
            baseline = errors(train[name].median(), actual)["mae"]
            yield {"attribute": name} | errors(estimated, actual) | {"mae_of_the_median": baseline}
