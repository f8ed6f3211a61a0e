"""Sums over periods, from the pages and the open cells together. Times are minutes, as there."""

import math

import numpy as np

from monitor.engine.core.kernel import kernel
from monitor.engine.core.state import State
from monitor.engine.history import pages, slots
from monitor.engine.history.archive import DAY, SPANS, Archive, Pages
from monitor.engine.model import Columns

MOST_POINTS = 3000
"""Two days of minutes."""
_SERVICES_AT_ONCE = 8192  # their bins take 20 MB


class Reader:
    """Answers for services given by their rows. It changes nothing that is stored."""

    def __init__(self, state: State, archive: Archive) -> None:
        self._state, self._archive = state, archive
        self._window: tuple[list[bytes], np.ndarray, np.ndarray] | None = None

    def extent(self, rows: np.ndarray) -> tuple[int, int] | None:
        """From the first minute in which these services had calls to the end of the last."""
        periods = self._state.services["periods"][rows]
        periods = periods[periods["serial"] > 0]
        return (
            (int(periods["first"].min()), int(periods["last"].max()) + 1) if len(periods) else None
        )

    def totals(self, rows: np.ndarray, start: int, end: int) -> Columns:
        """Each service's figures over a period that the archive has widened."""
        serials = self._serials(rows)
        order, held = np.argsort(serials), self._archive.pages().covering(start, end)
        parts = []
        for part in np.array_split(order, len(order) // _SERVICES_AT_ONCE + 1):
            sums = _sum(held, serials[part], percentiles=True)
            self._add_cells(rows[part], start, end, sums)
            parts.append(slots.figures(sums))
        back = np.argsort(order)
        return {name: np.concatenate([part[name] for part in parts])[back] for name in parts[0]}

    def window(self, rows: np.ndarray, days: int) -> np.ndarray:
        """Each service's counts over the latest days. The pages' part is kept for the next time."""
        end = (int(self._state.now / 60) // DAY + 1) * DAY
        held = self._archive.pages().covering(end - days * DAY, end)
        if self._window is None or self._window[0] != held.data.tolist():
            serials = np.unique(np.append(self._serials(self._state.services.used()), 0))
            self._window = held.data.tolist(), serials, _sum(held, serials, percentiles=False)
        _, serials, filed = self._window
        wanted = self._serials(rows)
        found = np.searchsorted(serials, wanted) % len(serials)
        sums = filed[np.where(serials[found] == wanted, found, 0)]
        self._add_cells(rows, end - days * DAY, end, sums)
        return sums

    def points(self, row: int, start: int, end: int, step: float) -> Columns:
        """One service's figures in each step of a period that had calls."""
        rows = np.array([row])
        serials, (first, last) = self._serials(rows), self.extent(rows) or (0, 0)
        start, end = self._archive.widen(max(start, first), min(end, last))
        level, step = _fit_step(step, end - start, self._archive.level_at(start))

        held, cells = self._archive.pages(), self._cells()
        cells = cells[cells["serial"] == serials[0]]
        cells = cells[(cells["minute"] >= start) & (cells["minute"] < end)]
        if len(cells):
            held = held.updated(held.with_cells(cells))
        held = held.covering(start, end, level)
        numbers, points = np.unique(held.first // step, return_inverse=True)
        sums = slots.blank_sums(len(numbers), percentiles=True)
        for point, minute, span, data in zip(
            points.tolist(), held.first.tolist(), SPANS[held.level].tolist(), held.data, strict=True
        ):
            pages.add(np.frombuffer(data, np.uint8), minute, span, serials, sums[point : point + 1])

        bad, judged = sums[:, slots.WORST_BAD], sums[:, slots.WORST_JUDGED]
        columns = {
            "time": numbers * step * 60.0,
            "step": np.full(len(numbers), step * 60),
            **slots.figures(sums),
            "worst_time": np.where(bad > 0, sums[:, slots.WORST_MINUTE] * 60, np.nan),
            "worst_good_share": slots.share(judged - bad, judged),
        }
        return {name: values[columns["calls"] > 0] for name, values in columns.items()}

    def _serials(self, rows: np.ndarray) -> np.ndarray:
        return self._state.services["periods"]["serial"][rows].astype(np.int64)

    def _cells(self) -> np.ndarray:
        table = self._state.tables["history_cells"]
        return table["cell"][: table.size]

    def _add_cells(self, rows: np.ndarray, start: int, end: int, sums: np.ndarray) -> None:
        positions = np.full(self._state.services.size, -1)
        positions[rows] = np.arange(len(rows))
        _add_cells(self._cells(), positions, self._serials(rows), start, end, sums)


def _fit_step(wish: float, length: int, finest: int) -> tuple[int, int]:
    """The coarsest level that a step can be made of, and that step in whole pages of it."""
    if not wish:  # the finest level that is few enough points
        wish = SPANS[max(finest, int((length > MOST_POINTS * SPANS[:-1]).sum()))]
    wish = max(wish, length / MOST_POINTS, SPANS[finest])
    level = int((wish >= SPANS[1:]).sum())
    return level, math.ceil(wish / SPANS[level]) * int(SPANS[level])


def _sum(held: Pages, serials: np.ndarray, percentiles: bool) -> np.ndarray:
    sums = slots.blank_sums(len(serials), percentiles)
    for first, level, data in zip(held.first.tolist(), held.level, held.data, strict=True):
        pages.add(np.frombuffer(data, np.uint8), first, int(SPANS[level]), serials, sums)
    return sums


@kernel
def _add_cells(
    cells: np.ndarray,
    positions: np.ndarray,
    serials: np.ndarray,
    start: int,
    end: int,
    sums: np.ndarray,
) -> None:
    for cell in cells:
        position = positions[cell.service]
        if position >= 0 and serials[position] == cell.serial and start <= cell.minute < end:
            slots.add(sums, position, cell.slot, cell.weight)
