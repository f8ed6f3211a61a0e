"""The fields of many lines, as columns of text that are made only when asked for."""

import re
from collections.abc import Mapping, Sequence
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from monitor.inputs.columns import byte_lengths
from monitor.inputs.matching import NULL, Read, Values, first_given

_EMPTY = pc.SetLookupOptions(pa.array(["", "-"]))


class Fields:
    """`read` is asked for each field once."""

    def __init__(self, count: int, read: Read) -> None:
        self.count = count
        self.raw = cache(read)
        self._matched: dict[str, Values] = {}

    def with_aliases(self, aliases: Mapping[str, Sequence[str]]) -> "Fields":
        """Let other names fill in for a field."""
        return Fields(
            self.count, lambda name: first_given(*map(self.raw, (name, *aliases.get(name, ()))))
        )

    def with_columns(self, replaced: Mapping[str, pa.Array]) -> "Fields":
        """Give some fields new columns."""
        return Fields(self.count, lambda n: replaced[n] if n in replaced else self.raw(n))

    def take(self, rows: np.ndarray) -> "Fields":
        """Pick rows."""
        picked = pa.array(rows)
        return Fields(len(rows), lambda n: None if (c := self.raw(n)) is None else c.take(picked))

    def values(self, name: str) -> pa.Array | None:
        """Give a column in which an empty value and a dash are null."""
        if (column := self.raw(name)) is None or byte_lengths(column).min(initial=2) > 1:
            return column
        empty = pc.is_in(column, options=_EMPTY)
        return pc.if_else(empty, NULL, column) if empty.true_count else column

    def match(
        self, name: str, pattern: re.Pattern[str], rows: np.ndarray
    ) -> tuple[np.ndarray, dict[str, pa.Array]]:
        """Narrow the marked rows to those whose value matches, and give what they capture."""
        if (column := self.raw(name)) is None:
            return rows & bool(pattern.fullmatch(_as_matched(None))), {}
        if name not in self._matched:
            self._matched[name] = Values(column, _as_matched)
        return self._matched[name].match(pattern, rows)


def _as_matched(value: str | None) -> str:
    """An empty value is matched as a dash, and a field that a line lacks as nothing at all."""
    return "" if value is None else value or "-"
