"""Put cells in the order of the pages, by counting, which is several times as fast as comparing."""

import numpy as np

from monitor.engine.core.kernel import kernel
from monitor.engine.core.prefetch import ahead, prefetch

_DIGIT, _AHEAD = 16, 32


@kernel
def _stable_order(numbers: np.ndarray) -> np.ndarray:
    """A radix sort, which takes one round unless the numbers are far apart."""
    least = np.int64(numbers.min())
    spread, mask, shift = numbers.max() - least, (1 << _DIGIT) - 1, 0
    order = np.arange(len(numbers), dtype=np.int32)
    while spread >> shift:
        starts = np.zeros(min(spread >> shift, mask) + 2, np.int32)
        for number in numbers:
            starts[((number - least) >> shift & mask) + 1] += 1
        starts, before, order = np.cumsum(starts), order, np.empty_like(order)
        for position in before:
            digit = (numbers[position] - least) >> shift & mask
            order[starts[digit]] = position
            starts[digit] += 1
        shift += _DIGIT
    return order


@kernel
def by_serial(cells: np.ndarray) -> np.ndarray:
    """A sorted copy."""
    ordered, order = np.empty(len(cells), cells.dtype), _stable_order(cells["serial"].copy())
    for place, position in enumerate(order):
        prefetch(cells, ahead(order, place, _AHEAD))
        ordered[place] = cells[position]
    return ordered


@kernel
def by_page(cells: np.ndarray, span: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The cells' order by their page, where each page's part of it ends, and its first minute."""
    numbers = np.empty(len(cells), np.uint32)
    for position, cell in enumerate(cells):
        numbers[position] = cell.minute // np.uint32(span)
    order, count = _stable_order(numbers), 0
    ends, first = np.empty((2, len(cells)), np.int64)
    for place, position in enumerate(order):
        if not count or numbers[position] * span != first[count - 1]:
            first[count], count = numbers[position] * span, count + 1
        ends[count - 1] = place + 1
    return order, ends[:count].copy(), first[:count].copy()
