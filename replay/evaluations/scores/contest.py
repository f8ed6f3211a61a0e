"""Put methods through the same trials: tune each peer to the data, then run them side by side."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np

from monitor.errors import InputError
from replay.evaluations.scores.exchange import Export, Scribe
from replay.evaluations.scores.models import Method, Model, Trial
from replay.evaluations.scores.recordings import Recording

TUNING_SERVICES = 500
"""Peers are tuned, in hindsight, on the trial's own calls to this many services."""
TUNING_EVERY = 3


@dataclass(frozen=True)
class Entry:
    """A method at one of its settings."""

    method: str
    setting: str
    gives_chance: bool

    def row(self, **figures: Any) -> dict[str, Any]:
        return {"method": self.method, **figures, "setting": self.setting}

    @property
    def label(self) -> str:
        return f"{self.method} {self.setting}".strip()


class Scored(Protocol):
    def figures(self) -> Mapping[Entry, Mapping[str, float]]: ...


@dataclass(frozen=True)
class Field:
    """The contestants of a command."""

    methods: Sequence[Method]
    export: Export | None = None

    def start(self, trial: Trial) -> "Runners":
        """Make a fresh model for each setting of each method."""
        models = {
            Entry(method.name, setting, method.gives_chance): make(trial)
            for method in self.methods
            for setting, make in method.settings.items()
        }
        return Runners(models, Scribe(self.export, trial) if self.export else None)

    def tuned(
        self,
        recording: Recording,
        run: Callable[[Recording, "Field", int], Scored],
        errors: Sequence[str],
    ) -> "Field":
        """Keep, of each method's settings, those with the least of any of the errors.

        `run` tries a field on a recording, and scores every so many slices.
        """
        tunable = [method for method in self.methods if len(method.settings) > 1]
        if not tunable:
            return self
        every = TUNING_EVERY if recording.slices > 8 * TUNING_EVERY else 1
        figures = run(_thin(recording), Field(tunable), every).figures()

        def best(method: Method) -> Method:
            own = {e.setting: found for e, found in figures.items() if e.method == method.name}
            ranked = [{s: own[s][key] for s in own if np.isfinite(own[s][key])} for key in errors]
            winners = [min(each, key=each.__getitem__) for each in ranked if each]
            return replace(method, settings={s: method.settings[s] for s in winners})

        return replace(self, methods=[best(m) if m in tunable else m for m in self.methods])


@dataclass(frozen=True)
class Runners:
    """The models of one trial, which all see the same calls and questions."""

    models: Mapping[Entry, Model]
    scribe: Scribe | None

    def observe(self, calls: np.ndarray) -> None:
        for model in filter(None, (*self.models.values(), self.scribe)):
            model.observe(calls)

    def predict(
        self, users: np.ndarray, services: np.ndarray, now: float
    ) -> Iterable[tuple[Entry, np.ndarray]]:
        users, services = np.ascontiguousarray(users), np.ascontiguousarray(services)
        if self.scribe:
            self.scribe.predict(users, services, now)
        for entry, model in self.models.items():
            values = model.predict(users, services, now)
            if not np.isfinite(values).all():
                raise InputError(f"{entry.method} gave no number for some pairs; it must for all")
            yield entry, values


def _thin(recording: Recording) -> Recording:
    """Take an even sample of a matrix's services. A log is kept whole, and its groups with it."""
    step = -(-recording.shape[1] // TUNING_SERVICES)
    if step == 1 or not recording.is_matrix:
        return recording

    def read(index: int) -> np.ndarray:
        calls = recording.read(index)
        calls = calls.compress(calls["service"] % step == 0)
        calls["service"] //= step
        return calls

    return replace(recording, services=recording.services[::step], read=read)
