"""What a method looks like to an evaluation, and the monitor and outside models in that form."""

import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any, Literal, Protocol

import numpy as np

from monitor.errors import InputError, SettingsError
from replay.evaluations.scores.recordings import Recording

Target = Literal["trust", "response_time", "throughput"]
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


def public_method(name: str, build: Callable[[], Any]) -> Method:
    """Enter objects with the monitor's public interface, a new one for each trial."""
    return Method(name, {"": lambda trial: PublicModel(trial, build())})


def import_method(reference: str) -> Method:
    """Enter the class named `package:Class`, looking in the working folder too."""
    module, _, name = reference.partition(":")
    if not name or not all(part.isidentifier() for part in module.split(".")):
        raise SettingsError(f"--model takes package:Class, not {reference!r}")
    sys.path.append(str(Path.cwd()))
    try:
        build = getattr(import_module(module), name)
    except (ImportError, AttributeError) as error:
        raise SettingsError(f"cannot load --model {reference}: {error}") from None
    if missing := [verb for verb in ("observe", "predict") if not hasattr(build, verb)]:
        raise SettingsError(f"--model {reference} has no method `{missing[0]}`")
    return public_method(reference, build)
