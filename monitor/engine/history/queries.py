"""History and reports as Arrow tables. Times are Unix seconds, and a period excludes its end."""

import math

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from monitor.engine import queries
from monitor.engine.alerts import Alerts
from monitor.engine.core.keys import key_of, keys_of
from monitor.engine.engine import Engine
from monitor.engine.history import incidents as alerts
from monitor.engine.history import targets
from monitor.engine.history.model import PeriodTotals
from monitor.inputs.validation import LAST_TIME

Period = tuple[float, float]


def period(engine: Engine, start: float | None, end: float | None) -> Period:
    """What a report covers: whole minutes, hours or days, whichever are kept at each end.

    An end that is not given is that of the calls.
    """
    model = engine[PeriodTotals]
    first, last = model.reader.extent(engine.state.services.used()) or (0, 0)
    low, high = _minutes(start, end)
    low, high = min(first, high) if start is None else low, last if end is None else high
    low, high = model.archive.widen(low, high)
    return low * 60.0, high * 60.0


def extent(engine: Engine, names: pa.Array) -> Period | None:
    """From the first call to these services to the end of the minute of the last."""
    minutes = engine[PeriodTotals].reader.extent(engine.state.services.find(keys_of(names)))
    return minutes and (minutes[0] * 60.0, minutes[1] * 60.0)


def points(
    engine: Engine, service: str, start: float | None, end: float | None, step: float | None
) -> pa.Table:
    """A service's figures for each step that had calls."""
    row = int(engine.state.services.find(key_of(service))[0])
    wish = min(step or 0, LAST_TIME) / 60
    return queries.table_of(engine[PeriodTotals].reader.points(row, *_minutes(start, end), wish))


def totals(
    engine: Engine, period: Period, group: str | None, service: str | None = None
) -> pa.Table:
    """The figures and the budget of each service that had calls in a period."""
    rows = queries.rows_of(engine, group, service)
    figures = engine[PeriodTotals].reader.totals(rows, *_minutes(*period))
    had_calls = figures["calls"] > 0
    rows, figures = rows[had_calls], {name: values[had_calls] for name, values in figures.items()}
    budgets = targets.budgets(engine.state, engine[PeriodTotals].settings.objectives, rows, figures)
    has_budget = budgets["budget"] > 0
    return queries.table_of(
        {
            **queries.names_of(engine, rows),
            "start": np.full(len(rows), period[0]),
            "end": np.full(len(rows), period[1]),
            **figures,
            **budgets,
            "met": pa.array(budgets["budget_spent"] <= budgets["budget"], mask=~has_budget),
        }
    )


def incidents(
    engine: Engine, period: Period, group: str | None, service: str | None = None
) -> pa.Table:
    """The incidents that reach into a period, by onset."""
    return alerts.incidents(engine[Alerts], queries.rows_of(engine, group, service), *period)


def unserved(engine: Engine, period: Period, group: str | None) -> pa.Table:
    """The calls of each group that found no service available, and so count against none."""
    rows = np.flatnonzero(engine.state.services["evidence"]["stand_in"])
    calls = engine[PeriodTotals].reader.totals(rows, *_minutes(*period))["calls"]
    groups = queries.names_of(engine, rows)["group"]
    wanted = (calls > 0) & (group is None or groups == group)
    return queries.table_of({"group": groups[wanted], "calls": calls[wanted]})


def with_incidents(totals: pa.Table, incidents: pa.Table) -> pa.Table:
    """The report: each service's totals and its incidents' count and length, the worst first."""
    owners = pc.index_in(incidents["service"], totals["service"].combine_chunks())
    seconds = incidents["seconds"].filter(owners.is_valid()).to_numpy()
    owners, place = owners.drop_null().to_numpy(), totals.column_names.index("target")
    lengths = np.bincount(owners, seconds, len(totals)).astype(float)
    totals = totals.add_column(place, "incident_seconds", [lengths])
    totals = totals.add_column(place, "incidents", [np.bincount(owners, minlength=len(totals))])
    return totals.sort_by(
        [(name, "ascending") for name in ("availability", "good_share", "service")]
    )


def _minutes(start: float | None, end: float | None) -> tuple[int, int]:
    low, high = np.clip([start or 0, LAST_TIME if end is None else end], 0, LAST_TIME) / 60
    return math.floor(low), math.ceil(high)
