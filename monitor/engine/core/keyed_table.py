"""A table whose rows are found by key, and which never outgrows its capacity."""

from typing import Any, NamedTuple

import numpy as np

from monitor.engine.core.index import Index
from monitor.engine.core.kernel import loop, step
from monitor.engine.core.prefetch import prefetch
from monitor.engine.core.table import Dump, Migration, Table

_EMPTY = -1
_SIZE, _REUSED, _ROOM = range(3)


class Directory(NamedTuple):
    """What a kernel needs to find keys and admit them, until the table moves."""

    slots: np.ndarray
    """An open-addressing index of the rows, at most half full."""
    keys: np.ndarray
    changed: np.ndarray
    free: np.ndarray
    counts: np.ndarray
    """The table's size, the free rows that were taken again, and how many more keys fit."""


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
        return self._counts.item(_SIZE)

    @size.setter
    def size(self, size: int) -> None:
        self._counts[_SIZE] = size

    def __len__(self) -> int:
        return self.size - len(self._free) + self._counts.item(_REUSED)

    def used(self) -> np.ndarray:
        """The numbers of the rows in use."""
        return np.flatnonzero(self["key"][: self.size])

    def index(self, field: str) -> Index:
        """The rows in use, by a field that points at another table and is set on admission."""
        reached = self._counts[:_ROOM].tolist()
        if field not in self._derived:
            self._derived[field], used = (Index(len(self.rows)), reached), self.used()
            self._derived[field][0].add(used, self[field][used])
        index, (size, reused) = self._derived[field]
        if [size, reused] != reached:
            new = np.append(self._free[reused : reached[_REUSED]], np.arange(size, self.size))
            index.add(new, self[field][new])
            self._derived[field] = index, reached
        return index

    @property
    def directory(self) -> Directory:
        return Directory(self._slots, self["key"], self.changed, self._free, self._counts)

    def find(self, keys: np.ndarray) -> np.ndarray:
        """The row of each key, or -1."""
        rows = np.empty(len(keys), np.int32)
        _find(self._slots, self["key"], keys, rows)
        return rows

    def admit(self, key: np.uint64) -> int:
        """The row of a key, or -1 if it is new and the table is full."""
        while (row := _admit(self.directory, np.uint64(key))) < 0 and self.grow():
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
        """Free these rows."""
        self._write(numbers, np.zeros(1, self.rows.dtype), {})
        self.changed[numbers] = True
        self._reindex()

    def load(self, dump: Dump, migrate: Migration | None = None) -> None:
        """Keys may not be found until `finish_loading`, which so serves any number of dumps."""
        self.reserve(dump.size)
        numbers = np.frombuffer(dump.numbers, "<u4").astype(np.int64)
        before, added = self["key"][numbers], np.arange(self.size, dump.size)
        super().load(dump, migrate)
        differs = before != self["key"][numbers]
        self._is_indexed &= not before[differs].any() and 2 * self.size <= len(self._slots)
        if self._is_indexed:
            _link(self._slots, self["key"], numbers[differs])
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
        self._slots = np.full(1 << (2 * len(self.rows) - 1).bit_length(), _EMPTY, np.int32)
        _link(self._slots, self["key"], self.used())
        self._vacate(np.flatnonzero(self["key"][: self.size] == 0))
        self._is_indexed = True

    def _vacate(self, rows: np.ndarray) -> None:
        """Take those of some rows that have no key as all the free ones."""
        self._free, self._counts[_REUSED] = rows[self["key"][rows] == 0], 0
        most = min(self.capacity, len(self.rows) - 1, len(self._slots) // 2)
        self._counts[_ROOM] = max(most - len(self), 0)
        self._derived.clear()
        self.on_move()


@step
def _slot_of(slots: np.ndarray, row_keys: np.ndarray, key: np.uint64) -> np.int64:
    """The slot that holds the key, or the empty one where it belongs."""
    slot = np.int64(key) & (len(slots) - 1)
    while slots[slot] != _EMPTY and row_keys[slots[slot]] != key:
        slot = (slot + 1) & (len(slots) - 1)
    return slot


@step
def row_of(directory: Directory, key: np.uint64) -> int:
    """The row of a key, or -1."""
    return directory.slots[_slot_of(directory.slots, directory.keys, key)]


@step
def admit(directory: Directory, key: np.uint64) -> tuple[int, bool]:
    """The row of a key, marked as changed, and whether it is new. -1 if there is no room."""
    slot, counts = _slot_of(directory.slots, directory.keys, key), directory.counts
    row: Any = np.int64(directory.slots[slot])
    is_new = row == _EMPTY
    if is_new:
        if not counts[_ROOM]:
            return _EMPTY, False
        if counts[_REUSED] < len(directory.free):
            row, counts[_REUSED] = directory.free[counts[_REUSED]], counts[_REUSED] + 1
        else:
            row, counts[_SIZE] = counts[_SIZE], counts[_SIZE] + 1
        directory.slots[slot], directory.keys[row], counts[_ROOM] = row, key, counts[_ROOM] - 1
    directory.changed[row] = True
    return row, is_new


@step
def prefetch_keys(directory: Directory, far: np.uint64, near: np.uint64) -> None:
    """Start loading the slot of a key that is far ahead, and the row of one that is nearer."""
    mask = len(directory.slots) - 1
    prefetch(directory.slots, np.int64(far) & mask)
    prefetch(directory.keys, directory.slots[np.int64(near) & mask])


@loop
def _admit(directory: Directory, key: np.uint64) -> int:
    return admit(directory, key)[0]


@loop
def _find(slots: np.ndarray, row_keys: np.ndarray, keys: np.ndarray, rows: np.ndarray) -> None:
    for i in range(len(keys)):
        rows[i] = slots[_slot_of(slots, row_keys, keys[i])]


@loop
def _link(slots: np.ndarray, row_keys: np.ndarray, numbers: np.ndarray) -> None:
    for number in numbers:
        slots[_slot_of(slots, row_keys, row_keys[number])] = number
