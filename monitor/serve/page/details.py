"""The other views: one service, and the callers."""

import pyarrow as pa
import pyarrow.compute as pc

from monitor.engine.alerts.kinds import CALLER_ALERTS, SERVICE_ALERTS
from monitor.engine.alerts.kinds.group_failing import NO_UPSTREAM
from monitor.engine.history import queries as history
from monitor.engine.queries import names_of, rows_of
from monitor.errors import NotFoundError
from monitor.formats import GOOD_TRUST
from monitor.serve.page.charts import POINTS, Charts
from monitor.serve.page.choice import PAGE_ROWS, Choice, Page
from monitor.serve.page.incidents import gather
from monitor.serve.page.period import Period
from monitor.serve.page.scene import Row, Scene, among
from monitor.serve.page.search import found_in
from monitor.views.services import list_callers, list_operations, list_standings, with_details
from monitor.views.shards import nearest, owner_of
from monitor.views.steps import step_for

CALLER_ROWS = 10
OPERATION_ROWS = 20
RIVALS = 5
PAST_ALERTS = 10
SHADED_ALERTS = 200
USUAL_RANGE = Choice(range="6h")


def service(scene: Scene, choice: Choice) -> Row:
    """One service's history, its operations, its callers' views, its group and its alerts."""
    group = _group_of(scene, choice.name)
    found = scene.flagged(
        with_details(scene.shards, among(group, "service", [choice.name])), "service"
    )
    rivals = group.filter((pc.field("rank") <= RIVALS) | (pc.field("service") == choice.name))
    chosen = choice.period(scene.now)
    period = chosen or USUAL_RANGE.period(scene.now)
    assert period
    alerts = among(scene.alerts_in(chosen, [choice.name]), "kind", SERVICE_ALERTS)
    shaded = _longest(alerts, period)
    operations = list_operations(scene.shards, choice.name)
    is_one = pc.count_distinct(operations["objective"]).as_py() < 2
    limit = found[0]["objective"] if is_one and found[0]["objective_tokens"] is None else None
    views = list_callers(scene.shards, choice.name)
    page = Page.of(views, choice.page, CALLER_ROWS)
    return {
        "service": found[0],
        "period": chosen,
        "charted": period,
        "figures": next(iter(scene.report(period, service=choice.name).to_pylist()), None),
        "charts": _charts(scene, choice.name, period, limit, shaded),
        "shaded": shaded,
        "limit": limit,
        "operations": _bad_first(operations)[:OPERATION_ROWS].to_pylist(),
        "operation_count": len(operations),
        "incidents": [
            incident
            for incident in gather(scene.firing)
            if any(_is_about(alert, found[0]) for alert in incident.alerts + incident.members)
        ],
        "group_size": len(group),
        "rivals": scene.flagged(rivals, "service"),
        "alerts": alerts[:PAST_ALERTS].to_pylist(),
        "alert_count": len(alerts),
        "median_view": pc.quantile(views["trust"])[0].as_py(),
        "page": page,
        "views": scene.flagged(page.rows, "user"),
    }


def callers(scene: Scene, choice: Choice, size: int = PAGE_ROWS) -> Row:
    """The callers with an alert, then the rest by rising reputation."""
    users, period = (
        found_in(scene.users, choice.search, scene.users["user"]),
        choice.period(scene.now),
    )
    alerts = among(scene.alerts_in(period) if period else scene.firing, "kind", CALLER_ALERTS)
    alerting = pc.unique(alerts["subject"])
    if period:
        users = users.filter(
            (pc.field("last_seen") >= period.start) | pc.field("user").isin(alerting)
        )
    users = users.append_column("alerting", pc.is_in(users["user"], alerting))
    ordered = users.sort_by([("alerting", "descending"), ("reputation", "ascending")])
    page = Page.of(ordered, choice.page, size)
    rows = scene.flagged(page.rows, "user", alerts)
    return {"period": period, "page": page, "rows": rows, "clocks": scene.clocks}


def _group_of(scene: Scene, name: str) -> pa.Table:
    """The standings of a service and its peers."""
    for engine in (shard.engine for shard in scene.shards):
        for group in names_of(engine, rows_of(engine, None, name))["group"]:
            return list_standings(scene.shards, group)
    hint = nearest(name, scene.services["service"].to_pylist())
    gone = hint or "; it may have been deleted, or evicted while idle"
    raise NotFoundError(f"no service is named {name!r}{gone}")


def _charts(
    scene: Scene, name: str, period: Period, limit: float | None, alerts: list[Row]
) -> Charts | None:
    shard, end = owner_of(scene.shards, name), period.end + period.open
    # A young monitor has fine points, however long the range.
    first, _ = history.period(shard.engine, None, None)
    step = step_for(min(end, scene.now) - max(period.start, first), POINTS)
    points = shard.history(name, period.start, end, step)
    return Charts(points, period, scene.now, limit, alerts) if len(points) else None


def _longest(alerts: pa.Table, period: Period) -> list[Row]:
    """The alerts to shade: the firing ones, then the longest."""
    alerts = alerts.filter(pc.field("ended").is_null() | (pc.field("ended") >= period.start))
    lengths = alerts["duration"].fill_null(float("inf"))
    return alerts.take(pc.array_sort_indices(lengths, "descending")[:SHADED_ALERTS]).to_pylist()


def _bad_first(operations: pa.Table) -> pa.Table:
    """A rare operation that fails must not be cut off by the busy ones."""
    shares = operations["recent_good_share"].fill_null(1)
    return operations.take(pc.sort_indices(pc.min_element_wise(shares, GOOD_TRUST)))


def _is_about(alert: Row, service: Row) -> bool:
    if alert["cause"] == NO_UPSTREAM:  # its services get no calls, so they have no alerts
        return alert["subject"] == service["group"]
    return alert["kind"] in SERVICE_ALERTS and alert["subject"] == service["service"]
