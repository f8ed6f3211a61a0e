"""Read records whose lines are each one JSON call straight into columns, with no dict for each.

This only parses. It declines whatever it might read differently from a row at a time.
"""

import re
from functools import lru_cache
from itertools import chain
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
from msgspec.structs import astuple

from monitor.inputs.calls import CALL, MAX_OBJECTS, Batch
from monitor.inputs.names import FIELDS, is_field, respellings
from monitor.inputs.packed import NEWLINE, Packed
from monitor.inputs.rows import JSON_ERRORS, decode_strictly
from monitor.inputs.units import SPELLINGS
from monitor.inputs.validation import validate
from monitor.settings.inputs import InputsSettings

MOST_LINES = 100_000
_MOST_BYTES = 2 * MAX_OBJECTS  # an object takes two at least
_MOST_KEYS, _ATTEMPTS = 64, 6
_LINES_AT_ONCE = 2048  # their objects stay in the processor's cache

_PARSED = {pa.string(): str, pa.float64(): float | int, pa.int16(): int, pa.bool_(): bool}
_USUAL = {field.name: field.type for field in CALL if field.type in _PARSED}
_USUAL |= {name: pa.float64() for names in SPELLINGS.values() for name in names}
_MISFIT = re.compile(r"(?:unknown field `|at `\$(?:\[\d+\])?\.)([^`]*)`")

Shape = dict[str, pa.DataType | None]
"""The keys of some lines, each with its column's type if all its values are of the usual kind."""


def validate_uniform(
    records: Packed, settings: InputsSettings, arrivals: np.ndarray
) -> tuple[Batch, np.ndarray] | None:
    """Give the calls and each record's number of rows, or None to have them read as rows."""
    if (lines := _lines(records)) is None or (parsed := _parse(records.text, *lines)) is None:
        return None
    counts = np.diff(lines[0].searchsorted(records.starts))
    batch = validate(parsed, settings, arrivals.repeat(counts))
    if batch.rejections:  # their messages quote values as they were written
        batch = validate(_parse(records.text, *lines, {}), settings, arrivals.repeat(counts))
    return batch, counts


def _lines(records: Packed) -> tuple[np.ndarray, np.ndarray] | None:
    """The starts and ends of the lines that are not empty, if all are between braces.

    No JSON value can then span two lines, since neither `}{` nor a line feed can be inside one.
    """
    text = records.text
    if not 0 < len(text) <= _MOST_BYTES or text[0] != ord("{"):
        return None
    ends = np.flatnonzero(text == NEWLINE)
    starts = np.append(0, ends[:-1] + 1)
    starts, ends = starts[starts < ends], ends[starts < ends]
    are_braced = (text[starts] == ord("{")).all() and (text[ends - 1] == ord("}")).all()
    return (starts, ends) if are_braced and len(starts) <= MOST_LINES else None


def _parse(
    text: np.ndarray, starts: np.ndarray, ends: np.ndarray, types: Shape = _USUAL
) -> dict[str, Any] | None:
    """Begin with the first line's keys, and learn the rest from the parser's complaints."""
    try:
        shape = {key: types.get(key) for key in decode_strictly(text[: ends[0]].data)}
        for _ in range(_ATTEMPTS):
            try:
                return _columns(text, starts, ends, shape) if _is_plain(shape) else None
            except msgspec.ValidationError as error:
                if not (misfit := _MISFIT.search(str(error))):
                    break
                shape[misfit[1]] = None if misfit[1] in shape else types.get(misfit[1])
    except (*JSON_ERRORS, OverflowError):  # Arrow's, on a number beyond its type, are among them
        pass
    return None


def _is_plain(shape: Shape) -> bool:
    """Other spellings and `context.KEY` are merged row by row."""
    others = shape.keys() - FIELDS
    is_merged = len(shape) > _MOST_KEYS or respellings(others) or any(map(is_field, others))
    return "service" in shape and not is_merged


def _columns(
    text: np.ndarray, starts: np.ndarray, ends: np.ndarray, shape: Shape
) -> dict[str, Any] | None:
    decode = _decoder(tuple(shape.items())).decode_lines
    columns: dict[str, list[Any]] = {key: [] for key in shape if key in FIELDS}
    places = {key: place for place, key in enumerate(shape)}
    for first in range(0, len(starts), _LINES_AT_ONCE):
        some = ends[first : first + _LINES_AT_ONCE]
        if len(rows := decode(text[starts[first] : some[-1]].data)) != len(some):
            return None
        cells = list(chain.from_iterable(map(astuple, rows)))
        for key, column in columns.items():
            values = cells[places[key] :: len(shape)]
            if key == "service" and not all(values):
                return None  # it may hold a list of calls, or spans
            column += [pa.array(values, shape[key])] if shape[key] else values
    return {key: pa.concat_arrays(parts) if shape[key] else parts for key, parts in columns.items()}


@lru_cache(maxsize=64)
def _decoder(shape: tuple[tuple[str, pa.DataType | None], ...]) -> msgspec.json.Decoder:
    fields: list[Any] = []
    for number, (key, kind) in enumerate(shape):
        if key in FIELDS:
            fields.append((key, _PARSED[kind] | None if kind else Any, None))
        else:
            fields.append((f"other{number}", Any, msgspec.field(default=None, name=key)))
    line = msgspec.defstruct("Line", fields, forbid_unknown_fields=True, gc=False)
    return msgspec.json.Decoder(line)
