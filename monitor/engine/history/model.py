"""The pass that counts each call in its cell."""

import numpy as np

from monitor.engine.core.kernel import Record, loop, record, scramble, step
from monitor.engine.core.prefetch import prefetch, upcoming
from monitor.engine.core.state import State
from monitor.engine.history import archive, slots, targets
from monitor.engine.history.archive import Archive
from monitor.engine.history.reading import Reader
from monitor.engine.model import Columns, Model
from monitor.inputs.call_columns import CallColumns
from monitor.settings import Settings

# Filing rewrites the pages of the hour and the day, which hold some 50 slots for each active
# service. So it waits for as many cells, within these bounds, to add a constant to each one's cost.
CELLS_A_SERVICE, FEWEST_CELLS, MOST_CELLS = 64, 1 << 14, 1 << 19
# A call joins an open cell only if a small index still has that, by its row and some bits of its
# hash. Else it opens another, which is quicker than a search, and filing adds the two up.
_RECENT = 1 << 16


class PeriodTotals(Model):
    """Counts each call in the minute of its own stamp, however late it comes.

    Pages know a service by its serial, which is never given twice. So one that is evicted or
    deleted loses its history at once, and its bytes go when their pages do.
    """

    fields = archive.FIELDS | {
        "services": {"periods": record(serial="u4", first="u4", last="u4")},  # minutes with calls
        "history_cells": {"cell": slots.CELL},
        "stream": archive.FIELDS["stream"] | {"periods": record(serials="u4", room="i4")},
    }
    texts = archive.TEXTS

    def __init__(self, state: State, settings: Settings) -> None:
        super().__init__(state, settings)
        self.archive = Archive(state, settings.limits)
        self.reader = Reader(state, self.archive)
        self._cells_of = state.bind(
            _cells_of, lambda: (state.services["periods"], state.stream["periods"])
        )
        self._count = state.bind(_count, self._open_cells)
        self._index, self._indexed, self._room = np.empty(0, np.int32), -1, 0

    def learn(self, calls: np.ndarray, source: CallColumns) -> None:
        table, new = self.state.tables["history_cells"], np.empty(len(calls), slots.CELL)
        self._cells_of.run(calls, new)
        position = 0
        while position < len(calls):
            if self._indexed != self.state.loads:
                self._reindex()
            table.reserve(min(table.size + len(calls), self._room))
            position, table.size = self._count.run(new, position, table.size)
            if position < len(calls):
                self._file(int(calls["time"][position] / 60))

    def service_columns(self, rows: np.ndarray) -> Columns:
        figures = slots.figures(self.reader.window(rows, targets.WINDOW_DAYS))
        budgets = targets.budgets(self.state, self.settings.objectives, rows, figures)
        return {
            "window_calls": figures["judged"],
            "window_failures": figures["failures"],
            "availability": figures["availability"],
            **{name: budgets[name] for name in ("target", "budget", "budget_spent", "budget_left")},
        }

    def _open_cells(self) -> tuple:
        table = self.state.tables["history_cells"]
        return table["cell"], table.changed, self._room, self._index

    def _reindex(self) -> None:
        table = self.state.tables["history_cells"]
        self._room = max(int(self.state.stream["periods"]["room"][0]), FEWEST_CELLS)
        self._index = np.zeros(_RECENT, np.int32)
        _link(self._index, table["cell"], table.size)
        self._indexed = self.state.loads
        self._count.release()

    def _file(self, now: int) -> None:
        table = self.state.tables["history_cells"]
        cells = table["cell"][: table.size]
        # A few stray stamps can move the clock for a moment, and must not make all else old.
        self.archive.file(cells, min(now, int(np.median(cells["minute"][::16]))))
        active = np.count_nonzero(np.bincount(cells["service"]))
        self.state.stream["periods"]["room"] = min(CELLS_A_SERVICE * active, MOST_CELLS)
        table.size, self._indexed = 0, -1


@step
def _hash(cell: Record) -> int:
    """One minute's slots of a service lie together in the index."""
    key = np.uint64(cell.serial) << np.uint64(32) | np.uint64(cell.minute)
    return np.int64(scramble(key)) + cell.slot


@step
def _entry(cell: Record, row: int) -> np.int32:
    return np.int32(_hash(cell) >> 32 & -MOST_CELLS | row)


@step
def _is_same(cell: Record, other: Record) -> bool:
    return (cell.serial, cell.minute, cell.slot) == (other.serial, other.minute, other.slot)


@loop
def _link(index: np.ndarray, cells: np.ndarray, size: int) -> None:
    for row in range(size):
        index[_hash(cells[row]) % _RECENT] = _entry(cells[row], row)


@loop
def _cells_of(
    services: np.ndarray, streams: np.ndarray, calls: np.ndarray, cells: np.ndarray
) -> None:
    """Write a cell for each call."""
    for position, call in enumerate(calls):
        prefetch(services, upcoming(calls, position).service)
        cell, service = cells[position], services[call.service]
        cell.minute = minute = np.uint32(np.int64(call.stamp) // 60)
        if not service.serial:
            streams[0].serials += 1
            service.serial, service.first = streams[0].serials, minute
        service.first, service.last = min(service.first, minute), max(service.last, minute)
        cell.serial, cell.service = service.serial, call.service
        cell.slot, cell.weight = slots.slot_of(call), call.reported_weight


@loop
def _count(
    cells: np.ndarray,
    changed: np.ndarray,
    room: int,
    index: np.ndarray,
    new: np.ndarray,
    start: int,
    size: int,
) -> tuple[int, int]:
    """Add cells to the open ones until one finds no room. Return its position, and the new size."""
    for position in range(start, len(new)):
        cell = new[position]
        prefetch(index, _hash(upcoming(new, position)) % _RECENT)
        place = _hash(cell) % _RECENT
        row = index[place] % MOST_CELLS
        if index[place] == _entry(cell, row) and row < size and _is_same(cells[row], cell):
            cells[row].weight += cell.weight
        elif size < room:
            row, size = size, size + 1
            cells[row], index[place] = cell, _entry(cell, row)
        else:
            return position, size
        changed[row] = True
    return len(new), size
