"""The view of the alerts, firing and past."""

import pyarrow as pa
import pyarrow.compute as pc

from monitor.engine.alerts.kinds import GROUP_ALERTS, SERVICE_ALERTS, TITLES
from monitor.serve.page.choice import PAGE_ROWS, Choice, Page, options
from monitor.serve.page.period import local
from monitor.serve.page.scene import Row, Scene, among
from monitor.serve.page.search import found_in


def alerts(scene: Scene, choice: Choice, size: int = PAGE_ROWS) -> Row:
    """The firing alerts, then the past ones."""
    period = choice.period(scene.now)
    found = scene.alerts_in(period)
    of_services = among(found, "kind", SERVICE_ALERTS)
    of_groups = among(found, "kind", SERVICE_ALERTS + GROUP_ALERTS)
    if choice.group:
        found, of_services = (
            among(each, "group", [choice.group]) for each in (of_groups, of_services)
        )
    if choice.service:
        found = among(of_services, "subject", [choice.service])
    if choice.search:
        found = found_in(found, choice.search, *_words(found, scene, choice))
    page = Page.of(found, choice.page, size)
    return {
        "period": period,
        "group_options": _most_alerted(of_groups, "group", choice.group),
        "service_options": _most_alerted(of_services, "subject", choice.service),
        "page": page,
        "alerts": page.rows.to_pylist(),
    }


def _most_alerted(alerts: pa.Table, column: str, chosen: str) -> list[str]:
    counts = alerts.group_by(column).aggregate([([], "count_all")])
    return options(counts, column, "count_all", chosen)


def _words(alerts: pa.Table, scene: Scene, choice: Choice) -> list[pa.ChunkedArray]:
    """What a row shows, and the names that the API has for it."""
    titles = pa.array(TITLES.values()).take(pc.index_in(alerts["kind"], pa.array(TITLES)))
    is_firing = alerts["ended"].is_null()
    stages = {
        "recovering": alerts["recovering"],
        "firing": pc.and_not(is_firing, alerts["recovering"]),
        "silenced": alerts["silenced"],
        "paged": alerts["paged"].is_valid(),
        "lasted": pc.and_not(alerts["duration"].is_valid(), is_firing),
    }
    offset = local(scene.now, choice.tz).utcoffset()
    started = pc.floor(pc.add(alerts["started"], offset.total_seconds() if offset else 0))
    return [
        *(
            alerts[name]
            for name in ("subject", "kind", "cause", "severity", "resolution", "summary")
        ),
        *(pc.if_else(holds, word, "") for word, holds in stages.items()),
        started.cast(pa.int64()).cast(pa.timestamp("s")).cast(pa.string()),
        titles,
    ]
