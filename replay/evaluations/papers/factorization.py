"""LRMF's experiments: predict the withheld cells of a QoS matrix, among unreliable users."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from monitor import TrustMonitor
from monitor.errors import SettingsError
from monitor.methods.factorization.cells import Cells
from monitor.methods.factorization.regions import on_plane
from replay.datasets.wsdream import TIMEOUT, Dataset
from replay.evaluations.papers.neighbourhood import predict_by_services, predict_by_users
from replay.evaluations.papers.tuning import GAMMAS, MODELS, THETAS_KM, Choice, Factorization
from replay.evaluations.report import Plot, Report, Table, over_runs, series
from replay.evaluations.scores.prediction import UNITS

SWEEPS: dict[str, Sequence[Any]] = {
    "unreliable": range(10, 81, 10),
    "gamma": GAMMAS,
    "theta": THETAS_KM,
    "density": (0.05, 0.1, 0.15, 0.2),
    "factors": range(10, 101, 10),
}
FEWEST_CELLS = 50
_ERRORS = ("mae", "rmse")
_AXES = {
    "density": "density (share of cells)",
    "theta": "theta (km)",
    "unreliable": "unreliable users",
}
_FORMATS = dict.fromkeys(("density", "l2", "gamma", "theta"), "g") | {"mae": ".4f", "rmse": ".4f"}


@dataclass(frozen=True)
class Setup:
    """One split of the first slice, and the size of the models."""

    density: float
    unreliable: int = 0
    factors: int = 50
    measure: str = "response_time"
    seed: int = 0


class Trial:
    """The training and test cells of a setup.

    An unreliable user reports values drawn evenly between 0 and the largest real one. Only the
    other users' cells are tested.
    """

    def __init__(self, dataset: Dataset, setup: Setup) -> None:
        self.dataset, self.setup = dataset, setup
        truth, usable = _measurements(dataset, setup.measure)
        users, services = truth.shape
        if setup.unreliable >= users:
            raise SettingsError(f"the dataset has only {users} users: make fewer unreliable")
        self.observed, withheld = dataset.split(0, setup.density, setup.seed, usable)
        rng = np.random.default_rng(setup.seed)
        liars = rng.permutation(users)[: setup.unreliable]
        self.withheld = np.sort(withheld[~np.isin(withheld // services, liars)])
        if min(len(self.observed), len(self.withheld)) < FEWEST_CELLS:
            raise SettingsError(
                f"a density of {setup.density:g} leaves too few cells to learn from or to test:"
                f" {usable.mean():.3g} of this matrix has values"
            )
        self.reported = truth.copy()
        self.reported[liars] = rng.uniform(0, truth[usable].max(), (len(liars), services))
        # Reputation's damping is meant for seconds, whose mean is near 1; so throughput is scaled.
        self.unit = 1.0 if setup.measure == "response_time" else truth.take(self.observed).mean()
        self.train, self.test = (
            Cells(*np.divmod(cells, services), matrix.take(cells) / self.unit, truth.shape)
            for matrix, cells in ((self.reported, np.sort(self.observed)), (truth, self.withheld))
        )

    def model(self, name: str) -> Factorization:
        places = self.dataset.users.to_pandas().reindex(columns=["latitude", "longitude"])
        points = on_plane(*places.to_numpy(float).T)
        return Factorization(name, points, self.setup.factors, self.setup.seed)

    def factorize(self, name: str, choice: Choice | None = None) -> dict[str, Any]:
        model = self.model(name)
        choice = choice or model.tune(self.train)
        return self._row(name, model.predict(choice, self.train, self.test)) | choice._asdict()

    def compare(self) -> Iterator[dict[str, Any]]:
        by_users = predict_by_users(self.train, self.test.user, self.test.service)
        by_services = predict_by_services(self.train, self.test.user, self.test.service)
        yield self._row("UPCC", by_users)
        yield self._row("IPCC", by_services)
        yield self._row("UIPCC", (by_users + by_services) / 2)
        yield from map(self.factorize, MODELS)
        yield self.live()

    def live(self) -> dict[str, Any]:
        """The engine sees each training cell once, as a call."""
        cube = self.reported[None]
        if self.setup.measure == "throughput":  # few of these cells have a response time too
            reported = replace(self.dataset, response_time=np.ones_like(cube), throughput=cube)
        else:
            reported = replace(self.dataset, response_time=cube, throughput=None)
        monitor = TrustMonitor()
        monitor.observe(reported.calls(0, self.observed))
        predicted = monitor.predict(*self.dataset.names(self.withheld))[self.setup.measure]
        return self._row("trustmon", predicted.to_numpy() / self.unit)

    def _row(self, method: str, predicted: np.ndarray) -> dict[str, Any]:
        errors = (predicted - self.test.value) * self.unit
        return {
            "method": method,
            "density": self.setup.density,
            "seed": self.setup.seed,
            "mae": np.abs(errors).mean(),
            "rmse": np.sqrt(np.square(errors).mean()),
        }


def evaluate(
    dataset: Dataset, setups: Sequence[Setup], sweeps: Sequence[str] = (), seeds: int = 1
) -> Report:
    """Compare the methods in each setup, and sweep LRMF's parameters around the first.

    Each setup runs with so many seeds, counting up from its own.
    """
    located = "latitude" in dataset.users.column_names
    if not located and {"gamma", "theta"} & set(sweeps):
        raise SettingsError("gamma and theta need users' locations: give dataset 1's folder")
    runs = [[Trial(dataset, replace(s, seed=s.seed + n)) for s in setups] for n in range(seeds)]
    results = [row for trials in runs for trial in trials for row in trial.compare()]
    title = "Error on the withheld cells"
    tables = {"results": Table(title, results, _FORMATS)}
    means = _over_seeds(results, "density")
    if seeds > 1:
        tables["means"] = Table(f"{title}, over {seeds} seeds", means, _FORMATS)
    labels = {error: f"{error.upper()} ({UNITS[setups[0].measure]})" for error in _ERRORS}
    plots = {}
    for error, label in labels.items():
        bars = {
            f"density {100 * s.density:g}%": series(means, "method", error, density=s.density)
            for s in setups
        }
        plots[error] = Plot(title, "", label, bars)
        if len(setups) > 1:
            lines = _lines(means, "density", error)
            plots[f"{error}-by-density"] = Plot(title, _AXES["density"], label, lines)
    for name in sweeps:
        rows = [row for trials in runs for row in _sweep(trials[0], name)]
        tables[f"{name}_sweep"] = Table(f"Sweep of {name}", rows, _FORMATS)
        scale: Any = "log" if name in ("gamma", "theta") else "linear"
        for error, label in labels.items():
            lines = _lines(_over_seeds(rows, name), name, error)
            axis = _AXES.get(name, name)
            plots[f"{name}-{error}"] = Plot(f"Sweep of {name}", axis, label, lines, scale)
    facts = {key: value for key, value in vars(setups[0]).items() if key != "density"}
    facts["locations"] = "used" if located else "none, so LBR1 is PMF and LRMF is RMF"
    return Report("factorization", tables, facts, plots)


def _over_seeds(rows: list[dict[str, Any]], x: str) -> list[dict[str, Any]]:
    errors = [{key: row[key] for key in (x, "method", *_ERRORS)} for row in rows]
    return over_runs([sorted(errors, key=lambda row: row[x])], by=x)


def _lines(rows: list[dict[str, Any]], x: str, error: str) -> dict[str, tuple[list, list]]:
    return {row["method"]: series(rows, x, error, method=row["method"]) for row in rows}


def _sweep(trial: Trial, name: str) -> Iterator[dict[str, Any]]:
    """Gamma, theta and factors vary with the rest held. A new split is tuned afresh."""
    dataset, setup = trial.dataset, trial.setup
    limits = {
        "unreliable": len(dataset.users),
        "density": 0.9 * _measurements(dataset, setup.measure)[1].mean(),
    }
    choice = None if name in limits else trial.model("LRMF").tune(trial.train)
    for value in SWEEPS[name]:
        if choice and name != "factors":
            yield trial.factorize("LRMF", choice._replace(**{name: value}))
        elif value < limits.get(name, np.inf):
            varied = Trial(dataset, replace(setup, **{name: value}))
            rows = [varied.factorize("LRMF", choice)]
            rows += [] if choice else [varied.factorize("PMF"), varied.live()]
            yield from ({name: value} | row for row in rows)


def _measurements(dataset: Dataset, measure: str) -> tuple[np.ndarray, np.ndarray]:
    """The first slice, and the mask of its cells that are neither missing, 0 nor a time-out."""
    if (cube := getattr(dataset, measure)) is None:
        raise SettingsError("this dataset has no throughput: add tpMatrix.txt or tpdata.txt")
    matrix = cube[0].astype(float)
    return matrix, (matrix > 0) & (matrix < (TIMEOUT if measure == "response_time" else np.inf))
