"""A table whose rows are found by key, and which never outgrows its capacity."""

import numpy as np

from monitor.engine.core import directory
from monitor.engine.core.directory import EMPTY, REUSED, ROOM, SIZE, Directory
from monitor.engine.core.index import Index
from monitor.engine.core.table import Dump, Migration, Table


class KeyedTable(Table):
    """Rows with a `key`, which is zero in a free row. A new key takes the lowest free row."""

    def __init__(
        self, capacity: int, fields: dict[str, np.dtype | str], texts: tuple[str, ...] = ()
    ) -> None:
        self._counts = np.zeros(3, np.int64)
        super().__init__({"key": "u8", **fields}, texts)
        self.capacity = capacity
        self._free: np.ndarray
        self._is_indexed: bool
        self._reindex()

    @property
    def size(self) -> int:
        return self._counts.item(SIZE)

    @size.setter
    def size(self, size: int) -> None:
        self._counts[SIZE] = size

    def __len__(self) -> int:
        return self.size - len(self._free) + self._counts.item(REUSED)

    def used(self) -> np.ndarray:
        """The numbers of the rows in use."""
        return np.delete(np.arange(self.size), self._free[self._counts[REUSED] :])

    def index(self, field: str) -> Index:
        """The rows in use, by a field that points at another table and is set on admission."""
        reached = self._counts[:ROOM].tolist()
        if field not in self._derived:
            self._derived[field], used = (Index(len(self.rows)), reached), self.used()
            self._derived[field][0].add(used, self[field][used])
        index, (size, reused) = self._derived[field]
        if [size, reused] != reached:
            new = np.append(self._free[reused : reached[REUSED]], np.arange(size, self.size))
            index.add(new, self[field][new])
            self._derived[field] = index, reached
        return index

    @property
    def directory(self) -> Directory:
        return Directory(self._slots, self["key"], self.changed, self._free, self._counts)

    def find(self, keys: np.ndarray) -> np.ndarray:
        """The row of each key, or -1."""
        rows = np.empty(len(keys), np.int32)
        directory.find(self._slots, self["key"], keys, rows)
        return rows

    def admit(self, key: np.uint64) -> int:
        """The row of a key, or -1 if it is new and the table is full."""
        while (row := directory.admit_one(self.directory, np.uint64(key))) < 0 and self.grow():
            pass
        return row

    def grow(self) -> bool:
        """Make room for a key that a kernel could not admit, or say that the table is full."""
        if len(self) >= self.capacity:
            return False
        self.reserve(self.size + 1)
        self._reindex()
        return True

    def least(self, importance: np.ndarray) -> np.ndarray:
        """The least important rows, without which a tenth of the capacity is free."""
        used = self.used()
        count = len(used) - self.capacity * 9 // 10
        values = importance[used]
        bound = np.partition(values, count - 1)[count - 1]
        return np.concatenate([used[values < bound], used[values == bound]])[:count]

    def evict(self, numbers: np.ndarray) -> None:
        """Free these rows, which must be in use."""
        numbers = numbers.astype(np.int64)
        directory.unlink(self._slots, self["key"][numbers], numbers)
        self._write(numbers, np.zeros(1, self.rows.dtype), {})
        self.changed[numbers] = True
        self._vacate(np.sort(np.concatenate([self._free[self._counts[REUSED] :], numbers])))

    def load(self, dump: Dump, migrate: Migration | None = None) -> None:
        """Keys may not be found until `finish_loading`, which so serves any number of dumps."""
        self.reserve(dump.size)
        numbers = np.frombuffer(dump.numbers, "<u4").astype(np.int64)
        before, added = self["key"][numbers], np.arange(self.size, dump.size)
        super().load(dump, migrate)
        differs = before != self["key"][numbers]
        self._is_indexed &= not before[differs].any() and 2 * self.size <= len(self._slots)
        if self._is_indexed:
            directory.link(self._slots, self["key"][numbers[differs]], numbers[differs])
            self._vacate(np.concatenate([self._free, added]))

    def finish_loading(self) -> None:
        if not self._is_indexed:
            self._reindex()

    def set_capacity(self, capacity: int) -> None:
        self.capacity = capacity
        self._vacate(self._free)

    def _length_for(self, size: int) -> int:
        """The capacity, halved some times: then two copies never take more than a full table."""
        if size > self.capacity:
            return super()._length_for(size)
        return (self.capacity >> ((self.capacity // size).bit_length() - 1)) + 1

    def _reindex(self) -> None:
        self._slots = np.full(1 << (2 * len(self.rows) - 3).bit_length(), EMPTY, np.int64)
        keys = self["key"][: self.size].copy()
        directory.link(self._slots, keys[keys != 0], np.flatnonzero(keys))
        self._vacate(np.flatnonzero(keys == 0))
        self._is_indexed = True

    def _vacate(self, rows: np.ndarray) -> None:
        """Take those of some rows that have no key as all the free ones."""
        self._free, self._counts[REUSED] = rows[self["key"][rows] == 0], 0
        most = min(self.capacity, len(self.rows) - 1, len(self._slots) // 2)
        self._counts[ROOM] = max(most - len(self), 0)
        self._derived.clear()
        self.on_move()
