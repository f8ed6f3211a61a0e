"""Calls from a dataset, a file or a simulation, as one kind of stream."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from monitor.errors import InputError, SettingsError
from monitor.inputs.file_options import FileOptions
from monitor.inputs.validation import validate
from monitor.settings.inputs import InputsSettings
from replay.datasets import wsdream
from replay.replayer.faults import Faults
from replay.simulation import Episode, Incident, Simulation, Stage, inject
from replay.simulation.injection import has_context


@dataclass(frozen=True)
class Source:
    """Valid calls between two times."""

    calls: Callable[[Faults], Iterator[pa.RecordBatch]]
    """Gives them in time order, and notes what it had to leave out."""
    start: float
    end: float
    dated: bool
    """Whether those are real dates."""
    lead_in: float = 0.0
    """The first seconds, which a paced replay sends at once."""

    @classmethod
    def simulated(cls, simulation: Simulation) -> "Source":
        start, end, lead_in = simulation.start, simulation.end, simulation.scenario.lead_in
        return cls(lambda _: simulation.stream(), start, end, dated=False, lead_in=lead_in)

    def survey(self, incidents: Sequence[Incident]) -> Stage:
        """Read the calls through, to find who appears and whether the incidents' context does."""
        unseen = {pair for incident in incidents for pair in incident.context.items()}
        users: set[str] = set()
        services: set[str] = set()
        for calls in self.calls(Faults()):
            users.update(pc.unique(calls["user"]).cast(pa.string()).to_pylist())
            services.update(pc.unique(calls["service"]).cast(pa.string()).to_pylist())
            if "context" in calls.schema.names:
                unseen = {pair for pair in unseen if not has_context(calls, *pair).any()}
        if unseen:
            raise SettingsError(
                "no call has the context {}={}; change the scenario".format(*min(unseen))
            )
        return Stage(sorted(users), sorted(services), self.start, self.end)

    def suffering(self, episodes: Sequence[Episode], seed: int) -> "Source":
        return replace(self, calls=lambda faults: inject(self.calls(faults), episodes, seed))


@dataclass(frozen=True)
class Selection:
    """Which of the calls to keep. `parts` may cut WS-DREAM's slices, users and services."""

    density: float = 1.0
    seed: int = 0
    parts: dict[str, slice | None] = field(default_factory=dict)


@contextmanager
def open_source(
    path: Path,
    settings: InputsSettings,
    selection: Selection,
    options: FileOptions,
    progress: Callable[[float], None],
) -> Iterator[Source]:
    """Open WS-DREAM or a file of calls. `progress` hears which part of it has been read."""
    parts = {name: part for name, part in selection.parts.items() if part}
    if wsdream.is_wsdream(path):
        if options != FileOptions():
            raise SettingsError("the options for reading a file do not apply to WS-DREAM")
        yield _of_dataset(wsdream.load(path, progress).select(**parts), settings, selection)
        return
    if parts:
        raise SettingsError(f"--{next(iter(parts))} is for WS-DREAM; thin a file with --density")
    from monitor.inputs.files import read_calls

    def report(done: int, total: int) -> None:
        progress(done / max(total, 1))

    with read_calls(path, settings, options, report) as recording:

        def calls(faults: Faults) -> Iterator[pa.RecordBatch]:
            faults.note(warnings=recording.warnings)
            faults.skipped += recording.skipped
            random, density = np.random.default_rng(selection.seed), selection.density
            for batch in recording:
                faults.note(batch.rejections)
                whole = batch.calls
                yield whole if density == 1 else whole.filter(random.random(len(whole)) < density)

        if not recording.calls:
            list(calls(faults := Faults()))
            raise InputError(f"{path}: {faults.why_empty()}")
        yield Source(calls, recording.start, recording.end, dated=True)


def _of_dataset(dataset: wsdream.Dataset, settings: InputsSettings, selection: Selection) -> Source:
    def calls(faults: Faults) -> Iterator[pa.RecordBatch]:
        faults.note(dataset.rejections)
        for index, cells in enumerate(dataset.stream(selection.density, selection.seed)):
            batch = validate(cells, settings, math.inf)
            for fault in batch.rejections:
                user, service = cells["user"][fault.row], cells["service"][fault.row]
                faults.note([replace(fault, place=f"user {user} service {service} slice {index}")])
            faults.note(warnings=batch.warnings)
            yield batch.calls

    return Source(calls, dataset.start, dataset.slice_start(dataset.slices), dated=False)
