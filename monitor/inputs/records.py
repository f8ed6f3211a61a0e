"""Calls as they travel: in the body of a request, or in the records of a Kafka fetch."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, groupby
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa

from monitor.errors import InputError
from monitor.inputs.calls import MAX_OBJECTS, MAX_ROWS, Batch, Rejection, concat_calls
from monitor.inputs.expansion import JOINED_BYTES, expanded_bytes
from monitor.inputs.ipc import MAGIC, count_rows, decode_arrow, encode_arrow
from monitor.inputs.mapping import Mapper
from monitor.inputs.otlp.messages import JSON_KEY, from_json, from_protobuf
from monitor.inputs.otlp.spans import unruled_rows, with_rules
from monitor.inputs.packed import Packed
from monitor.inputs.rows import (
    JSON_ERRORS,
    JSON_OPENERS,
    Malformed,
    Skipped,
    bounded,
    check_objects,
    decode_json,
    decode_json_lines,
    decode_strictly,
    line_numbers,
    validate_rows,
    with_places,
)
from monitor.inputs.uniform import validate_uniform
from monitor.inputs.validation import validate
from monitor.settings.inputs import InputsSettings

__all__ = [
    "ARROW",
    "CONTENT_TYPES",
    "JSON",
    "JSON_LINES",
    "LISTED_REJECTIONS",
    "Decoded",
    "decode_body",
    "decode_records",
    "encode_arrow",
    "encode_json_lines",
    "estimate_rows",
]

JSON = "application/json"
JSON_LINES = "application/x-ndjson"
ARROW = "application/vnd.apache.arrow.stream"
CONTENT_TYPES = (JSON, JSON_LINES, ARROW)

LISTED_REJECTIONS = 100
"""How many of its rejections the answer to a body, or a record's dead letter, lists."""

_JOINED_ROWS = 100_000
_BYTES_A_ROW = 16
_COUNTED_BYTES = 2 << 20  # counting takes a moment only up to here

Value = bytes | Malformed | None
"""What a record holds, or why that could not be had."""


@dataclass(frozen=True, slots=True)
class Decoded:
    """The calls of many records, in their order, and where each came from."""

    records: int
    """How many records were read."""
    batch: Batch
    """A rejection's `row` counts within its own record."""
    record: np.ndarray
    """For each call, the index of its record."""
    row: np.ndarray
    """For each call, its row within that record. Rejected rows are counted too."""
    rejected_records: list[int]
    """For each rejection, the index of its record."""


def decode_body(body: bytes, content_type: str, settings: InputsSettings, arrival: float) -> Batch:
    """Read a body of one of `CONTENT_TYPES`. JSON is one call, a list, or `{"calls": [...]}`."""
    if content_type == ARROW:
        return _validate_arrow(body, settings, arrival)
    check_objects(body, JSON_OPENERS)
    if content_type == JSON_LINES:
        lines = _lines(body)
        batch = validate_rows(decode_json_lines(lines), settings, arrival)
        numbers = line_numbers(lines) if batch.rejections else []
        return with_places(batch, lambda row: f"line {numbers[row]}", LISTED_REJECTIONS)
    value = decode_json(body)
    if isinstance(value, Malformed):
        raise InputError(f"{value.message} (JSON lines need the content type {JSON_LINES})")
    return validate_rows(listed_calls(value), settings, arrival)


def estimate_rows(body: bytes, content_type: str) -> int:
    """About how many rows' work a body is, known before that work is done."""
    by_size = len(body) // _BYTES_A_ROW
    if len(body) > _COUNTED_BYTES:
        return by_size
    if content_type == ARROW:
        return max(by_size, count_rows(body))
    return max(by_size, body.count(b"," if content_type == JSON else b"\n"))


def decode_records(
    values: Sequence[Value], settings: InputsSettings, arrivals: float | np.ndarray
) -> Decoded:
    """Read records of JSON, JSON lines, Arrow or OTLP, in any mixture, with their arrival times.

    What a record gives never depends on its neighbours. A record that is unreadable as a whole
    is one rejection, and an empty one gives nothing. It reads the first record, and as many more
    as take little memory together: call it again for the rest.
    """
    arrivals = np.broadcast_to(np.asarray(arrivals, np.float64), len(values))
    if isinstance(values, Packed) and (uniform := validate_uniform(values, settings, arrivals)):
        return _locate([uniform[0]], uniform[1])
    values = list(values)
    if (singles := _single_calls(values)) is not None:
        return _locate([validate(singles, settings, arrivals)], np.ones(len(values), np.int64))
    batches, counts, size, total = list[Batch](), list[int](), 0, 0
    for batch, rows in _decode_runs(values, settings, arrivals):
        size, total = size + expanded_bytes(batch.calls), total + sum(rows)
        if not batches or size <= JOINED_BYTES:
            batches.append(batch)
            counts += rows
        if size > JOINED_BYTES or total >= _JOINED_ROWS:
            break
    return _locate(batches, np.array(counts, np.int64))


def encode_json_lines(calls: pa.RecordBatch) -> bytes:
    """Write calls as one JSON object a line."""
    rows = [
        {name: dict(v) if name == "context" else v for name, v in row.items() if v is not None}
        for row in calls.to_pylist()
    ]
    return msgspec.json.Encoder().encode_lines(rows)


def listed_calls(value: Any) -> list[Any]:
    """Return the calls in a JSON value."""
    if isinstance(value, dict) and "service" not in value:
        value = value.get("calls", value.get("invocations", value))
    return bounded(value) if isinstance(value, list) else [value]


def _single_calls(values: Sequence[Any]) -> list[dict[str, Any]] | None:
    """Read one call a record, however it is spelled, with no Python step for each record."""
    with suppress(*JSON_ERRORS, TypeError, KeyError):
        if max(map(len, values)) > MAX_OBJECTS:
            return None
        rows = list(map(decode_strictly, values))
        if all([row["service"] for row in rows]):  # noqa: C419 (a list is quicker)
            return rows
    return None


def _decode_runs(
    values: Sequence[Any], settings: InputsSettings, arrivals: np.ndarray
) -> Iterator[tuple[Batch, list[int]]]:
    """Give each Arrow record and each run of others as a batch, with its records' row counts."""
    mapper = Mapper(settings.rules)
    for is_arrow, run in groupby(range(len(values)), lambda i: (values[i] or b"")[:4] == MAGIC):
        if is_arrow:
            for index in run:
                try:
                    batch = _validate_arrow(values[index] or b"", settings, arrivals[index])
                except InputError as error:
                    batch = validate_rows([Malformed(str(error))], settings, 0.0)
                yield batch, [len(batch.calls) + len(batch.rejections)]
        else:
            indices, parsed, count = [], [], 0
            for index in run:
                indices.append(index)
                parsed.append(_record_rows(values[index] or b"", mapper))
                if (count := count + len(parsed[-1])) >= _JOINED_ROWS:
                    break
            parsed = with_rules(parsed, mapper)
            rows, counts = list(chain.from_iterable(parsed)), list(map(len, parsed))
            batch = validate_rows(rows, settings, np.repeat(arrivals[indices], counts))
            if batch.skipped:
                counts = [sum(type(row) is not Skipped for row in record) for record in parsed]
            yield batch, counts
            if len(rows) >= _JOINED_ROWS:
                return


def _record_rows(value: bytes | Malformed, mapper: Mapper) -> list[Any]:
    if isinstance(value, Malformed):
        return [value]
    # OTLP's first byte is also a line feed, so only a successful parse tells it from JSON.
    request = None
    if value.startswith(b"\n"):
        with suppress(InputError):
            request = from_protobuf(value)
    try:
        if request and any(resource.scope_spans for resource in request.resource_spans or ()):
            return unruled_rows(request, mapper)
        check_objects(value, JSON_OPENERS)
        try:
            parsed = decode_strictly(value)
        except JSON_ERRORS:
            rows = decode_json_lines(_lines(value))
            if not rows or any(type(row) is dict and "service" in row for row in rows):
                return rows
            parsed = decode_json(value)
        if isinstance(parsed, dict) and JSON_KEY in parsed and "service" not in parsed:
            return unruled_rows(from_json(parsed), mapper)
        return listed_calls(parsed)
    except InputError as error:
        return [Malformed(str(error))]


def _validate_arrow(stream: bytes, settings: InputsSettings, arrival: float) -> Batch:
    table = decode_arrow(stream)
    try:
        return validate(table, settings, arrival)
    except (pa.ArrowException, ValueError, OverflowError, KeyError) as error:
        raise InputError(f"an Arrow column cannot be read: {str(error)[:200]}") from None


def _locate(batches: list[Batch], counts: np.ndarray) -> Decoded:
    """Join batches, and trace their rows to records that held `counts` rows each."""
    record = np.repeat(np.arange(len(counts)), counts)
    row = np.arange(len(record)) - (np.cumsum(counts) - counts)[record]
    rejections, positions, start = [], [], 0
    for batch in batches:
        for rejection in batch.rejections:
            positions.append(start + rejection.row)
            rejections.append(
                Rejection(int(row[positions[-1]]), rejection.reason, rejection.message)
            )
        start += len(batch.calls) + len(batch.rejections)
    warnings = tuple(dict.fromkeys(warning for batch in batches for warning in batch.warnings))
    skipped = sum((batch.skipped for batch in batches), Counter[str]())
    return Decoded(
        len(counts),
        Batch(concat_calls([batch.calls for batch in batches]), rejections, warnings, skipped),
        np.delete(record, positions),
        np.delete(row, positions),
        record[positions].tolist(),
    )


def _lines(text: bytes) -> list[bytes]:
    return bounded(text.rstrip().split(b"\n", MAX_ROWS))
