"""Calls that a parser gives one at a time, as dicts, and the way from JSON to them."""

import json
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from itertools import compress
from typing import Any, NamedTuple

import msgspec
import numpy as np

from monitor.errors import TooLargeError
from monitor.inputs.calls import MAX_OBJECTS, MAX_ROWS, Batch, Rejection
from monitor.inputs.validation import validate
from monitor.settings.inputs import InputsSettings

_DECODER = msgspec.json.Decoder()

decode_strictly = _DECODER.decode
"""The quick way to read JSON. It raises one of `JSON_ERRORS`."""

JSON_ERRORS = (ValueError, RecursionError)
JSON_OPENERS = b"{["


class Malformed(NamedTuple):
    """Holds the place of a row that could not be parsed. The message never quotes the input."""

    message: str


class Skipped(NamedTuple):
    """Holds the place of a row that is sound but is no call, so that it is counted."""

    reason: str
    """One of a few fixed phrases, fit for a person and for a metric's label."""


DROPPED = Skipped("dropped by a rule")


def validate_rows(
    rows: list[Any], settings: InputsSettings, arrival: float | np.ndarray, user: str | None = None
) -> Batch:
    """Validate dicts, and count the `Skipped`. Anything else is rejected as malformed."""
    if skipped := Counter([row.reason for row in rows if type(row) is Skipped]):
        kept = [type(row) is not Skipped for row in rows]
        arrival = arrival[kept] if isinstance(arrival, np.ndarray) else arrival
        rows = list(compress(rows, kept))
    empty: dict[str, Any] = {}
    objects = [row if type(row) is dict else empty for row in rows]
    batch = explain_malformed(validate(objects, settings, arrival, user), rows)
    return replace(batch, skipped=skipped)


def explain_malformed(batch: Batch, rows: list[Any]) -> Batch:
    """Give their true reason to the rows that were validated as empty, since they are no dicts."""

    def explain(rejection: Rejection) -> Rejection:
        row = rows[rejection.row]
        if type(row) is dict:
            return rejection
        message = row.message if isinstance(row, Malformed) else "a call must be a JSON object"
        return Rejection(rejection.row, "malformed", message)

    return replace(batch, rejections=[explain(rejection) for rejection in batch.rejections])


def with_places(batch: Batch, place: Callable[[int], str], first: int | None = None) -> Batch:
    """Tell each rejection, or only the first few, where a person finds its row."""
    placed = [Rejection(r.row, r.reason, r.message, place(r.row)) for r in batch.rejections[:first]]
    return replace(batch, rejections=placed + batch.rejections[len(placed) :])


def bounded(rows: list[Any]) -> list[Any]:
    """Refuse more rows than one request or record may hold."""
    if len(rows) > MAX_ROWS:
        raise TooLargeError(f"over {MAX_ROWS:,} calls at once: send them in parts")
    return rows


def check_objects(body: bytes, *openers: bytes) -> None:
    """Refuse a body in which the bytes of any one set, each of which can open an object, abound."""
    if len(body) > MAX_OBJECTS and any(
        sum(map(body.count, each)) > MAX_OBJECTS for each in openers
    ):
        raise TooLargeError(f"over {MAX_OBJECTS:,} objects at once: send them in parts")


def decode_json(text: bytes) -> Any:
    """Read one JSON value, or return `Malformed`."""
    try:
        return decode_strictly(text)
    except JSON_ERRORS:
        pass
    try:
        # NaN and broken text get through here, so that they cost only the call that holds them.
        return json.loads(text.decode("utf-8-sig", "surrogateescape"))
    except json.JSONDecodeError as error:
        return Malformed(f"not valid JSON: {error.msg} at character {error.pos + 1}")
    except JSON_ERRORS:
        return Malformed("the JSON is nested too deeply, or holds a number that is too long")


def decode_json_lines(lines: list[bytes]) -> list[Any]:
    """Read one value from each line that is not blank."""
    try:
        return list(map(decode_strictly, lines))
    except JSON_ERRORS:
        # Failing costs several times what parsing does, and repeated lines cost a sender nothing.
        failures: dict[bytes, Malformed] = {}
        rows = []
        for line in filter(bytes.strip, lines):
            if (row := failures.get(line)) is None and type(row := decode_json(line)) is Malformed:
                failures[line] = row
            rows.append(row)
        return rows


def line_numbers(lines: list[bytes], first: int = 1) -> list[int]:
    """Number the lines that are not blank."""
    return [number for number, line in enumerate(lines, first) if line.strip()]
