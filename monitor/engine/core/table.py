"""Rows of state, with the tracking of changes and the serialization that models are spared."""

import io
from collections.abc import Callable
from functools import cached_property
from typing import Any

import msgspec
import numpy as np
from numpy.lib.recfunctions import assign_fields_by_name

from monitor.engine.core.kernel import record

# A large table takes room for this many times its rows, up to its capacity, so that it is seldom
# copied. The system gives it memory only as the rows are written.
_LARGE, _SPARE = 1 << 22, 64

Migration = Callable[[np.ndarray, np.ndarray, dict[str, list]], None]
"""Fills in new rows and their texts from the same rows as an earlier format stored them."""


class Dump(msgspec.Struct):
    """Some rows of a table, as stored."""

    size: int
    numbers: bytes
    layout: bytes
    """An empty `.npy` file. It names the rows' fields, so that a later release can add to them."""
    rows: memoryview
    texts: dict[str, list[Any]]
    """Each value is text, bytes or None."""

    def records(self) -> np.ndarray:
        """The rows, with the fields that they were stored with."""
        return np.frombuffer(
            self.rows, np.load(io.BytesIO(self.layout), max_header_size=2**20).dtype
        )


class Table:
    """A growing array of records, with columns of text beside it.

    `table["trust"]` is one field of every row; a model keeps its own fields as a record inside the
    row. A kernel that writes to a row outside its batch sets `changed` for it. Row -1 always stays
    blank, so a query for an unknown name reads the prior and allocates nothing.
    """

    capacity = 0
    """The most rows that it will need, if that is known."""

    def __init__(self, fields: dict[str, np.dtype | str], texts: tuple[str, ...] = ()) -> None:
        self.size = 0
        self.on_move: Callable[[], None] = lambda: None
        """Called when arrays that were read from the table are no longer its own."""
        self._space = np.zeros(16, record(**fields))
        self._hold(self._space)
        self.changed = np.zeros(16, np.bool_)
        self.texts = {name: np.full(16, None, object) for name in texts}
        self._derived: dict[Any, Any] = {}

    def __getitem__(self, field: str) -> np.ndarray:
        return self._views[field]

    def searchable(self, *path: str) -> np.ndarray:
        """A contiguous copy of one field, which is quick to scan. Its writer must write both."""
        if path not in self._derived:
            column = self.rows
            for name in path:
                column = column[name]
            self._derived[path] = column.copy()
        return self._derived[path]

    def clear(self, row: int) -> None:
        """Blank one row."""
        self._write(np.array([row]), np.zeros(1, self.rows.dtype), {})
        self.changed[row] = True

    def reserve(self, size: int) -> None:
        """Make room for `size` rows. Arrays read before this are no longer the table's."""
        if size < len(self.rows):
            return
        length = self._length_for(size)
        if length > len(self._space):
            is_large = length * self.rows.itemsize > _LARGE
            spare = min(_SPARE * length, self.capacity + 1) if is_large else 0
            space = np.zeros(max(length, spare), self._opaque)
            self._space = _lengthen(self._opaque_rows(), space).view(self.rows.dtype)
        self._hold(self._space[:length])
        self.changed = _lengthen(self.changed, np.zeros(length, np.bool_))
        for name, column in self.texts.items():
            self.texts[name] = _lengthen(column, np.full(length, None, object))
        self._derived.clear()
        self.on_move()

    def append(self, rows: np.ndarray, written: int, capacity: int, **texts: list) -> None:
        """Write to the table as a ring of `capacity` rows, which has taken `written` so far."""
        numbers = (written + np.arange(len(rows))) % capacity
        self.size = max(self.size, min(written + len(rows), capacity))
        self.reserve(self.size)
        self._write(numbers, rows, texts)
        self.changed[numbers] = True

    def dump(self, numbers: np.ndarray) -> Dump:
        """Some rows, to be stored."""
        rows = self._opaque_rows().take(numbers)
        texts = {name: column[numbers].tolist() for name, column in self.texts.items()}
        return Dump(
            self.size,
            numbers.astype("<u4").tobytes(),
            self._layout,
            rows.view(np.uint8).data,
            texts,
        )

    def load(self, dump: Dump, migrate: Migration | None = None) -> None:
        """Overwrite the dumped rows. A field that the dump lacks starts at zero."""
        if dump.layout == self._layout:
            rows = np.frombuffer(dump.rows, self.rows.dtype)
        else:
            stored = dump.records()
            rows = np.zeros(len(stored), self.rows.dtype)
            assign_fields_by_name(rows, stored)
            if migrate:
                migrate(stored, rows, dump.texts)
        self.reserve(dump.size)
        self.size = dump.size
        self._write(np.frombuffer(dump.numbers, "<u4"), rows, dump.texts)

    def _length_for(self, size: int) -> int:
        return max(size + 1, 2 * len(self.rows))

    def _hold(self, rows: np.ndarray) -> None:
        self.rows = rows
        self._views = {field: rows[field] for field in rows.dtype.names or ()}

    def _write(self, numbers: np.ndarray, rows: np.ndarray, texts: dict[str, list]) -> None:
        if self._derived:
            self._derived.clear()
            self.on_move()
        self._opaque_rows()[numbers] = rows.view(self._opaque)
        for name, column in self.texts.items():
            column[numbers] = texts.get(name)

    @cached_property
    def _layout(self) -> bytes:
        file = io.BytesIO()
        np.save(file, self.rows[:0])
        return file.getvalue()

    @cached_property
    def _opaque(self) -> np.dtype:
        # NumPy copies a record field by field, which is slow and leaves stray bytes in its padding.
        return np.dtype((np.void, self.rows.itemsize))

    def _opaque_rows(self) -> np.ndarray:
        return self.rows.view(self._opaque)


def _lengthen(old: np.ndarray, new: np.ndarray) -> np.ndarray:
    new[: len(old)] = old
    return new
