"""The fields of many lines, as columns of text that are made only when asked for."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from monitor.inputs.columns import per_row, text

_EMPTY = pa.array(["", "-"])


class Fields:
    """`read` gives a field's column, with null where a line lacks it, or None if all lines do."""

    def __init__(self, count: int, read: Callable[[str], pa.Array | None]) -> None:
        self.count = count
        self.raw = cache(read)
        self._encoded: dict[str, tuple[pa.DictionaryArray, list[str]]] = {}

    def with_aliases(self, aliases: Mapping[str, Sequence[str]]) -> "Fields":
        """Let other names fill in for a field."""

        def read(name: str) -> pa.Array | None:
            found = [c for c in map(self.raw, (name, *aliases.get(name, ()))) if c is not None]
            return pc.coalesce(*found) if len(found) > 1 else next(iter(found), None)

        return Fields(self.count, read)

    def take(self, rows: np.ndarray, replaced: Mapping[str, pa.Array]) -> "Fields":
        """Pick rows, with new columns for some of their fields."""

        def read(name: str) -> pa.Array | None:
            if name in replaced:
                return replaced[name]
            return None if (column := self.raw(name)) is None else column.take(rows)

        return Fields(len(rows), read)

    def values(self, name: str) -> pa.Array | None:
        """Give a column in which an empty value and a dash are null."""
        if (column := self.raw(name)) is None:
            return None
        empty = pc.is_in(column, _EMPTY)
        return pc.if_else(empty, None, column) if empty.true_count else column

    def match(self, name: str, pattern: re.Pattern[str]) -> tuple[np.ndarray, dict[str, pa.Array]]:
        """Mark the rows whose value matches, and give what they capture.

        An empty value is matched as a dash, and a field that a line lacks as nothing at all.
        """
        if_absent = bool(pattern.fullmatch(""))
        if (column := self.raw(name)) is None:
            return np.full(self.count, if_absent), {}
        if name not in self._encoded:
            encoded = column.dictionary_encode()
            self._encoded[name] = encoded, [v or "-" for v in encoded.dictionary.to_pylist()]
        encoded, distinct = self._encoded[name]
        found = list(map(pattern.fullmatch, distinct))
        if not any(found) and not if_absent:
            return np.zeros(self.count, bool), {}
        captured = {
            group: pa.array([(m and m[group]) or None for m in found], pa.string())
            for group in pattern.groupindex
        }
        matched = per_row(encoded, np.fromiter(map(bool, found), bool, len(found)), if_absent)
        return matched, {group: each.take(encoded.indices) for group, each in captured.items()}


def as_text(values: Sequence[Any]) -> pa.Array:
    """Write scalars as JSON spells them. Anything else is null."""
    try:
        return pa.array(values, pa.string())
    except (pa.ArrowException, UnicodeError):
        pass
    if set(map(type, values)) <= {int, type(None)}:
        try:
            return pa.array(values, pa.int64()).cast(pa.string())
        except OverflowError:
            pass
    return pa.array([str(v).lower() if type(v) is bool else text(v) for v in values], pa.string())
