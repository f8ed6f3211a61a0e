"""Find the rows that point at one row of another table, without a scan."""

import numpy as np

from monitor.engine.core.kernel import loop


class Index:
    """Linked lists of rows by their parent. It follows from the rows, so it is not stored."""

    def __init__(self, length: int) -> None:
        self._parents = np.zeros((0, 2), np.int32)  # the first row of each, and how many it has
        self._next = np.zeros(length, np.int32)

    def add(self, rows: np.ndarray, parents: np.ndarray) -> None:
        """Link rows that are not linked yet."""
        if len(rows):
            if (most := int(parents.max())) >= len(self._parents):
                self._parents = np.pad(self._parents, [(0, most + 1), (0, 0)])
            _link(self._parents, self._next, rows.astype(np.int32), parents.astype(np.int32))

    def of(self, parent: int) -> np.ndarray:
        """The rows of a parent, in no order."""
        first, count = self._parents[parent] if 0 <= parent < len(self._parents) else (0, 0)
        rows = np.empty(count, np.int64)
        _walk(int(first), self._next, rows)
        return rows


@loop
def _link(parents: np.ndarray, following: np.ndarray, rows: np.ndarray, owners: np.ndarray) -> None:
    for i, row in enumerate(rows):
        parent = parents[owners[i]]
        following[row], parent[0], parent[1] = parent[0], row, parent[1] + 1


@loop
def _walk(row: int, following: np.ndarray, rows: np.ndarray) -> None:
    for i in range(len(rows)):
        rows[i], row = row, following[row]
