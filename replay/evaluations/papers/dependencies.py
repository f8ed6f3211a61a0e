"""The dependency network paper's experiment: log score and learning time against a Bayesian one.

A row is one user in one slice. The outputs describe its call to one service, and the inputs are
the response-time levels of its calls to others.
"""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from pgmpy.models import DiscreteBayesianNetwork
from scipy import stats

from monitor import TrustMonitor
from monitor.errors import InputError
from monitor.methods.networks.bayesian import learn_network
from monitor.methods.networks.dependency import DependencyNetwork, weighted_trust
from monitor.methods.networks.junction_tree import posterior
from monitor.methods.networks.levels import SLOWNESS_CUTS
from monitor.methods.networks.variables import UNKNOWN
from replay.datasets.wsdream import TIMEOUT, Dataset
from replay.evaluations.report import Drawing, Plot, Spread, Table

TRAINING_ROWS = (100, 200, 300, 400, 500)
INPUTS = (10, 20, 30, 40, 50)
TEST_ROWS = 100
ITERATIONS = 5000
SLICES = 8
SURE = 1 / ITERATIONS  # no model is held to a chance nearer to 0 than Gibbs can resolve
_SLOW, _NO_CALL = 2, 3
_OUTPUTS = ("response time", "availability", "price", "profit", "throughput")
_SCORES = ("log_score", "good_call_log_score")


@dataclass(frozen=True)
class Problem:
    """One service's rows, oldest first, of which the last are the test."""

    codes: np.ndarray
    """The outputs, then the inputs."""
    sizes: np.ndarray
    outputs: int
    cells: np.ndarray
    """For each row, the positions in the dataset's cube of its call and of its inputs' calls."""
    tested: int


def pose(dataset: Dataset, rng: np.random.Generator) -> Problem:
    """Draw a service and its inputs among the better-covered half."""
    cube = dataset.response_time[:SLICES]
    times = cube.reshape(-1, cube.shape[-1])
    covered = (~np.isnan(times)).sum(axis=0)
    chosen = rng.permutation(np.flatnonzero(covered >= np.median(covered)))[: 1 + max(INPUTS)]
    rows = np.flatnonzero(~np.isnan(times[:, chosen[0]]))
    if len(rows) < 20 or len(chosen) < 2:
        raise InputError("the networks need several services with 20 calls each: give more data")
    rows = rows[np.lexsort((rng.random(len(rows)), rows // cube.shape[1]))]
    rows = rows[-max(TRAINING_ROWS) - TEST_ROWS :]
    cells = rows[:, None] * times.shape[1] + chosen
    seconds = times.take(cells)
    levels = np.where(np.isnan(seconds), _NO_CALL, np.searchsorted(SLOWNESS_CUTS, seconds))
    # WS-DREAM has no prices. Derived: a user pays the share of the promised speed that it got,
    # and the provider is out by what that user's last call left unpaid.
    paid = np.where(seconds[:, 0] < TIMEOUT, 1 / np.maximum(seconds[:, 0], 1), 0)
    unpaid = 1 - pd.Series(paid).groupby(rows % cube.shape[1]).shift(fill_value=1).to_numpy()
    outputs = [
        levels[:, 0],
        seconds[:, 0] < TIMEOUT,
        np.searchsorted([1 / 3, 2 / 3], paid),
        np.searchsorted([1 / 3, 2 / 3], unpaid),
    ]
    sizes = [3, 2, 3, 3]
    if dataset.throughput is not None:
        kbps = np.nan_to_num(dataset.throughput[:SLICES].take(cells[:, 0]))
        outputs.append(np.searchsorted(np.quantile(kbps, [1 / 3, 2 / 3]), kbps))
        sizes.append(3)
    codes = np.column_stack([*outputs, levels[:, 1:]])
    all_sizes = np.array(sizes + [4] * (len(chosen) - 1))
    return Problem(codes, all_sizes, len(outputs), cells, min(TEST_ROWS, len(rows) // 3))


def evaluate(
    dataset: Dataset, services: int, seed: int
) -> tuple[dict[str, Table], dict[str, Plot | Drawing]]:
    """Vary the training rows with the most inputs, and the inputs with the most rows."""
    rng = np.random.default_rng(seed)
    problems = [pose(dataset, rng) for _ in range(services)]
    most_rows = min(len(problem.codes) - problem.tested for problem in problems)
    most_inputs = problems[0].cells.shape[1] - 1
    shapes = {(min(rows, most_rows), most_inputs) for rows in TRAINING_ROWS}
    shapes |= {(most_rows, min(inputs, most_inputs)) for inputs in INPUTS}
    DependencyNetwork(problems[0].codes, problems[0].sizes)  # loads the kernel before any timing
    runs = pd.DataFrame(
        {"rows": rows, "inputs": inputs, "draw": draw} | result
        for (rows, inputs), (draw, problem) in product(sorted(shapes), enumerate(problems))
        for result in _compare(dataset, problem, rows, inputs, seed)
    )
    means = runs.drop(columns="draw").groupby(["rows", "inputs", "method"], as_index=False).mean()
    plots: dict[str, Plot | Drawing] = dict(_draw(problems[0], seed))
    for x, y, label, held in (
        ("rows", "log_score", "log score (bits an output)", runs.inputs == most_inputs),
        ("inputs", "log_score", "log score (bits an output)", runs.rows == most_rows),
        ("rows", "learning_ms", "CPU time to learn (ms)", runs.inputs == most_inputs),
    ):
        lines = {}
        for method, line in runs[held].dropna(subset=y).groupby("method"):
            xs, samples = zip(*line.groupby(x)[y], strict=True)
            lines[str(method)] = xs, [Spread(each.mean(), _margin(each)) for each in samples]
        band = f"95% intervals over {services} services"
        plots[f"{y}-by-{x}"] = Plot("The networks, lower being better", x, label, lines, band=band)
    title = f"Bits an output, lower is better; mean of {services} services; prices are derived"
    versus = "The dependency network's bits less the Bayesian one's, with 95% intervals"
    tables = {
        "log_scores": Table(title, means.to_dict("records"), {"learning_ms": ".1f"}),
        "differences": Table(versus, list(differences(runs))),
        "gibbs_weights": Table(
            "Spread of trust over 30 seeds", _spreads(problems[:5]), {"sd": ".4f"}
        ),
        "log_scores_by_draw": Table("Each service's scores", runs.to_dict("records"), detail=True),
    }
    return tables, plots


def differences(runs: pd.DataFrame) -> Iterator[dict[str, Any]]:
    """Compare the two networks service by service, since services differ far more than they do."""
    for score, ((rows, inputs), alike) in product(_SCORES, runs.groupby(["rows", "inputs"])):
        bits = alike.pivot(index="draw", columns="method", values=score)
        gaps = bits["dependency"] - bits["bayesian"]
        low, high = gaps.mean() - _margin(gaps), gaps.mean() + _margin(gaps)
        yield {
            "score": score.replace("_", " "),
            "rows": rows,
            "inputs": inputs,
            "difference": gaps.mean(),
            "low": low,
            "high": high,
            "dependency_wins": int((gaps < 0).sum()),
            "better": "dependency" if high < 0 else "bayesian" if low > 0 else "undecided",
        }


def _margin(sample: pd.Series) -> float:
    """Half of Student's 95% interval for the mean."""
    return stats.t.ppf(0.975, len(sample) - 1) * sample.sem()


def _bayesian(train: np.ndarray, sizes: np.ndarray, seed: int) -> DiscreteBayesianNetwork:
    return learn_network(train, sizes, np.random.default_rng(seed).permutation(len(sizes)).tolist())


def _draw(problem: Problem, seed: int) -> Iterator[tuple[str, Drawing]]:
    """Each network's links to and from the outputs. Those among the inputs would hide them."""
    train, outputs = problem.codes[: -problem.tested], _OUTPUTS[: problem.outputs]
    names = [*outputs, *(f"input {n + 1}" for n in range(len(problem.sizes) - len(outputs)))]
    for kind, links in (
        ("dependency", DependencyNetwork(train, problem.sizes).edges),
        ("Bayesian", _bayesian(train, problem.sizes, seed).edges),
    ):
        kept = [link for link in links if min(link) < len(outputs)]
        nodes = [
            names[n] for n in sorted({*range(len(outputs)), *(n for link in kept for n in link)})
        ]
        edges = [(names[parent], names[child]) for parent, child in kept]
        title = f"The {kind} network around one service's outputs, from {len(train)} rows"
        yield f"{kind.lower()}-network", Drawing(title, nodes, edges, outputs)


def _compare(
    dataset: Dataset, problem: Problem, rows: int, inputs: int, seed: int
) -> Iterator[dict[str, Any]]:
    width, outputs = problem.outputs + inputs, range(problem.outputs)
    codes, sizes = problem.codes[-rows - problem.tested :, :width], problem.sizes[:width]
    train, test = codes[:rows], codes[rows:]
    evidence = np.where(np.arange(width) < problem.outputs, UNKNOWN, test)
    slow = test[:, 0] == _SLOW

    def scores(method: str, chances: list[np.ndarray], seconds: float = np.nan) -> dict[str, Any]:
        bits = [_bits(chance[np.arange(len(test)), test[:, i]]) for i, chance in enumerate(chances)]
        good = _bits(np.where(slow, chances[0][:, _SLOW], 1 - chances[0][:, _SLOW]))
        return {
            "method": method,
            "log_score": np.mean(bits),
            "good_call_log_score": good,
            "learning_ms": 1000 * seconds,
        }

    began = time.process_time()
    network = DependencyNetwork(train, sizes)
    seconds = time.process_time() - began
    draws = [network.sample(row, ITERATIONS, seed)[..., : problem.outputs] for row in evidence]
    chances = [np.array([_shares(d[..., i].ravel(), sizes[i]) for d in draws]) for i in outputs]
    yield scores("dependency", chances, seconds)

    began = time.process_time()
    model = _bayesian(train, sizes, seed)
    seconds = time.process_time() - began
    yield scores("bayesian", [posterior(model, i, evidence) for i in outputs], seconds)

    yield scores(
        "frequencies", [np.tile(_shares(train[:, i], sizes[i]), (len(test), 1)) for i in outputs]
    )
    trust = _live_trust(dataset, problem.cells[-len(codes) :, : 1 + inputs], rows)
    yield {"method": "trustmon", "good_call_log_score": _bits(np.where(slow, 1 - trust, trust))}


def _shares(states: np.ndarray, size: int) -> np.ndarray:
    return (np.bincount(states, minlength=size) + 0.5) / (len(states) + size / 2)


def _bits(chances: np.ndarray) -> float:
    return float(-np.log2(np.maximum(chances, SURE)).mean())


def _live_trust(dataset: Dataset, cells: np.ndarray, trained: int) -> np.ndarray:
    """The engine sees the same calls, by slice, and forecasts the hidden ones."""
    shown = np.concatenate([cells[:trained].ravel(), cells[trained:, 1:].ravel()])
    shown = shown[~np.isnan(dataset.response_time.take(shown))]
    slices, shown = np.divmod(
        np.random.default_rng(0).permutation(shown), dataset.response_time[0].size
    )
    monitor = TrustMonitor()
    for index in np.unique(slices):
        monitor.observe(dataset.calls(index, shown[slices == index]))
    asked = dataset.names(cells[trained:, 0] % dataset.response_time[0].size)
    return monitor.predict(*asked)["trust"].to_numpy()


def _spreads(problems: list[Problem]) -> list[dict[str, Any]]:
    """How much each way of sampling moves a trust that weighs speed and availability alike."""
    worth = {0: np.array([1, 0.5, 0]), 1: np.array([0, 1.0])}, {0: 1.0, 1: 1.0}
    trusts: dict[str, list[float]] = {}
    for problem, seed in product(problems, range(30)):
        codes, open_ = problem.codes[:, : problem.outputs], np.full(problem.outputs, UNKNOWN)
        network = DependencyNetwork(codes, problem.sizes[: problem.outputs])
        chain = network.run_chains(codes[:1], open_, ITERATIONS, np.random.default_rng(seed))
        for name, trust in {
            "one chain, weights k / (N - k)": weighted_trust(chain, *worth, late=True),
            "one chain, equal weights": weighted_trust(chain, *worth),
            "a chain from each row, equal weights": weighted_trust(
                network.sample(seed=seed), *worth
            ),
        }.items():
            trusts.setdefault(name, []).append(trust)
    return [
        {"sampling": name, "sd": np.reshape(values, (len(problems), -1)).std(axis=1).mean()}
        for name, values in trusts.items()
    ]
