"""Choose which services, users and pairs get series."""

from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from monitor.methods import METHODS

TOP_RANKS = 3


@dataclass(frozen=True, slots=True)
class Budget:
    """How many of each kind may be exported."""

    services: int
    """With trust, its interval and rank."""
    details: int
    """Services that also have response times, counts and the methods' scores."""
    users: int
    pairs: int

    @classmethod
    def of(cls, series: int) -> "Budget":
        """Split a number of series: a half, three tenths, a tenth and a tenth."""
        tenth = series // 10
        return cls(5 * tenth // 4, 3 * tenth // (8 + len(METHODS)), tenth // 3, tenth)


def most_wanted(table: pa.Table, name: str, alerting: pa.ChunkedArray, room: int) -> pa.Table:
    """Every alerting row, then while there is room each group's best and then the busiest.

    Calls are counted since the start, so the choice is steady from one scrape to the next.
    """
    keys = {"alerting": pc.is_in(table[name], alerting)}
    if "rank" in table.column_names:
        keys["top"] = pc.less_equal(table["rank"], TOP_RANKS)
    keys |= {"calls": table["calls"], "name": table[name]}
    order = pc.sort_indices(pa.table(keys), [(key, "descending") for key in keys])
    return table.take(order[: max(room, pc.sum(keys["alerting"], min_count=0).as_py())])


def most_unusual(pairs: pa.Table, room: int) -> pa.Table:
    """The pairs whose own trust is furthest from the shared score."""
    gap = pc.abs(pc.subtract(pairs["trust"], pairs["shared_trust"]))
    return pairs.take(pc.array_sort_indices(gap, "descending")[:room])
