"""From lines of text or JSON to their fields."""

import re
from collections.abc import Sequence
from itertools import compress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from monitor.inputs.logs.fields import Fields, as_text
from monitor.inputs.rows import decode_json_lines
from monitor.settings.log_formats import LogFormat

_ABSENT: Any = object()


def split_lines(format: LogFormat, lines: list[bytes]) -> tuple[Fields, np.ndarray]:
    """Give the fields of the lines that are in the format, and those lines' positions.

    The lines are stripped, and none is blank.
    """
    positions = np.arange(len(lines))
    if not format.keys and format.pattern:
        return _of_text(format.pattern, lines, positions)
    if not format.pattern:
        return _of_json(format.keys, lines, positions)
    is_json = np.frombuffer(bytes([line[0] for line in lines]), "S1") == b"{"
    if is_json.all():
        return _of_json(format.keys, lines, positions)
    if not is_json.any():
        return _of_text(format.pattern, lines, positions)
    return _merged(
        _of_json(format.keys, list(compress(lines, is_json)), positions[is_json]),
        _of_text(format.pattern, list(compress(lines, ~is_json)), positions[~is_json]),
    )


def has_keys(objects: list[dict[str, Any]], keys: Sequence[str]) -> np.ndarray:
    """Mark the JSON objects that have all of some keys."""
    return np.all([[value is not _ABSENT for value in _values(objects, key)] for key in keys], 0)


def _of_text(
    pattern: re.Pattern[str], lines: list[bytes], positions: np.ndarray
) -> tuple[Fields, np.ndarray]:
    # Python's engine captures groups sooner than Arrow's: 1.6 against 2.2 us for Envoy's line.
    texts = b"\n".join(lines).decode(errors="replace").split("\n") if lines else []
    matches = list(map(pattern.fullmatch, texts))
    found = list(filter(None, matches))

    def read(name: str) -> pa.Array | None:
        if (group := pattern.groupindex.get(name)) is None:
            return None
        return pa.array([match[group] for match in found], pa.string()).fill_null("")

    kept = positions if len(found) == len(lines) else positions[list(map(bool, matches))]
    return Fields(len(found), read), kept


def _of_json(
    keys: Sequence[str], lines: list[bytes], positions: np.ndarray
) -> tuple[Fields, np.ndarray]:
    rows = decode_json_lines(lines)
    fits = has_keys([row if type(row) is dict else {} for row in rows], keys)
    objects = rows if fits.all() else list(compress(rows, fits))
    present = set().union(*objects)

    def read(name: str) -> pa.Array | None:
        if name not in present and name.partition(".")[0] not in present:
            return None
        try:
            return as_text([row[name] for row in objects]).fill_null("")
        except KeyError:
            values = _values(objects, name)
        absent = np.array([value is _ABSENT for value in values], bool)
        column = as_text([None if value is _ABSENT else value for value in values])
        return pc.if_else(absent, None, column.fill_null(""))

    return Fields(len(objects), read), positions[fits]


def _values(objects: list[dict[str, Any]], name: str) -> list[Any]:
    """Read a key. Its dots may also lead into nested objects."""
    own = [row.get(name, _ABSENT) for row in objects]
    if "." not in name:
        return own
    nested: list[Any] = objects
    for key in name.split("."):
        nested = [each.get(key, _ABSENT) if type(each) is dict else _ABSENT for each in nested]
    return [inner if value is _ABSENT else value for value, inner in zip(own, nested, strict=True)]


def _merged(*parts: tuple[Fields, np.ndarray]) -> tuple[Fields, np.ndarray]:
    positions = np.concatenate([kept for _, kept in parts])
    order = np.argsort(positions)

    def read(name: str) -> pa.Array:
        columns = [f.raw(name) or pa.nulls(f.count, pa.string()) for f, _ in parts]
        return pa.concat_arrays(columns).take(order)

    return Fields(len(positions), read), positions[order]
