"""Rows of state, with the tracking of changes and the serialization that models are spared."""

import io

import msgspec
import numpy as np
from numpy.lib.recfunctions import require_fields

from monitor.engine.kernel import record


class Dump(msgspec.Struct):
    """Some rows of a table, as stored."""

    size: int
    numbers: bytes
    rows: bytes
    """A `.npy` file, so that the fields are named and a later release can add to them."""
    texts: dict[str, list[str | None]]


class Table:
    """A growing array of records, with columns of text beside it.

    `table["trust"]` is one field of every row; a model keeps its own fields as a record inside the
    row. A kernel that writes to a row outside its batch sets `changed` for it. Row -1 always stays
    blank, so a query for an unknown name reads the prior and allocates nothing.
    """

    def __init__(self, fields: dict[str, np.dtype | str], texts: tuple[str, ...] = ()) -> None:
        self.size = 0
        self.rows = np.zeros(16, record(**fields))
        self.changed = np.zeros(16, np.bool_)
        self.texts = {name: np.full(16, None, object) for name in texts}

    def __getitem__(self, field: str) -> np.ndarray:
        return self.rows[field]

    def reserve(self, size: int) -> None:
        """Make room for `size` rows. Arrays read before this are no longer the table's."""
        if size < len(self.rows):
            return
        length = max(size + 1, len(self.rows) * 3 // 2)
        self.rows = _lengthen(self._opaque_rows(), np.zeros(length, self._opaque)).view(
            self.rows.dtype
        )
        self.changed = _lengthen(self.changed, np.zeros(length, np.bool_))
        for name, column in self.texts.items():
            self.texts[name] = _lengthen(column, np.full(length, None, object))

    def append(self, rows: np.ndarray, written: int, capacity: int, **texts: list) -> None:
        """Write to the table as a ring of `capacity` rows, which has taken `written` so far."""
        numbers = (written + np.arange(len(rows))) % capacity
        self.size = max(self.size, min(written + len(rows), capacity))
        self.reserve(self.size)
        self._write(numbers, rows, texts)
        self.changed[numbers] = True

    def dump(self, whole: bool) -> Dump | None:
        """Every row, or those changed since the last dump."""
        numbers = np.arange(self.size) if whole else np.flatnonzero(self.changed[: self.size])
        if not len(numbers):
            return None
        self.changed[numbers] = False
        file = io.BytesIO()
        np.save(file, self.rows.take(numbers), allow_pickle=False)
        texts = {name: column[numbers].tolist() for name, column in self.texts.items()}
        return Dump(self.size, numbers.astype("<u4").tobytes(), file.getvalue(), texts)

    def load(self, dump: Dump) -> None:
        """Overwrite the dumped rows. A field that the dump lacks starts at zero."""
        rows = np.load(io.BytesIO(dump.rows), allow_pickle=False)
        if rows.dtype != self.rows.dtype:
            rows = require_fields(rows, self.rows.dtype)
        self.reserve(dump.size)
        self.size = dump.size
        self._write(np.frombuffer(dump.numbers, "<u4"), rows, dump.texts)

    def _write(self, numbers: np.ndarray, rows: np.ndarray, texts: dict[str, list]) -> None:
        self._opaque_rows()[numbers] = rows.view(self._opaque)
        for name, values in texts.items():
            self.texts[name][numbers] = values

    @property
    def _opaque(self) -> np.dtype:
        # NumPy copies a record field by field, and plain bytes many times faster.
        return np.dtype((np.void, self.rows.itemsize))

    def _opaque_rows(self) -> np.ndarray:
        return self.rows.view(self._opaque)


def _lengthen(old: np.ndarray, new: np.ndarray) -> np.ndarray:
    new[: len(old)] = old
    return new
