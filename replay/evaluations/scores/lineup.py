"""Turn a command's options into the recording and the field that an evaluation runs on."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path

import numpy as np
import pyarrow as pa

from monitor.engine.evidence.timing import NEARLY_ALL
from monitor.errors import InputError, SettingsError
from monitor.inputs.file_options import FileOptions
from monitor.inputs.files import read_calls
from monitor.settings import Settings
from replay.datasets import planetlab, wsdream
from replay.datasets.positions import parse_positions
from replay.evaluations.scores.contest import Field
from replay.evaluations.scores.entries import import_method
from replay.evaluations.scores.exchange import Export, read_predictions
from replay.evaluations.scores.logs import Slicing, from_log
from replay.evaluations.scores.models import Method, product_method
from replay.evaluations.scores.recordings import Recording, from_wsdream, judged_by, objective_of


def open_recording(
    path: Path,
    settings: Settings,
    options: FileOptions | None = None,
    services: str | None = None,
    slices: int | None = None,
    slicing: Slicing | None = None,
) -> Recording:
    """Read WS-DREAM, PlanetLab or a file of calls. `services` is COUNT or FIRST:END."""
    if (part := parse_positions(services or "")) is None:
        raise SettingsError(f"--services takes COUNT or FIRST:END, such as 500:900, not {services}")
    objective = objective_of(settings)
    is_planetlab = planetlab.is_planetlab(path)
    if is_planetlab or wsdream.is_wsdream(path):
        if slicing and slicing.calls:
            raise SettingsError("--slice-calls is for a log: a dataset has slices of its own")
        if is_planetlab:
            return from_wsdream(planetlab.load(path), objective, part, slices, "PlanetLab")
        return from_wsdream(wsdream.load(path), objective, part, slices)
    with read_calls(path, settings.inputs, options) as batches:
        tables, rejected = [], 0
        for batch in batches:
            tables.append(pa.table(batch.calls))
            rejected += len(batch.rejections)
        for warning in batches.warnings:
            warnings.warn(warning, stacklevel=2)
    if not tables:
        raise InputError(f"{path} holds no calls")
    log = pa.concat_tables(tables, promote_options="permissive")
    return from_log(log, objective, part, slices, rejected, slicing)


def open_judged(
    path: Path,
    settings: Settings,
    options: FileOptions | None = None,
    services: str | None = None,
    slices: int | None = None,
    slicing: Slicing | None = None,
) -> Recording:
    """Like `open_recording`, but refuse a log in which hardly any call could be good."""
    recording = open_recording(path, settings, options, services, slices, slicing)
    if not recording.is_matrix and not settings.objectives.response_time:
        calls = np.concatenate([recording.read(index) for index in range(recording.slices)])
        slow = calls["response_time"][calls["ok"]] > recording.objective
        if slow.sum() > NEARLY_ALL * len(slow):
            raise SettingsError("over 80% of these calls take over 1 s; give --objective SECONDS")
    return recording


@contextmanager
def line_up(
    settings: Settings,
    peers: Sequence[Method],
    chosen: Sequence[str] | None,
    models: Sequence[str] | None,
    predictions: Sequence[Path] | None,
    export: Path | None,
) -> Iterator[Field]:
    """Enter the chosen methods, or all, and always the outside models."""
    settings = judged_by(settings)
    known = {m.name: m for m in (product_method(settings), *peers)}
    methods = [known[name] for name in pick(chosen, list(known), "method")]
    entered = [import_method(reference, settings) for reference in models or ()]
    entered += map(read_predictions, predictions or ())
    for method in entered:
        if method.name in ("random", "oracle", *known):
            raise SettingsError(f"two methods are named {method.name!r}: use --model LABEL=...")
        methods.append(known.setdefault(method.name, method))
    with Export(export) if export else nullcontext() as exporter:
        yield Field(methods, exporter, [method.name for method in entered])


def pick(chosen: Sequence[str] | None, known: Sequence[str], noun: str) -> list[str]:
    """Read an option's comma-separated names. None stands for all."""
    names = [name.strip() for listed in chosen or known for name in listed.split(",")]
    if unknown := [name for name in names if name not in known]:
        raise SettingsError(f"no {noun} is named {unknown[0]!r}; choose from {', '.join(known)}")
    return list(dict.fromkeys(names))
