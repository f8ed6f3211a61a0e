"""The whole period and then the page's views, as one HTML file that runs no script."""

from functools import partial
from itertools import chain, zip_longest
from pathlib import Path

from monitor.engine.alerts.kinds import SERVICE_ALERTS
from monitor.errors import InputError
from monitor.serve.page import details, timeline
from monitor.serve.page.choice import Choice
from monitor.serve.page.ranking import ranking
from monitor.serve.page.rendering import STANDALONE_POLICY, render
from monitor.serve.page.scene import Row, Scene, among
from monitor.serve.period import files
from monitor.serve.period.wording import Summary
from monitor.trust_monitor import TrustMonitor
from monitor.views.report import report

SERVICE_ROWS = 5000
OTHER_ROWS = 500
DETAILED_SERVICES = 30


def write_report(monitor: TrustMonitor, path: Path, title: str) -> None:
    """Write the period, the last ranking, the callers, the alerts, and some services in detail."""
    scene, choice = Scene([monitor]), Choice()
    views = {
        "ranking": ranking(scene, choice, size=SERVICE_ROWS),
        "callers": details.callers(scene, choice, OTHER_ROWS),
        "alerts": timeline.alerts(scene, choice, OTHER_ROWS),
    }
    names = _worth_detail(scene, views["ranking"], views["alerts"])
    addresses: dict[tuple[str, ...], str] = {(view,): f"#{view}" for view in views}
    addresses |= {("service", name): f"#service-{n}" for n, name in enumerate(names, 1)}
    fill = partial(
        render,
        live=False,
        stale=None,
        address=lambda view, **query: addresses.get((view, *query.values())),
        totals=scene.totals,
        firing=len(scene.firing),
        pressing=scene.pressing,
        choice=choice,
    )
    parts = {view: fill(f"views/{view}", **context) for view, context in views.items()}
    for number, name in enumerate(names, 1):
        parts[f"service-{number}"] = fill("views/service", **_detail(monitor, scene, name))
    period: str = files.section(Summary(report([monitor], charts=True)))
    if not scene.totals.accepted:
        period = parts["ranking"] = fill("views/empty")
    frame = {"title": title, "css": files.stylesheet(), "policy": STANDALONE_POLICY}
    path.write_text(fill("report", period=period, views=parts, **frame), "utf-8")


def _worth_detail(scene: Scene, overview: Row, past: Row) -> list[str]:
    """The services that the incidents name, then by turns: alerted, best and worst."""
    named = [
        name
        for incident in overview["incidents"]
        for alert in incident.alerts + incident.members
        if alert["kind"] in SERVICE_ALERTS
        for name in (alert["subject"], alert["alternative"])
    ]
    alerted = among(past["page"].rows, "kind", SERVICE_ALERTS)["subject"]
    alerted = among(scene.services, "service", alerted).sort_by("trust")
    lists = [alerted, scene.services.sort_by("rank"), scene.services.sort_by("trust")]
    turns = zip_longest(*(table["service"][:DETAILED_SERVICES].to_pylist() for table in lists))
    return list(dict.fromkeys(filter(None, chain(named, *turns))))[:DETAILED_SERVICES]


def _detail(monitor: TrustMonitor, scene: Scene, name: str) -> Row:
    detail = details.service(scene, Choice(name=name, range="all"))
    try:
        return detail | {"explanation": monitor.explain(name)}
    except InputError as error:
        return detail | {"explanation": None, "refusal": str(error)}
