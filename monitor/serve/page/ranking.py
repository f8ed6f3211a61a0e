"""The first view: what is firing, then the ranking."""

import pyarrow as pa
import pyarrow.compute as pc

from monitor.engine.alerts.kinds import SERVICE_ALERTS
from monitor.engine.history import queries as history
from monitor.engine.scores.history import LAST_SPACING, POINTS
from monitor.engine.scores.verdict import rank_within
from monitor.errors import InputError
from monitor.formats import POOR_TRUST
from monitor.methods import METHOD_TITLES
from monitor.serve.page.choice import PAGE_ROWS, Choice, Page, options
from monitor.serve.page.headline import headline
from monitor.serve.page.incidents import gather
from monitor.serve.page.period import CUSTOM, Period
from monitor.serve.page.scene import Row, Scene, among
from monitor.serve.page.search import found_in
from monitor.serve.page.viewer import concerning, with_own_advice
from monitor.views.services import list_standings, with_details
from monitor.views.tables import codes, with_column

INCIDENTS = 4
FEWEST_PLACES = 3
RANGE_COLUMNS = ("calls", "refusals", "availability", "good_share", "p90")
ORDERS = {"": "Rank", "worst": "Least trusted first", "busiest": "Busiest first", **METHOD_TITLES}


def ranking(
    scene: Scene, choice: Choice, scores: pa.Table | None = None, size: int = PAGE_ROWS
) -> Row:
    """`scores` are the papers', once the slow lane has run."""
    if choice.order not in ORDERS:
        raise InputError(f"order must be one of {', '.join(filter(None, ORDERS))}")
    method = choice.order if choice.order in METHOD_TITLES and scores is not None else None
    period = choice.period(scene.now)
    if choice.user or method:
        table = list_standings(scene.shards, None, choice.user or None, method, scores)
    else:
        table = scene.services
    groups = table.group_by("group").aggregate([([], "count_all")])
    seen, trust = table, "personal_trust" if choice.user else "trust"
    if choice.group:
        table = among(table, "group", [choice.group])
    if period:
        table = _over(table, scene.report(period, choice.group or None), rerank=not method)
    table = found_in(table, choice.search, table["service"], table["group"])

    def shown(alerts: pa.Table) -> pa.Table:
        return concerning(alerts, choice.user) if choice.user else alerts

    firing = shown(scene.firing)
    alerts = among(shown(scene.alerts_in(period)) if period else firing, "kind", SERVICE_ALERTS)
    alerting, places = pc.unique(alerts["subject"]), None
    if choice.order == "worst":
        table = table.sort_by("range_good_share" if period else trust)
    elif choice.order == "busiest":
        calls = (
            table["range_calls"]
            if period
            else with_details(scene.shards, table, history=False)["weighted_calls"]
        )
        table = table.take(pc.array_sort_indices(calls, "descending"))
    elif len(table) > size and len(groups) > 1 and not (choice.group or choice.search):
        # One large group must not push the others off the page.
        places = max(size // len(groups), FEWEST_PLACES)
        table = table.filter((pc.field("rank") <= places) | pc.field("service").isin(alerting))

    page = Page.of(table, choice.page, size)
    rows = with_details(scene.shards, page.rows)
    shown_groups = among(groups, "group", pc.unique(page.rows["group"]))
    incidents = gather(firing)
    if choice.user:
        own = list_standings(scene.shards, None, choice.user) if method else seen
        incidents = with_own_advice(incidents, own, INCIDENTS)
    axis = _axis(scene, rows, period)
    shaded = among(shown(scene.alerts_in(axis, page.rows["service"])), "kind", SERVICE_ALERTS)
    return {
        "headline": headline(firing, incidents, seen),
        "incidents": incidents[:INCIDENTS],
        "incident_count": len(incidents),
        "clocks": scene.clocks,
        "service_count": len(seen),
        "poor_count": pc.sum(pc.less(seen[trust], POOR_TRUST)).as_py(),
        "group_options": options(groups, "group", "count_all", choice.group),
        "user_options": options(scene.users, "user", "calls", choice.user),
        "orders": ORDERS,
        "method": method,
        "viewer": scene.flagged(among(scene.users, "user", [choice.user]), "user"),
        "by_group": choice.order not in {"worst", "busiest"},
        "group_sizes": dict(zip(*shown_groups.to_pydict().values(), strict=True)),
        "places": places,
        "page": page,
        "rows": scene.flagged(rows, "service", firing),
        "period": period,
        "alerted_count": len(alerting),
        "since": axis.start,
        "until": axis.end,
        "shaded": {
            row["service"]: row["alerts"]
            for row in scene.flagged(page.rows.select(["service"]), "service", shaded)
        },
    }


def _over(services: pa.Table, totals: pa.Table, rerank: bool) -> pa.Table:
    """The services that had calls in a range, with its figures, and ranked by its good share."""
    found = pc.index_in(services["service"], totals["service"].combine_chunks())
    services, totals = services.filter(found.is_valid()), totals.take(found.drop_null())
    for name in RANGE_COLUMNS:
        services = services.append_column(f"range_{name}", totals[name])
    if not rerank:
        return services
    # Refusals are no part of the good share, but what mostly refused was of little use.
    refusing = totals["refusals"].to_numpy() > totals["judged"].to_numpy()
    criteria = refusing, -totals["good_share"].to_numpy(), totals["p90"].to_numpy()
    services = with_column(services, "rank", rank_within(codes(services["group"]), *criteria))
    return services.sort_by([("group", "ascending"), ("rank", "ascending")])


def _axis(scene: Scene, rows: pa.Table, period: Period | None) -> Period:
    """What the rows' drawings share. Neither a long silence nor the time before calls is in it."""
    if period:
        first = min(
            history.period(shard.engine, None, None)[0] or scene.now for shard in scene.shards
        )
        return period._replace(start=max(period.start, first))
    earliest = pc.min(pc.list_flatten(rows["history_times"])).as_py() or scene.now
    return Period(max(earliest, scene.now - POINTS * LAST_SPACING), scene.now, CUSTOM)
