"""The pass that counts each call in its cell."""

import numpy as np

from monitor.engine.core.kernel import Record, loop, record, scramble, step
from monitor.engine.core.prefetch import ahead, prefetch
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
_AHEAD = 16  # further than in other passes, as each call takes so little time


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
        self._index = np.zeros(1 << (2 * self._room - 1).bit_length(), np.int32)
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
def _home(cell: Record) -> int:
    """Where the search for a cell starts. One minute's slots of a service lie together."""
    key = np.uint64(cell.serial) << np.uint64(32) | np.uint64(cell.minute)
    return np.int64(scramble(key)) + cell.slot


@step
def _place(index: np.ndarray, cells: np.ndarray, wanted: Record) -> int:
    """Where in the index a cell is, or belongs."""
    place = _home(wanted) & (len(index) - 1)
    while index[place]:
        cell = cells[index[place] - 1]
        if (
            cell.serial == wanted.serial
            and cell.minute == wanted.minute
            and cell.slot == wanted.slot
        ):
            break
        place = (place + slots.SLOTS + 1) & (len(index) - 1)  # odd, so it reaches every place
    return place


@loop
def _link(index: np.ndarray, cells: np.ndarray, size: int) -> None:
    """Fill an open-addressing index, at most half full, with each cell's row plus one."""
    for row in range(size):
        index[_place(index, cells, cells[row])] = row + 1


@loop
def _cells_of(
    services: np.ndarray, streams: np.ndarray, calls: np.ndarray, cells: np.ndarray
) -> None:
    """Write a cell for each call."""
    for position, call in enumerate(calls):
        prefetch(services, ahead(calls, position, _AHEAD).service)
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
    mask = len(index) - 1
    for position in range(start, len(new)):
        cell = new[position]
        prefetch(index, _home(ahead(new, position, 2 * _AHEAD)) & mask)
        prefetch(cells, index[_home(ahead(new, position, _AHEAD)) & mask] - 1)
        place = _place(index, cells, cell)
        if index[place]:
            cells[index[place] - 1].weight += cell.weight
        elif size < room:
            cells[size], size = cell, size + 1
            index[place] = size
        else:
            return position, size
        changed[index[place] - 1] = True
    return len(new), size
