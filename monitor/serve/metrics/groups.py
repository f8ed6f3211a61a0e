"""The series of groups. They count every service, also those that the series budget leaves out."""

from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc

from monitor.engine.history import queries as history
from monitor.engine.history.targets import WINDOW_DAYS
from monitor.engine.scores.activity import Activity
from monitor.serve.metrics.catalog import Family
from monitor.views.shards import Shards
from monitor.views.totals import latest_time

_DAY = 86_400
_OF_SERVICES = ("window_calls", "window_failures", "budget", "budget_spent")
_SUMS = ("judged", "failures", "unserved", *_OF_SERVICES)


def read_groups(shards: Shards) -> pa.Table:
    """Each shard's counts for a group: so far, and of the budget's calls that had no upstream."""
    end = ((latest_time(shards) or 0) // _DAY + 1) * _DAY
    window, tables = (end - WINDOW_DAYS * _DAY, end), []
    for shard in shards:
        tables.append(shard.engine[Activity].group_totals())
        tables.append(
            history.unserved(shard.engine, window, None).rename_columns({"calls": "unserved"})
        )
    return pa.concat_tables(tables, promote_options="default")


def group_metrics(groups: pa.Table, services: pa.Table, room: int) -> Iterator[Family]:
    """The series of the `room` busiest groups."""
    parts = [groups, services.select(["group", *_OF_SERVICES])]
    sums = pa.concat_tables(parts, promote_options="default").group_by("group")
    table = sums.aggregate(
        [(name, "sum", pc.ScalarAggregateOptions(min_count=0)) for name in _SUMS]
    )
    table = table.rename_columns({f"{name}_sum": name for name in _SUMS})
    rows = table.sort_by([("judged", "descending"), ("group", "ascending")])[:room].to_pylist()
    yield Family("group_judged_total", ((row["group"], row["judged"]) for row in rows))
    yield Family("group_failures_total", ((row["group"], row["failures"]) for row in rows))
    yield Family(
        "group_availability_ratio",
        (
            (row["group"], (row["window_calls"] - row["window_failures"]) / calls)
            for row in rows
            if (calls := row["window_calls"] + row["unserved"])
        ),
    )
    yield Family(
        "group_error_budget_left_ratio",
        (
            (row["group"], 1 - (row["budget_spent"] + row["unserved"]) / row["budget"])
            for row in rows
            if row["budget"]
        ),
    )
