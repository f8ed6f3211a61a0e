"""How the services of all shards did over a period."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from monitor.engine.history import queries
from monitor.engine.history.queries import Period
from monitor.engine.queries import rows_of
from monitor.errors import NotFoundError
from monitor.views.services import list_standings
from monitor.views.shards import Shards, nearest, owner_of
from monitor.views.steps import step_for

CHARTED_SERVICES, CHART_POINTS = 30, 120

Row = dict[str, Any]


def report(
    shards: Shards,
    start: float | None = None,
    end: float | None = None,
    group: str | None = None,
    services: Sequence[str] = (),
    charts: bool = False,
) -> Row:
    """What `GET /v1/report` answers, in plain values. `services` are names or patterns with `*`.

    `charts` adds the history of the services that matter most.
    """
    document = report_tables(shards, start, end, group, services, charts)
    return {name: v.to_pylist() if isinstance(v, pa.Table) else v for name, v in document.items()}


def report_tables(
    shards: Shards,
    start: float | None,
    end: float | None,
    group: str | None,
    services: Sequence[str],
    charts: bool,
) -> Row:
    """The same, with the lists that may be long as Arrow tables."""
    period = _common_period(shards, start, end)
    only = services[0] if len(services) == 1 and "*" not in services[0] else None
    totals, incidents = (
        pa.concat_tables(query(shard.engine, period, group, only) for shard in shards)
        for query in (queries.totals, queries.incidents)
    )
    unserved = pa.concat_tables(queries.unserved(shard.engine, period, group) for shard in shards)
    if group is not None and not any(len(rows_of(shard.engine, group)) for shard in shards):
        names = list_standings(shards)["group"].to_pylist()
        raise NotFoundError(f"no call has named a group {group!r}{nearest(group, names)}")
    if services:
        totals, unserved = _matching(shards, totals, services), unserved[:0]
    incidents = incidents.filter(pc.is_in(incidents["service"], totals["service"].combine_chunks()))
    rows = queries.with_incidents(totals, incidents)
    return {
        "from": period[0],
        "to": period[1],
        "recorded": _recorded(shards, rows, period),
        "services": rows,
        "incidents": incidents.sort_by("onset"),
        "unserved": unserved,
        "charts": _charts(shards, rows, period) if charts else [],
    }


def _common_period(shards: Shards, start: float | None, end: float | None) -> Period:
    """Shards keep their detail for different times, so the coarsest decides."""
    engines = [shard.engine for shard in shards if shard.engine.state.now] or [shards[0].engine]
    for _ in range(2):  # an end that one shard takes from its calls, another may have to widen
        starts, ends = zip(*(queries.period(each, start, end) for each in engines), strict=True)
        start, end = min(starts), max(ends)
    return min(starts), max(ends)


def _recorded(shards: Shards, rows: pa.Table, period: Period) -> Row | None:
    """The part of the period between the first and the last call to these services."""
    names = rows["service"].combine_chunks()
    extents = [extent for shard in shards if (extent := queries.extent(shard.engine, names))]
    if not extents:
        return None
    firsts, lasts = zip(*extents, strict=True)
    return {"from": max(min(firsts), period[0]), "to": min(max(lasts), period[1])}


def _matching(shards: Shards, totals: pa.Table, patterns: Sequence[str]) -> pa.Table:
    names, wanted = totals["service"].to_pylist(), set(patterns)
    for pattern in patterns:
        if "*" in pattern:  # a name may well hold the other characters of a shell's patterns
            escaped = pattern.replace("[", "[[]").replace("?", "[?]")
            wanted.update(name for name in names if fnmatchcase(name, escaped))
        else:
            owner_of(shards, pattern)
    return totals.filter(pa.array([name in wanted for name in names], pa.bool_()))


def _charts(shards: Shards, rows: pa.Table, period: Period) -> list[Row]:
    """Those that missed their target come first, then those with incidents."""
    order = np.lexsort((rows["incidents"].to_numpy() == 0, rows["met"].fill_null(True).to_numpy()))
    step = step_for(period[1] - period[0], CHART_POINTS)
    return [
        {"service": name, "points": owner_of(shards, name).history(name, *period, step).to_pylist()}
        for name in rows["service"].take(order[:CHARTED_SERVICES]).to_pylist()
    ]
