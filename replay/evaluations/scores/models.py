"""What a method looks like to an evaluation, and the monitor in that form."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Any, Literal, Protocol

import numpy as np

from monitor import TrustMonitor
from monitor.engine.admission import RUN_LENGTH
from monitor.errors import InputError
from monitor.settings import Settings
from replay.datasets.synthetic import skewed_calls
from replay.evaluations.scores.recordings import Recording, column_for

Target = Literal["trust", "response_time", "throughput"]
Kind = Literal["online", "batch", "file", ""]
"""An `online` method learns from each slice and moves on; a `batch` one fits past slices again."""
PRODUCT = "trustmon"


@dataclass(frozen=True)
class Trial:
    """One pass of fresh models over a recording."""

    recording: Recording
    target: Target
    name: str = ""
    """Tells this pass from the command's others, in exported splits."""


class Model(Protocol):
    """Learns from calls in time order, and estimates its trial's target for pairs."""

    def observe(self, calls: np.ndarray) -> None: ...

    def predict(self, users: np.ndarray, services: np.ndarray, now: float) -> np.ndarray: ...


Maker = Callable[[Trial], Model]


@dataclass(frozen=True)
class Method:
    """A contestant. One with several settings is tuned to the data before it runs."""

    name: str
    settings: Mapping[str, Maker]
    gives_chance: bool = True
    """False: its `trust` only orders services, higher first."""
    kind: Kind = "online"
    tuned_for: str = ""
    """Set on a method's second entry, when another figure than the first wants another setting."""


def grid(model: Callable[..., Any], /, **choices: Sequence[Any]) -> dict[str, Callable[..., Any]]:
    """Every combination of the choices, under a label that states it."""
    settings = (dict(zip(choices, values, strict=True)) for values in product(*choices.values()))
    return {
        " ".join(f"{key}={value}" for key, value in setting.items()): partial(model, **setting)
        for setting in settings
    }


class PublicModel:
    """Drives an object through `TrustMonitor`'s public `observe` and `predict`, by names alone."""

    def __init__(self, trial: Trial, subject: Any) -> None:
        self.trial, self.subject = trial, subject

    def observe(self, calls: np.ndarray) -> None:
        receipt = self.subject.observe(self.trial.recording.table(calls))
        if rejections := getattr(receipt, "rejections", None):
            raise InputError(f"the model refused a call: {rejections[0].message}")

    def predict(self, users: np.ndarray, services: np.ndarray, now: float) -> np.ndarray:
        answer = self.subject.predict(*self.trial.recording.names(users, services))
        problem = f"{type(self.subject).__name__}.predict must give a column `{self.trial.target}`"
        try:
            values = np.asarray(answer[self.trial.target], float)
        except (LookupError, TypeError, ValueError):
            raise InputError(f"{problem} of numbers, in a table or a dict") from None
        if values.shape != users.shape:
            raise InputError(f"{problem} with a row for each of the {len(users)} pairs asked")
        return values


class Monitor(PublicModel):
    """A `TrustMonitor`, whose order of a group follows more than trust: state and speed too."""

    def observe(self, calls: np.ndarray) -> None:
        # Any doubt about a log's units was raised as it was read. One slice says little of them.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            super().observe(calls)

    def places(self, users: np.ndarray, services: np.ndarray) -> np.ndarray:
        """Each service's place in what `choose` answers to the user. One that it lacks is last.

        A user's ranks are that order for all groups at once, in a tenth of the time.
        """
        recording = self.trial.recording
        ranks = np.empty(recording.shape)
        for user in np.unique(users):
            ranked = self.subject.services(recording.users[user].as_py())
            ranks[user] = column_for(ranked, "service", recording.services, "rank")
        return np.nan_to_num(ranks[users, services], nan=np.inf)


def public_method(name: str, build: Callable[..., Any], /, **choices: Sequence[Any]) -> Method:
    """Enter objects with the monitor's public interface, a new one for each trial and setting."""

    def make(trial: Trial, /, **setting: Any) -> Model:
        subject = build(**setting)
        return (Monitor if isinstance(subject, TrustMonitor) else PublicModel)(trial, subject)

    kind: Kind = "batch" if getattr(build, "batch", False) is True else "online"
    return Method(name, grid(make, **choices), kind=kind)


def product_method(settings: Settings) -> Method:
    """Enter the monitor, with its kernels loaded, so that no trial's time includes that."""
    monitor = TrustMonitor(settings)
    calls = skewed_calls(2 * RUN_LENGTH, users=3, services=3).to_pandas()  # a long batch
    extras = {"group": "g", "throughput": 1.0, "latitude": 0.0, "longitude": 0.0}
    monitor.observe(calls.assign(**extras, **{"context.provider": "p"}))
    monitor.predict(calls["user"], calls["service"])
    monitor.services(calls["user"][0])
    return public_method(PRODUCT, partial(TrustMonitor, settings))
