"""Choose which services, users and pairs get series."""

from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from monitor.methods import METHODS
from monitor.serve.metrics.catalog import DECLARED

TOP_RANKS = 3
MOST_GROUPS = 1000
"""Their four series each come on top of the budget."""
HEADLINE = {
    "service_trust": "trust",
    "service_trust_low": "low",
    "service_trust_high": "high",
    "service_rank": "rank",
}
PERCENTILES = {"50": "p50", "90": "p90", "99": "p99"}
USERS = {
    "user_reputation": "reputation",
    "user_calls_total": "calls",
    "user_good_calls_total": "good",
}


@dataclass(frozen=True, slots=True)
class Budget:
    """How many of each kind may be exported."""

    services: int
    """With trust, its interval, rank and state."""
    details: int
    """Services that also have response times, counts and the methods' scores."""
    users: int
    pairs: int

    @classmethod
    def of(cls, series: int) -> "Budget":
        """Split a number of series: six tenths, two tenths, a tenth and a tenth."""
        tenth = series // 10
        headline = len(HEADLINE) + 1  # and the state
        details = len(DECLARED) + len(PERCENTILES) + len(METHODS) + 2  # objective info, dissent
        return cls(6 * tenth // headline, 2 * tenth // details, tenth // len(USERS), tenth)


def most_wanted(table: pa.Table, name: str, alerting: pa.Array, room: int) -> pa.Table:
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
