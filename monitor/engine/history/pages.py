"""A page: every service's slots in one minute, hour or day, at one or two bytes a slot.

It is a run of entries in the order of the services' serials. An entry is two varints, the step from
the last serial and its own length, and then its used slots in order. A slot is a byte that holds
the number of slots skipped and the weight; one that does not fit goes on in a varint, and a weight
that is no whole number in eight bytes.
"""

from typing import Any

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from monitor.engine.core.kernel import kernel, step
from monitor.engine.core.prefetch import ahead, prefetch
from monitor.engine.history import slots
from monitor.engine.history.slots import SLOTS, WORST_BAD, WORST_JUDGED, WORST_MINUTE

_i64: Any = np.int64
_MOST_SKIPPED, _MOST_WEIGHT, _FRACTION = 7, 31, 0
_SLOT_BYTES = 12
# What one cell can add to a page: an entry's start, its own slot, and the three of a worst minute.
_CELL_BYTES = 8 + 4 * _SLOT_BYTES
_NO_SERIAL = 1 << 32
_AHEAD = 16


@step
def _put_varint(data: np.ndarray, at: int, value: int) -> int:
    while value >= 128:
        data[at], at, value = value & 127 | 128, at + 1, value >> 7
    data[at] = value
    return at + 1


@step
def _get_varint(data: np.ndarray, at: int) -> tuple[int, int]:
    value = shift = 0
    while data[at] >= 128:
        value, shift, at = value | (_i64(data[at]) & 127) << shift, shift + 7, at + 1
    return value | _i64(data[at]) << shift, at + 1


@step
def _put_slot(data: np.ndarray, at: int, skipped: int, weight: float) -> int:
    whole = _i64(weight) if weight < 2.0**53 and _i64(weight) == weight else _FRACTION
    data[at], at = min(skipped, _MOST_SKIPPED) << 5 | min(whole, _MOST_WEIGHT), at + 1
    if skipped >= _MOST_SKIPPED:
        at = _put_varint(data, at, skipped - _MOST_SKIPPED)
    if whole >= _MOST_WEIGHT:
        at = _put_varint(data, at, whole - _MOST_WEIGHT)
    elif whole == _FRACTION:
        bits = np.float64(weight).view(np.int64)
        for byte in range(8):
            data[at + byte] = bits >> 8 * byte & 255
        at += 8
    return at


@step
def _get_slot(data: np.ndarray, at: int, last: int) -> tuple[int, float, int]:
    """The slot after `last`, its weight, and where the next one starts."""
    skipped, whole, at = _i64(data[at]) >> 5, _i64(data[at]) & _MOST_WEIGHT, at + 1
    if skipped == _MOST_SKIPPED:
        more, at = _get_varint(data, at)
        skipped += more
    if whole == _MOST_WEIGHT:
        more, at = _get_varint(data, at)
        whole += more
    elif whole == _FRACTION:
        for byte in range(8):
            whole |= _i64(data[at + byte]) << 8 * byte
        return last + 1 + skipped, _i64(whole).view(np.float64), at + 8
    return last + 1 + skipped, np.float64(whole), at


@step
def _next_entry(data: np.ndarray, at: int, end: int, last: int) -> tuple[int, int, int]:
    """The serial of the entry at `at`, and where its slots start and end."""
    if at == end:
        return _NO_SERIAL, end, end
    distance, at = _get_varint(data, at)
    length, at = _get_varint(data, at)
    return last + distance, at, at + length


@step
def _put_entry(
    data: np.ndarray, at: int, distance: int, source: np.ndarray, start: int, end: int
) -> int:
    at = _put_varint(data, _put_varint(data, at, distance), end - start)
    for offset in range(end - start):
        data[at + offset] = source[start + offset]
    return at + end - start


@step
def _is_worse(minute: float, bad: float, worst_minute: float, worst_bad: float) -> bool:
    """A minute's bad calls only grow, so the worst stays right whenever more calls are filed."""
    return bad > worst_bad or (bad == worst_bad and minute <= worst_minute)


@step
def _judge(slot: int, weight: float, bad: float, judged: float) -> tuple[float, float]:
    column = slots.column_of(slot)
    is_bad = column == slots.FAILED or column == slots.SLOW
    return bad + weight * is_bad, judged + weight * (is_bad or column == slots.GOOD)


@step
def _gather(weights: np.ndarray, used: np.ndarray, slot: int, weight: float) -> None:
    weights[slot] += weight
    used[slot >> 6] |= 1 << (slot & 63)


@step
def _scatter(weights: np.ndarray, used: np.ndarray, data: np.ndarray) -> tuple[int, float, float]:
    """Encode and clear the gathered slots. Return their length, and their bad and judged calls."""
    at, last, bad, judged = 0, -1, 0.0, 0.0
    for word in range(len(used)):
        while used[word]:
            slot = 64 * word + trailing_zeros(used[word])  # type: ignore[call-arg]
            used[word] &= used[word] - 1
            at, last = _put_slot(data, at, slot - last - 1, weights[slot]), slot
            bad, judged = _judge(slot, weights[slot], bad, judged)
            weights[slot] = 0
    return at, bad, judged


@kernel
def merge(
    old: np.ndarray,
    old_ends: np.ndarray,
    cells: np.ndarray,
    order: np.ndarray,
    order_ends: np.ndarray,
    span: int,
    minutes: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Add cells to pages of `span` minutes, which lie end to end, and return them in that form.

    `order` lists the cells by page and serial. `minutes` has the bad and the judged calls of each
    cell's whole minute: a merge of minutes writes it, and the others read it.
    """
    new, ends = np.empty(len(old) + _CELL_BYTES * len(cells), np.uint8), np.empty_like(old_ends)
    weights, used = np.zeros(SLOTS), np.zeros(SLOTS // 64 + 1, np.int64)
    entry = np.empty(SLOTS * _SLOT_BYTES, np.uint8)
    at = stop = position = 0
    for page in range(len(ends)):
        written = 0
        held, start, stop = _next_entry(old, stop, old_ends[page], 0)
        while held != _NO_SERIAL or position < order_ends[page]:
            first, serial = position, _NO_SERIAL
            if position < order_ends[page]:
                serial = _i64(cells[order[position]].serial)
            if held < serial:
                at, written = _put_entry(new, at, held - written, old, start, stop), held
                held, start, stop = _next_entry(old, stop, old_ends[page], held)
                continue
            if held == serial:
                slot = -1
                while start < stop:
                    slot, weight, start = _get_slot(old, start, slot)
                    _gather(weights, used, slot, weight)
                held, start, stop = _next_entry(old, stop, old_ends[page], held)
            while position < order_ends[page] and cells[order[position]].serial == serial:
                prefetch(cells, ahead(order, position, _AHEAD))
                number, position = order[position], position + 1
                cell = cells[number]
                _gather(weights, used, cell.slot, cell.weight)
                if span > 1 and minutes[number, 0] > 0:
                    minute, bad = np.float64(cell.minute % span + 1), minutes[number, 0]
                    if _is_worse(minute, bad, weights[WORST_MINUTE], weights[WORST_BAD]):
                        weights[WORST_MINUTE], weights[WORST_BAD] = minute, bad
                        weights[WORST_JUDGED] = minutes[number, 1]
                        used[0] |= 1 << WORST_MINUTE | 1 << WORST_BAD | 1 << WORST_JUDGED
            length, bad, judged = _scatter(weights, used, entry)
            at, written = _put_entry(new, at, serial - written, entry, 0, length), serial
            for each in range(first, position if span == 1 and bad > 0 else first):
                minutes[order[each], 0], minutes[order[each], 1] = bad, judged
        ends[page] = at
    return new, ends


@kernel
def add(
    page: np.ndarray, first_minute: int, span: int, serials: np.ndarray, sums: np.ndarray
) -> None:
    """Add a page to the row of sums of each of these serials, which are in order."""
    serial = stop = row = 0
    while True:
        serial, start, stop = _next_entry(page, stop, len(page), serial)
        while row < len(serials) and serials[row] < serial:
            row += 1
        if row == len(serials):
            return
        if serials[row] > serial:
            continue
        slot, minute, bad, judged = -1, np.float64(first_minute), 0.0, 0.0
        while start < stop:
            slot, weight, start = _get_slot(page, start, slot)
            if slot > WORST_JUDGED:
                slots.add(sums, row, slot, weight)
                if span == 1:
                    bad, judged = _judge(slot, weight, bad, judged)
            elif slot == WORST_MINUTE:
                minute += weight - 1
            elif slot == WORST_BAD:
                bad = weight
            else:
                judged = weight
        if bad > 0 and _is_worse(minute, bad, sums[row, WORST_MINUTE], sums[row, WORST_BAD]):
            sums[row, WORST_MINUTE], sums[row, WORST_BAD] = minute, bad
            sums[row, WORST_JUDGED] = judged
