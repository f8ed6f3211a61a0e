"""The other views: one service, the callers, and the alert timeline."""

import pyarrow as pa
import pyarrow.compute as pc

from monitor.engine.alerts.kinds import CALLER_ALERTS, SERVICE_ALERTS
from monitor.engine.alerts.kinds.group_failing import NO_UPSTREAM
from monitor.errors import NotFoundError
from monitor.formats import GOOD_TRUST
from monitor.serve.page.choice import PAGE_ROWS, Choice, Page
from monitor.serve.page.incidents import gather
from monitor.serve.page.scene import Row, Scene, among
from monitor.views.alerts import list_alerts
from monitor.views.services import list_callers, list_operations

CALLER_ROWS = 10
OPERATION_ROWS = 20
RIVALS = 5
PAST_ALERTS = 10


def service(scene: Scene, choice: Choice) -> Row:
    """One service's history, its operations, its callers' views, its group and its alerts."""
    found = scene.flagged(among(scene.services, "service", [choice.name]), "service")
    if not found:
        raise NotFoundError(f"no service is named {choice.name!r}, or it was idle and evicted")
    group = among(scene.services, "group", [found[0]["group"]])
    rivals = group.filter((pc.field("rank") <= RIVALS) | (pc.field("service") == choice.name))
    history = among(list_alerts(scene.shards, subject=choice.name), "kind", SERVICE_ALERTS)
    views = list_callers(scene.shards, choice.name)
    page = Page.of(views, choice.page, CALLER_ROWS)
    operations = list_operations(scene.shards, choice.name)
    return {
        "service": found[0],
        "operations": _bad_first(operations)[:OPERATION_ROWS].to_pylist(),
        "operation_count": len(operations),
        "incidents": [
            incident
            for incident in gather(scene.firing)
            if any(_is_about(alert, found[0]) for alert in incident.alerts + incident.members)
        ],
        "group_size": len(group),
        "rivals": scene.flagged(rivals, "service"),
        "alerts": history[:PAST_ALERTS].to_pylist(),
        "median_view": pc.quantile(views["trust"])[0].as_py(),
        "page": page,
        "views": scene.flagged(page.rows, "user"),
    }


def callers(scene: Scene, choice: Choice, size: int = PAGE_ROWS) -> Row:
    """The callers with an alert, then the rest by rising reputation."""
    users = choice.found_in(scene.users, "user")
    alerting = scene.alerting(CALLER_ALERTS)
    users = users.append_column("alerting", pc.is_in(users["user"], alerting))
    ordered = users.sort_by([("alerting", "descending"), ("reputation", "ascending")])
    page = Page.of(ordered, choice.page, size)
    return {"page": page, "rows": scene.flagged(page.rows, "user"), "clocks": scene.clocks}


def alerts(scene: Scene, choice: Choice, size: int = PAGE_ROWS) -> Row:
    """The firing alerts, then the past ones."""
    found = choice.found_in(list_alerts(scene.shards), "subject", "kind")
    page = Page.of(found, choice.page, size)
    return {"page": page, "alerts": page.rows.to_pylist()}


def _bad_first(operations: pa.Table) -> pa.Table:
    """A rare operation that fails must not be cut off by the busy ones."""
    shares = operations["recent_good_share"].fill_null(1)
    return operations.take(pc.sort_indices(pc.min_element_wise(shares, GOOD_TRUST)))


def _is_about(alert: Row, service: Row) -> bool:
    if alert["cause"] == NO_UPSTREAM:  # its services get no calls, so they have no alerts
        return alert["subject"] == service["group"]
    return alert["kind"] in SERVICE_ALERTS and alert["subject"] == service["service"]
