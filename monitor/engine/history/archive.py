"""The pages that are kept, and for how long. Times here are whole minutes since the epoch."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from monitor.engine.core.kernel import record
from monitor.engine.core.state import State
from monitor.engine.history import pages, sorting
from monitor.settings.limits import LimitsSettings

HOUR, DAY = 60, 1440
SPANS = np.array([1, HOUR, DAY])
"""The length of a page at each level. Every call is in one page of each."""
# Each level is kept from an edge of the next, so that pages cover any period once.
_EDGES = np.array([HOUR, DAY, DAY])

FIELDS = {
    "history_pages": {"page": record(first="i8", level="i4", length="i4")},  # no length: a free row
    "stream": {"archive": record(kept_from=("i8", len(SPANS)))},
}
TEXTS: dict[str, tuple[str, ...]] = {"history_pages": ("data",)}


class Pages(NamedTuple):
    """Some pages, as columns."""

    first: np.ndarray
    level: np.ndarray
    data: np.ndarray

    def take(self, chosen: np.ndarray) -> "Pages":
        return Pages(*(column[chosen] for column in self))

    def find(self, first: np.ndarray, level: np.ndarray | int) -> np.ndarray:
        """The position of each of these pages, or -1."""
        keys, wanted = self.first * len(SPANS) + self.level, first * len(SPANS) + level
        order = np.append(np.argsort(keys), -1)
        found = order[np.searchsorted(keys[order[:-1]], wanted)]
        return np.where(np.append(keys, -1)[found] == wanted, found, -1)

    def updated(self, changed: "Pages") -> "Pages":
        return _join([self.take(changed.find(self.first, self.level) < 0), changed])

    def covering(self, start: int, end: int, top_level: int = len(SPANS) - 1) -> "Pages":
        """The fewest pages that make up a period, none of them above `top_level`."""

        def fits(level: np.ndarray) -> np.ndarray:
            spans = SPANS[np.minimum(level, top_level)]
            first = self.first // spans * spans
            return (level <= top_level) & (first >= start) & (first + spans <= end)

        return self.take(fits(self.level) & ~fits(self.level + 1))

    def with_cells(self, cells: np.ndarray) -> "Pages":
        """The pages that some cells fall in, with those cells added."""
        cells, minutes, levels = sorting.by_serial(cells), np.zeros((len(cells), 2)), []
        held = np.append(self.data, np.array([b""], object))
        for level, span in enumerate(SPANS.tolist()):
            order, order_ends, first = sorting.by_page(cells, span)
            old = held[self.find(first, level)].tolist()
            joined, old_ends = np.frombuffer(b"".join(old), np.uint8), np.cumsum(_lengths(old))
            new, ends = pages.merge(joined, old_ends, cells, order, order_ends, span, minutes)
            whole = new[: ends[-1]].tobytes()
            data = np.array([whole[a:b] for a, b in pairwise([0, *ends.tolist()])], object)
            levels.append(Pages(first, np.full(len(first), level), data))
        return _join(levels)


class Archive:
    """Keeps each level for its days, or for less if the pages would outgrow their budget."""

    def __init__(self, state: State, limits: LimitsSettings) -> None:
        self._state, self._budget = state, limits.history_megabytes * 1e6
        days = [limits.history_days, limits.hour_days, limits.minute_days]
        self._lifetimes = np.minimum.accumulate(days)[::-1] * DAY

    @property
    def kept_from(self) -> np.ndarray:
        """For each level, the minute from which it is whole."""
        return self._state.stream["archive"]["kept_from"][0]

    @property
    def size(self) -> int:
        """The bytes of all pages."""
        return int(self._state.tables["history_pages"]["page"]["length"].sum())

    def pages(self) -> Pages:
        return self._held()[1]

    def level_at(self, minute: int) -> int:
        """The finest level that still holds a minute."""
        return int((minute < self.kept_from[:-1]).sum())

    def widen(self, start: int, end: int) -> tuple[int, int]:
        """The least period that pages can make up, around as much of this one as is kept."""
        start = max(start, int(self.kept_from[-1]))
        before, after = (int(SPANS[self.level_at(minute)]) for minute in (start, end - 1))
        return start // before * before, max(-(-end // after) * after, start // before * before)

    def file(self, cells: np.ndarray, now: int) -> None:
        """Add cells to their pages, and drop the pages that are too old or too many."""
        table = self._state.tables["history_pages"]
        rows, held = self._held()
        changed = held.with_cells(cells)
        self._keep_from((now - self._lifetimes) // _EDGES * _EDGES)
        self._make_room(held.updated(changed), now)
        self._write(rows[held.first < self.kept_from[held.level]], 0, 0, None, 0)

        changed = changed.take(changed.first >= self.kept_from[changed.level])
        rows = np.append(rows, -1)[held.find(changed.first, changed.level)]
        free, wanted = np.flatnonzero(table["page"]["length"][: table.size] == 0), (rows < 0).sum()
        size = table.size + max(int(wanted) - len(free), 0)
        rows[rows < 0] = np.append(free, np.arange(table.size, size))[:wanted]
        table.reserve(size)
        table.size = size
        self._write(rows, *changed, _lengths(changed.data))

    def _held(self) -> tuple[np.ndarray, Pages]:
        table = self._state.tables["history_pages"]
        rows = np.flatnonzero(table["page"]["length"][: table.size])
        page = table["page"][rows]
        return rows, Pages(page["first"], page["level"], table.texts["data"][rows])

    def _write(self, rows: np.ndarray, *columns: object) -> None:
        table = self._state.tables["history_pages"]
        page, data = table["page"], table.texts["data"]
        page["first"][rows], page["level"][rows], data[rows], page["length"][rows] = columns
        table.changed[rows] = True

    def _make_room(self, held: Pages, now: int) -> None:
        """Cut minutes and hours short by the same share of their days, and days only after them."""
        held = held.take(held.first >= self.kept_from[held.level])
        lengths = _lengths(held.data)
        if lengths.sum() <= self._budget:
            return
        wear = (now - held.first) / self._lifetimes[held.level]
        order = np.lexsort([wear, held.level < len(SPANS) - 1])
        dropped = held.take(order[np.cumsum(lengths[order]) > self._budget])
        ends = np.zeros(len(SPANS), np.int64)
        np.maximum.at(ends, dropped.level, dropped.first + SPANS[dropped.level])
        self._keep_from(-(-ends // _EDGES) * _EDGES)

    def _keep_from(self, minutes: np.ndarray) -> None:
        self.kept_from[:] = np.maximum.accumulate(np.maximum(self.kept_from, minutes)[::-1])[::-1]


def _join(parts: list[Pages]) -> Pages:
    return Pages(*map(np.concatenate, zip(*parts, strict=True)))


def _lengths(data: list[bytes] | np.ndarray) -> np.ndarray:
    return np.fromiter(map(len, data), np.int64, len(data))
