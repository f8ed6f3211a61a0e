"""Evaluate a model written in any language: export the splits, then read its predictions."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from monitor.errors import InputError, SettingsError
from replay.evaluations.scores.models import Method, Trial
from replay.evaluations.scores.recordings import positions


class Export:
    """Writes what a model is shown to `calls.parquet`, and what it is asked to `questions.parquet`.

    `truth.parquet` holds the calls by which the answers are judged.
    Rows carry their `trial` and `step`. A question may use its trial's calls up to its own step.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._writers: dict[str, pq.ParquetWriter] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for writer in self._writers.values():
            writer.close()

    def write(self, name: str, trial: Trial, step: int, rows: pa.Table) -> None:
        for key, value in (("step", step), ("trial", trial.name)):
            rows = rows.add_column(0, key, pa.repeat(value, len(rows)))
        try:
            if name not in self._writers:
                self._folder.mkdir(parents=True, exist_ok=True)
                path = self._folder / f"{name}.parquet"
                self._writers[name] = pq.ParquetWriter(path, rows.schema, compression="zstd")
            self._writers[name].write_table(rows)
        except OSError as error:
            raise SettingsError(f"cannot export to {self._folder}: {error}") from None


@dataclass
class Scribe:
    """Writes down what the models of a trial hear."""

    export: Export
    trial: Trial
    step: int = 0

    def observe(self, calls: np.ndarray) -> None:
        self.export.write("calls", self.trial, self.step, self.trial.recording.table(calls))

    def predict(self, users: np.ndarray, services: np.ndarray, now: float) -> None:
        pairs = np.unique(np.ravel_multi_index((users, services), self.trial.recording.shape))
        names = self.trial.recording.names(*np.unravel_index(pairs, self.trial.recording.shape))
        self.export.write("questions", self.trial, self.step, pa.table(names, ["user", "service"]))
        self.step += 1

    def reveal(self, calls: np.ndarray) -> None:
        """Write the calls that judge the latest question."""
        recording, target = self.trial.recording, self.trial.target
        rows = replace(recording, traits={}, context={}).table(calls)
        if target == "trust":
            rows = rows.select(["user", "service", "group"])
            rows = rows.append_column("good", [recording.good(calls)])
        else:
            rows = rows.select(["user", "service", target])
        self.export.write("truth", self.trial, self.step - 1, rows)


@dataclass
class Answers:
    """Takes a model's place in a trial, and looks each prediction up."""

    path: Path
    database: duckdb.DuckDBPyConnection
    trial: Trial
    step: int = 0

    def observe(self, calls: np.ndarray) -> None:
        pass

    def predict(self, users: np.ndarray, services: np.ndarray, now: float) -> np.ndarray:
        recording, target = self.trial.recording, self.trial.target
        query = f"""select trim("user"::text) as "user", trim(service::text) as service,
            {target}::double as value from answers where trim(trial) = ? and step::int = ?"""
        try:
            rows = pa.table(self.database.sql(query, params=[self.trial.name, self.step]))
        except duckdb.ConversionException as error:
            raise InputError(f"{self.path} needs plain numbers: {_cause(error)}") from None
        except duckdb.Error as error:
            needs = f"the columns trial, step, user, service and {target}"
            raise InputError(f"{self.path} needs {needs}: {_cause(error)}") from None
        user = positions(rows["user"], pc.utf8_trim(recording.users, " "))
        service = positions(rows["service"], pc.utf8_trim(recording.services, " "))
        known = (user >= 0) & (service >= 0)
        matrix = np.full(recording.shape, np.nan)
        matrix[user[known], service[known]] = rows["value"].to_numpy()[known]
        values = matrix[users, services]
        if len(missing := np.flatnonzero(np.isnan(values))):
            who, whom = recording.users[users[missing[0]]], recording.services[services[missing[0]]]
            raise InputError(
                f"{self.path} has no {target} for user {who.as_py()!r} and service "
                f"{whom.as_py()!r} at step {self.step} of trial {self.trial.name!r}; "
                "answer every question, and give the options that you gave with --export"
            )
        self.step += 1
        return values


def read_predictions(path: Path) -> Method:
    """Enter a Parquet or CSV file of the exported questions, with a column of answers added."""
    database = duckdb.connect(config={"autoinstall_known_extensions": False})
    try:
        if path.suffix.lower() == ".parquet":
            database.read_parquet(str(path)).create_view("answers")
        else:
            database.read_csv(
                str(path), header=True, all_varchar=True, strict_mode=False, null_padding=True
            ).create("answers")
    except duckdb.Error as error:
        raise InputError(f"cannot read the predictions in {path}: {_cause(error)}") from None
    return Method(str(path), {"": lambda trial: Answers(path, database, trial)}, kind="file")


def _cause(error: duckdb.Error) -> str:
    return str(error).splitlines()[0]
