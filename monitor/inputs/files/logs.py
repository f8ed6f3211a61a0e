"""From a log's lines to valid calls, as its format is declared."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from math import nan

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from monitor.inputs.calls import Batch, Rejection, concat_calls
from monitor.inputs.columns import numbers
from monitor.inputs.files.dates import Dates
from monitor.inputs.files.fields import FieldReader
from monitor.inputs.logs.attempts import seconds_after, split_attempts
from monitor.inputs.logs.cases import apply_cases
from monitor.inputs.logs.catalog import call_fields, source_fields, with_columns
from monitor.inputs.logs.derived import Columns, apply_rules, with_grpc_status, with_operation
from monitor.inputs.logs.fields import Fields
from monitor.inputs.logs.lines import splitter
from monitor.inputs.logs.memory import Memory
from monitor.inputs.matching import NULL, valid
from monitor.inputs.rows import DROPPED
from monitor.inputs.statuses import OUTCOME_FIELDS
from monitor.inputs.units import SPELLINGS, START_TIME, quantity
from monitor.inputs.validation import validate

_MEASURES = ("response_time", "first_token", "bytes", "throughput", "output_tokens", "retry_after")
_RFC_3339 = "%Y-%m-%dT%H:%M:%S%z"

Numerals = Callable[[dict[str, pa.Array]], dict[str, pa.Array]]
"""Rewrites columns of numbers from the way that a file spells them."""


class LogReader:
    """Reads one log. A rejection's row is its line, and so is each number that comes with calls."""

    def __init__(self, name: str, reader: FieldReader) -> None:
        self.format = with_columns(reader.formats[name], reader.options.columns)
        self._name, self._reader = name, reader
        # Only tables pass through spreadsheets. Elsewhere a guess would follow one damaged line.
        usual = self.format.time_format or (None if self.format.columns else _RFC_3339)
        self._dates = Dates(reader.options.time_format, usual)
        self._split = splitter(self.format, source_fields(self.format, reader.mapper.fields))
        self._memory = Memory(self.format.remember)
        self._has_outcomes = not call_fields(self.format).isdisjoint(("ok", "status"))

    def read(self, lines: list[bytes], first: int) -> tuple[Batch, list[int]]:
        """Read lines of text or JSON."""
        filled, numbers = list(map(bytes.strip, lines)), first + np.arange(len(lines))
        if not all(filled):
            filled, numbers = list(filter(None, filled)), numbers[list(map(bool, filled))]
        fields, fits = self._split(filled)
        batch, kept = self.read_fields(fields, numbers[fits])
        as_json = f"JSON with {', '.join(self.format.keys)}"
        forms = [f"in the format {self._name}"] * bool(self.format.pattern)
        forms += [as_json] * bool(self.format.keys)
        why = f"the line is not {', nor '.join(forms)}"
        return with_malformed(batch, dict.fromkeys(numbers[~fits], why)), kept

    def read_fields(
        self, fields: Fields, lines: np.ndarray, numerals: Numerals = dict
    ) -> tuple[Batch, list[int]]:
        """Read lines that are cut into their fields."""
        fields, malformed = self._memory.fill(fields.with_aliases(self.format.aliases)), {}
        if self.format.attempts and fields.count:
            fields, rows = split_attempts(fields, self.format.attempts)
            why = "its fields list different numbers of attempts"
            malformed, lines = dict.fromkeys(np.delete(lines, rows), why), lines[rows]
        if not fields.count:
            return with_malformed(Batch(concat_calls([])), malformed), []

        reading = apply_cases(self.format, fields)
        texts, kept = with_grpc_status(reading.columns), reading.kept
        texts |= numerals({n: c for n, c in texts.items() if quantity(n) in _MEASURES})
        durations = {n: numbers(texts[n]) for n in SPELLINGS["response_time"] if n in texts}
        seconds = _seconds(durations, SPELLINGS["response_time"], fields.count)
        spent = np.where(np.isfinite(seconds) & (seconds > 0), seconds, 0)
        time = self._ends(texts, spent) - seconds_after(lines, spent)
        warnings = [*reading.warnings, *self._unknown_columns(fields)]
        if (streams := kept & (spent > self._reader.settings.max_response_time)).any():
            warnings += self._mark_streams(texts, streams)
        faults = {"its time is unreadable": np.isinf(time)}
        if self._has_outcomes:
            faults["its status is missing"] = ~_any_given(texts, OUTCOME_FIELDS, fields.count)
        for why, wrong in faults.items():
            malformed |= dict.fromkeys(lines[kept & wrong], why)
            kept = kept & ~wrong

        texts = {n: c for n, c in texts.items() if quantity(n) not in ("time", "start_time")}
        # A column with a duration that is no such thing stays text, for the rejection to quote.
        parsed = {n: v for n, v in durations.items() if not (kept & ((v < 0) | np.isinf(v))).any()}
        calls = texts | {n: pa.array(v) for n, v in parsed.items()}
        calls["time"] = pa.array(time, from_pandas=True)
        if not kept.all():
            calls, lines = _taken(calls, kept), lines[kept]
            fields = fields.take(np.flatnonzero(kept))
        calls = with_operation(calls)
        if self._reader.settings.rules and fields.count:
            calls, kept = apply_rules(self._reader.mapper, calls, fields)
            if not kept.all():
                reading.skipped[DROPPED.reason] += int((~kept).sum())
                calls, lines = _taken(calls, kept), lines[kept]
        batch = validate(
            calls, self._reader.settings, self._reader.arrival, self._reader.options.user
        )
        batch = replace(batch, warnings=(*batch.warnings, *warnings), skipped=reading.skipped)
        batch, accepted = by_line(batch, lines)
        return with_malformed(batch, malformed), accepted

    def _ends(self, texts: Mapping[str, pa.Array], seconds: np.ndarray) -> np.ndarray:
        given = [name for name in (*SPELLINGS["time"], *START_TIME) if name in texts]
        times = {name: self._dates.seconds(texts[name]) for name in given}
        ends = _seconds(times, SPELLINGS["time"], len(seconds))
        starts = _seconds(times, START_TIME, len(seconds))
        return np.where(np.isnan(ends), starts + seconds, ends)

    def _mark_streams(self, texts: dict[str, pa.Array], long: np.ndarray) -> list[str]:
        """A log's units are declared, so a very long call is a stream and no mistaken unit."""
        if "status" in texts:
            long = long & np.asarray(pc.not_equal(texts["status"], "101").fill_null(True))
        long = long & ~_any_given(texts, ("cancelled", "untimed"), len(long))
        texts["untimed"] = pc.if_else(long, "true", texts.get("untimed", NULL))
        longest = self._reader.settings.max_response_time
        return [
            f"calls of over {longest:g} s count as streams, whose duration is not judged"
        ] * bool(long.any())

    def _unknown_columns(self, fields: Fields) -> list[str]:
        return [
            f"--column {name}: some lines have no field {key!r}"
            for name, key in self._reader.options.columns.items()
            if fields.raw(key) is None
        ]


def by_line(batch: Batch, lines: np.ndarray) -> tuple[Batch, list[int]]:
    """Put each rejection's line in place of its row, and give the lines of the calls."""
    if not batch.rejections:
        return batch, lines.tolist()
    rejections = [Rejection(int(lines[r.row]), r.reason, r.message) for r in batch.rejections]
    accepted = np.delete(lines, [r.row for r in batch.rejections])
    return replace(batch, rejections=rejections), accepted.tolist()


def with_malformed(batch: Batch, lines: Mapping[int, str]) -> Batch:
    """Add the lines that gave no row, each with the reason."""
    if not lines:
        return batch
    added = [Rejection(int(line), "malformed", why) for line, why in lines.items()]
    return replace(batch, rejections=sorted(batch.rejections + added, key=lambda r: r.row))


def _seconds(
    values: Mapping[str, np.ndarray], spellings: Mapping[str, float], count: int
) -> np.ndarray:
    seconds = np.full(count, nan)
    for name, per_second in spellings.items():
        if name in values:
            seconds = np.where(np.isnan(seconds), values[name] / per_second, seconds)
    return seconds


def _any_given(texts: Mapping[str, pa.Array], names: tuple[str, ...], count: int) -> np.ndarray:
    given = [valid(texts[name]) for name in names if name in texts]
    return np.any([np.zeros(count, bool), *given], axis=0)


def _taken(calls: Columns, kept: np.ndarray) -> Columns:
    marks = pa.array(kept)
    return {name: column.filter(marks) for name, column in calls.items()}
