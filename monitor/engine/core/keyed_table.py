"""A table whose rows are found by key, and which never outgrows its capacity."""

from collections.abc import Callable

import numpy as np

from monitor.engine.core.index import Index
from monitor.engine.core.kernel import kernel, step
from monitor.engine.core.table import Dump, Migration, Table

_EMPTY = -1


class KeyedTable(Table):
    """Rows with a `key`, which is zero in a free row. A new key takes the lowest free row."""

    def __init__(
        self, capacity: int, fields: dict[str, np.dtype | str], texts: tuple[str, ...] = ()
    ) -> None:
        super().__init__({"key": "u8", **fields}, texts)
        self.capacity = capacity
        self._free: np.ndarray
        self._is_indexed: bool
        self._reindex()

    def __len__(self) -> int:
        return self.size - len(self._free)

    def used(self) -> np.ndarray:
        """The numbers of the rows in use."""
        return np.flatnonzero(self["key"][: self.size])

    def index(self, field: str) -> Index:
        """The rows in use, by a field that points at another table. `point` sets that field."""
        if field not in self._derived:
            self._derived[field], used = Index(len(self.rows)), self.used()
            self._derived[field].add(used, self[field][used])
        return self._derived[field]

    def point(self, field: str, rows: np.ndarray, parents: np.ndarray) -> None:
        """Make new rows point at rows of another table."""
        self[field][rows] = parents
        if field in self._derived:
            self._derived[field].add(rows, parents)

    @property
    def directory(self) -> tuple[np.ndarray, np.ndarray]:
        """What a kernel needs for `row_of`, until rows are next admitted or evicted."""
        return self._slots, self["key"]

    def find(self, keys: np.ndarray) -> np.ndarray:
        """The row of each key, or -1."""
        return _find(self._slots, self["key"], keys)

    def admit(
        self, keys: np.ndarray, before_moving: Callable[[], object] = lambda: None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Give rows to the keys, up to the first that does not fit, and mark them as changed.

        Returns the rows, and the positions in `keys` that took a new one. `before_moving` is
        called first if the rows must move in memory.
        """
        rows = self.find(keys)
        room = _touch(rows, self.changed)
        if not room:
            return rows, np.empty(0, np.int64)
        room = max(0, min(room, self.capacity - len(self)))
        if 2 * (self.size + room) > len(self._slots):
            self._reindex(room)
        free = self._free[:room]
        spare = np.concatenate([free, np.arange(self.size, self.size + room - len(free))])
        if (size := self.size + room - len(free)) >= len(self.rows):
            before_moving()
            self.reserve(size)
        fitted, newcomers = _insert(self._slots, self["key"], self.changed, keys, rows, spare)
        self.size += max(0, len(newcomers) - len(free))
        self._free = self._free[len(newcomers) :]
        return rows[:fitted], newcomers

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
            free = np.concatenate([self._free, added])
            self._free = free[self["key"][free] == 0]

    def finish_loading(self) -> None:
        if not self._is_indexed:
            self._reindex()

    def _length_for(self, size: int) -> int:
        """The capacity, halved some times: then two copies never take more than a full table."""
        if size > self.capacity:
            return super()._length_for(size)
        return (self.capacity >> ((self.capacity // size).bit_length() - 1)) + 1

    def _reindex(self, room: int = 0) -> None:
        """Rebuild the open-addressing index, at most a third full."""
        self._slots = np.full(1 << (3 * (self.size + room + 4)).bit_length(), _EMPTY, np.int32)
        self._free = np.flatnonzero(self["key"][: self.size] == 0)
        _link(self._slots, self["key"], self.used())
        self._is_indexed = True


@step
def _slot_of(slots: np.ndarray, row_keys: np.ndarray, key: np.uint64) -> np.int64:
    """The slot that holds the key, or the empty one where it belongs."""
    slot = np.int64(key) & (len(slots) - 1)
    while slots[slot] != _EMPTY and row_keys[slots[slot]] != key:
        slot = (slot + 1) & (len(slots) - 1)
    return slot


@step
def row_of(directory: tuple[np.ndarray, np.ndarray], key: np.uint64) -> int:
    """The row of a key, or -1."""
    return directory[0][_slot_of(directory[0], directory[1], key)]


@kernel
def _find(slots: np.ndarray, row_keys: np.ndarray, keys: np.ndarray) -> np.ndarray:
    # The first two loops have no branch to mispredict, so their cache misses overlap.
    rows = np.empty(len(keys), np.int32)
    found = np.empty(len(keys), np.uint64)
    for i in range(len(keys)):
        rows[i] = slots[np.int64(keys[i]) & (len(slots) - 1)]
    for i in range(len(keys)):
        found[i] = row_keys[rows[i]]
    for i in range(len(keys)):
        if found[i] != keys[i]:
            rows[i] = slots[_slot_of(slots, row_keys, keys[i])]
    return rows


@kernel
def _touch(rows: np.ndarray, changed: np.ndarray) -> int:
    """Mark the rows that were found, and count those that were not."""
    missing = 0
    for row in rows:
        if row == _EMPTY:
            missing += 1
        else:
            changed[row] = True
    return missing


@kernel
def _insert(
    slots: np.ndarray,
    row_keys: np.ndarray,
    changed: np.ndarray,
    keys: np.ndarray,
    rows: np.ndarray,
    spare: np.ndarray,
) -> tuple[int, np.ndarray]:
    newcomers = np.empty(len(spare), np.int64)
    taken = 0
    for i in range(len(keys)):
        if rows[i] == _EMPTY:
            slot = _slot_of(slots, row_keys, keys[i])
            if slots[slot] == _EMPTY:
                if taken == len(spare):
                    return i, newcomers
                slots[slot] = spare[taken]
                row_keys[spare[taken]] = keys[i]
                changed[spare[taken]] = True
                newcomers[taken] = i
                taken += 1
            rows[i] = slots[slot]
    return len(keys), newcomers[:taken]


@kernel
def _link(slots: np.ndarray, row_keys: np.ndarray, numbers: np.ndarray) -> None:
    for number in numbers:
        slots[_slot_of(slots, row_keys, row_keys[number])] = number
