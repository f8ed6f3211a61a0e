"""Find a table's rows by key, and admit new keys: open addressing with linear probing.

A slot holds a row and the low half of its key. So a search reads no row but the one that it finds.
"""

from typing import Any, NamedTuple

import numpy as np

from monitor.engine.core.kernel import loop, step
from monitor.engine.core.prefetch import ahead, prefetch

EMPTY = -1
SIZE, REUSED, ROOM = range(3)
FAR, NEAR = 32, 16
"""How far ahead a key's slot is fetched, and then its row."""

_i64: Any = np.int64
_LOW = (1 << 32) - 1


class Directory(NamedTuple):
    """What a kernel needs of a table, until that moves."""

    slots: np.ndarray
    """At most half of them are in use."""
    keys: np.ndarray
    changed: np.ndarray
    free: np.ndarray
    counts: np.ndarray
    """The table's size, the free rows that were taken again, and how many more keys fit."""


@step
def _entry(key: np.uint64, row: int) -> int:
    return _i64(key) << 32 | row


@step
def _row(entry: int) -> int:
    return _i64(np.int32(entry))


@step
def _candidate(slots: np.ndarray, start: int, key: np.uint64) -> int:
    """The first slot from `start` on that is empty, or may be the key's."""
    mask = len(slots) - 1
    slot = start & mask
    while (slots[slot] != EMPTY) & ((slots[slot] >> 32 ^ _i64(key)) & _LOW != 0):
        slot = (slot + 1) & mask
    return slot


@step
def _slot_of(slots: np.ndarray, keys: np.ndarray, key: np.uint64) -> int:
    """The slot that holds the key, or the empty one where it belongs."""
    slot = _candidate(slots, _i64(key), key)
    while slots[slot] != EMPTY and keys[_row(slots[slot])] != key:
        slot = _candidate(slots, slot + 1, key)
    return slot


@step
def row_of(directory: Directory, key: np.uint64) -> int:
    """The row of a key, or -1."""
    return _row(directory.slots[_slot_of(directory.slots, directory.keys, key)])


@step
def admit(directory: Directory, key: np.uint64) -> tuple[int, bool]:
    """The row of a key, marked as changed, and whether it is new. -1 if there is no room."""
    slot, counts = _slot_of(directory.slots, directory.keys, key), directory.counts
    row = _row(directory.slots[slot])
    is_new = row == EMPTY
    if is_new:
        if not counts[ROOM]:
            return EMPTY, False
        if counts[REUSED] < len(directory.free):
            row, counts[REUSED] = directory.free[counts[REUSED]], counts[REUSED] + 1
        else:
            row, counts[SIZE] = counts[SIZE], counts[SIZE] + 1
        directory.slots[slot], directory.keys[row] = _entry(key, row), key
        counts[ROOM] -= 1
    directory.changed[row] = True
    return row, is_new


@step
def prefetch_keys(directory: Directory, far: np.uint64, near: np.uint64) -> None:
    """Start loading for the keys that are `FAR` and `NEAR` ahead."""
    slots = directory.slots
    prefetch(slots, _i64(far) & (len(slots) - 1))
    prefetch(directory.keys, _row(slots[_candidate(slots, _i64(near), near)]))


@loop
def admit_one(directory: Directory, key: np.uint64) -> int:
    return admit(directory, key)[0]


@loop
def find(slots: np.ndarray, row_keys: np.ndarray, keys: np.ndarray, rows: np.ndarray) -> None:
    for i in range(len(keys)):
        rows[i] = _row(slots[_slot_of(slots, row_keys, keys[i])])


@step
def _slot_with(slots: np.ndarray, keys: np.ndarray, position: int, row: int) -> int:
    """The first slot of a key's search that has this row, or that is `EMPTY` if that is given."""
    mask = len(slots) - 1
    prefetch(slots, _i64(ahead(keys, position, FAR)) & mask)
    slot = _i64(keys[position]) & mask
    while _row(slots[slot]) != row:
        slot = (slot + 1) & mask
    return slot


@loop
def link(slots: np.ndarray, keys: np.ndarray, rows: np.ndarray) -> None:
    """Give slots to some rows that have none. `keys` are theirs."""
    for i, key in enumerate(keys):
        slots[_slot_with(slots, keys, i, EMPTY)] = _entry(key, rows[i])


@loop
def unlink(slots: np.ndarray, keys: np.ndarray, rows: np.ndarray) -> None:
    """Take their slots back. Later entries move into each gap, so that no search ends there."""
    mask = len(slots) - 1
    for i, row in enumerate(rows):
        gap = _slot_with(slots, keys, i, row)
        slot = (gap + 1) & mask
        while slots[slot] != EMPTY:
            if (slot - (slots[slot] >> 32)) & mask >= (slot - gap) & mask:
                slots[gap], gap = slots[slot], slot
            slot = (slot + 1) & mask
        slots[gap] = EMPTY
