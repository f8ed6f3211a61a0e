"""Match patterns and fill templates over columns of text, for log formats and for rules."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from monitor.inputs.columns import text
from monitor.settings.templates import PLACEHOLDER

Read = Callable[[str], pa.Array | None]
"""Gives a field's column, with null where a row lacks it, or None if all rows do."""

# Arrow takes longer to guess the type of a Python value than to work on a few rows, and `pa.scalar`
# would import pandas.
NULL = pa.nulls(1, pa.string())[0]
NOTHING = pa.StringArray.from_buffers(1, pa.py_buffer(bytes(8)), pa.py_buffer(b""))[0]
_FEW = 32


class Values:
    """A column as its distinct values, each as `seen` gives it, so that Python meets each once."""

    def __init__(self, column: pa.Array, seen: Callable[[Any], str]) -> None:
        encoded = column.dictionary_encode(null_encoding="encode")
        self._index = encoded.indices.to_numpy().astype(np.intp)
        self._distinct, self._seen = encoded.dictionary.to_numpy(zero_copy_only=False), seen
        self._texts: list[str] | None = None

    def column(self) -> pa.Array:
        return pa.array(self._all(), pa.string()).take(self._index)

    def match(
        self, pattern: re.Pattern[str], rows: np.ndarray
    ) -> tuple[np.ndarray, dict[str, pa.Array]]:
        """Narrow the marked rows to those that match, and give what they capture, or null."""
        texts, index = self._among(rows)
        found = list(map(pattern.fullmatch, texts))
        if not any(found):
            return np.zeros(len(rows), bool), {}
        captured = {
            group: pa.array([(m and m[group]) or None for m in found], pa.string()).take(index)
            for group in pattern.groupindex
        }
        return rows & np.fromiter(map(bool, found), bool, len(found)).take(index), captured

    def _all(self) -> list[str]:
        if self._texts is None:
            self._texts = list(map(self._seen, self._distinct.tolist()))
        return self._texts

    def _among(self, rows: np.ndarray) -> tuple[list[str], np.ndarray]:
        """Give at least the marked rows' values, and each such row's place among them."""
        if len(self._distinct) <= max(_FEW, 2 * int(np.count_nonzero(rows))):
            return self._all(), self._index
        used = np.zeros(len(self._distinct), bool)
        used[self._index[rows]] = True
        places = np.maximum(used.cumsum() - 1, 0)
        return list(map(self._seen, self._distinct[used].tolist())), places.take(self._index)


def fill(template: str, read: Read, count: int) -> pa.Array | None:
    """Give null for a row that lacks a field which the template names, or None if all rows do."""
    parts = []
    for index, part in enumerate(PLACEHOLDER.split(template)):
        if index % 2:
            if (column := read(part)) is None:
                return None
            parts.append(column)
        elif part:
            parts.append(pa.repeat(pa.scalar(part, pa.string()), count))
    return parts[0] if len(parts) == 1 else pc.binary_join_element_wise(*parts, NOTHING)


def first_given(*columns: pa.Array | None) -> pa.Array | None:
    """Take each row's value from the first column that has one."""
    given = [column for column in columns if column is not None]
    return pc.coalesce(*given) if len(given) > 1 else next(iter(given), None)


def only(column: pa.Array, rows: np.ndarray) -> pa.Array:
    """Leave null in all but the marked rows."""
    return column if rows.all() else pc.if_else(pa.array(rows), column, NULL)


def valid(column: pa.Array) -> np.ndarray:
    """Mark the rows that are not null."""
    if not column.null_count:
        return np.ones(len(column), bool)
    return column.is_valid().to_numpy(zero_copy_only=False)


def distinct_rows(columns: Mapping[str, pa.Array]) -> tuple[list[dict[str, Any]], np.ndarray]:
    """Give each combination of values once, and which of those every row has."""
    count = len(next(iter(columns.values())))
    index = np.zeros(count, np.int64)
    for column in columns.values():
        own = column.dictionary_encode(null_encoding="encode").indices.to_numpy()
        joined = pa.array(index * count + own).dictionary_encode()
        index = joined.indices.to_numpy().astype(np.int64)
    example = np.zeros(index.max(initial=-1) + 1, np.int64)
    example[index] = np.arange(count)
    values = zip(*(column.take(example).to_pylist() for column in columns.values()), strict=True)
    return [dict(zip(columns, row, strict=True)) for row in values], index


def as_text(values: Sequence[Any]) -> pa.Array:
    """Write scalars as JSON spells them. Anything else is null, as is NaN."""
    if not values or type(values[0]) is not int:
        try:
            return pa.array(values, pa.string(), from_pandas=True)
        except (pa.ArrowException, UnicodeError):
            pass
    if set(map(type, values)) <= {int, float, bool, type(None)}:
        listed = (msgspec.json.encode(values)[1:-1] + b",").replace(b".0,", b",")
        written = pc.split_pattern(pa.array([listed[:-1]], pa.string()), ",").values
        return pc.if_else(pc.equal(written, pa.scalar("null", pa.string())), NULL, written)
    return pa.array([str(v).lower() if type(v) is bool else text(v) for v in values], pa.string())
