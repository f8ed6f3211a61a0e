"""Put methods through the same trials: tune each to the data, then run them side by side."""

import math
import time
import warnings
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any, Protocol

import numpy as np

from monitor.errors import InputError
from replay.evaluations.scores.exchange import Export, Scribe
from replay.evaluations.scores.models import Kind, Method, Model, Monitor, Trial
from replay.evaluations.scores.recordings import Recording

TUNING_SERVICES = 500
"""Methods are tuned, in hindsight, on the trial's own calls to this many services."""
TUNING_EVERY = 3
_NO_NUMBER = "gave no number for some pairs; it must for all"


@dataclass(frozen=True)
class Entry:
    """A method at one of its settings."""

    method: str
    setting: str
    gives_chance: bool
    kind: Kind = "online"
    tuned_for: str = ""

    @property
    def name(self) -> str:
        return f"{self.method}, tuned for {self.tuned_for}" if self.tuned_for else self.method

    def row(self, **figures: Any) -> dict[str, Any]:
        return {"method": self.name, "kind": self.kind, **figures, "setting": self.setting}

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
    entered: Collection[str] = ()
    """The names of the researcher's own methods."""
    diverged: set[Entry] | None = None
    """In tuning, it collects the settings that gave no number. Otherwise that is an error."""

    def start(self, trial: Trial) -> "Runners":
        """Make a fresh model for each setting of each method."""
        runners = Runners(Scribe(self.export, trial) if self.export else None, self.diverged)
        for method in self.methods:
            for setting, make in method.settings.items():
                entry = Entry(
                    method.name, setting, method.gives_chance, method.kind, method.tuned_for
                )
                with runners.timing(entry):
                    runners.models[entry] = make(trial)
        return runners

    def tuned(
        self,
        recording: Recording,
        run: Callable[[Recording, "Field", int], Scored],
        errors: Sequence[str],
    ) -> "Field":
        """Keep each method's setting with the least of the first error.

        Where another setting has the least of a later error, the method is entered again with it.
        `run` tries a field on a recording, and scores every so many slices.
        """
        tunable = [method for method in self.methods if len(method.settings) > 1]
        if not tunable:
            return self
        every = TUNING_EVERY if recording.slices > 8 * TUNING_EVERY else 1
        # A log's groups must stay whole. In a lone slice, fewer services want other settings.
        if recording.is_matrix and recording.slices > 1:
            recording = recording.thinned(-(-recording.shape[1] // TUNING_SERVICES))
        diverged: set[Entry] = set()
        figures = run(recording, Field(tunable, diverged=diverged), every).figures()
        if diverged:
            labels = "; ".join(sorted(entry.label for entry in diverged))
            warnings.warn(f"left out of tuning, for giving no number: {labels}", stacklevel=2)

        def best(method: Method) -> Iterator[Method]:
            own = [e for e in figures if e.method == method.name and e not in diverged]
            if not own:
                raise InputError(f"{method.name} {_NO_NUMBER}")
            winners: dict[str, str] = {}
            for key in errors:
                scores = {e.setting: figures[e][key] for e in own if np.isfinite(figures[e][key])}
                if scores:
                    winners.setdefault(min(scores, key=scores.__getitem__), key * bool(winners))
            for setting, key in winners.items():
                yield replace(method, settings={setting: method.settings[setting]}, tuned_for=key)

        kept = (best(method) if method in tunable else [method] for method in self.methods)
        return replace(self, methods=list(chain.from_iterable(kept)))


@dataclass(frozen=True)
class Runners:
    """The models of one trial, which all see the same calls and questions."""

    scribe: Scribe | None
    diverged: set[Entry] | None
    models: dict[Entry, Model] = field(default_factory=dict)
    seconds: dict[Entry, float] = field(default_factory=lambda: defaultdict(float))
    """The CPU time of each, to learn and to answer. A file's answers were worked out elsewhere."""

    def observe(self, calls: np.ndarray) -> None:
        if self.scribe:
            self.scribe.observe(calls)
        for entry, model in self.models.items():
            with self.timing(entry):
                model.observe(calls)

    def predict(
        self, users: np.ndarray, services: np.ndarray, now: float
    ) -> Iterable[tuple[Entry, np.ndarray]]:
        users, services = np.ascontiguousarray(users), np.ascontiguousarray(services)
        if self.scribe:
            self.scribe.predict(users, services, now)
        for entry, model in self.models.items():
            with self.timing(entry):
                values = model.predict(users, services, now)
            if not np.isfinite(values).all():
                if self.diverged is None:
                    raise InputError(f"{entry.label} {_NO_NUMBER}")
                self.diverged.add(entry)
                values = np.zeros(len(users))
            yield entry, values

    def places(self, entry: Entry, users: np.ndarray, services: np.ndarray) -> np.ndarray | None:
        """The order of a method that has one apart from its trust."""
        model = self.models[entry]
        with self.timing(entry):
            return model.places(users, services) if isinstance(model, Monitor) else None

    def reveal(self, calls: np.ndarray) -> None:
        """Export the calls that the latest answers are judged by. No model sees them."""
        if self.scribe:
            self.scribe.reveal(calls)

    @contextmanager
    def timing(self, entry: Entry) -> Iterator[None]:
        began = time.process_time()
        yield
        self.seconds[entry] += math.nan if entry.kind == "file" else time.process_time() - began


def legend(entries: Collection[Entry], error: Callable[[Entry], float]) -> dict[str, Entry]:
    """Name each method's best setting for a figure, the best first."""
    named: dict[str, Entry] = {}
    for entry in sorted(entries, key=error):
        named.setdefault(entry.method + " (batch)" * (entry.kind == "batch"), entry)
    return named
