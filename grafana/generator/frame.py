"""What the dashboards share: variables, links to each other and alert annotations."""

from collections.abc import Sequence
from typing import Any

from grafana_foundation_sdk.builders import dashboard, prometheus
from grafana_foundation_sdk.models import dashboard as model

from grafana.generator.panels import SOURCE
from grafana.generator.queries import select

IN_SIGHT: Any = None
"""No placement: the SDK's default hides links and switches in a menu."""


def frame(
    name: str,
    description: str,
    panels: Sequence[Any],
    *,
    alerts: str,
    variables: Sequence[Any] = (),
) -> dashboard.Dashboard:
    """A dashboard whose panels fill its rows in order, with the `alerts` marked on its charts."""
    others = (
        dashboard.DashboardLink("trustmon")
        .type(model.DashboardLinkType.DASHBOARDS)
        .tags(["trustmon"])
        .keep_time(True)
        .include_vars(True)
        .placement(IN_SIGHT)
    )
    marks = (
        dashboard.AnnotationQuery()
        .name("Alerts")
        .datasource(SOURCE)
        .icon_color("red")
        .target(prometheus.Dataquery().ref_id("Alerts").expr(alerts).interval("5s"))
        .title_format("{{kind}}")
        .text_format("{{subject}}")
        .placement(IN_SIGHT)
    )
    source = dashboard.DatasourceVariable("datasource").label("Data source").type("prometheus")
    job = _choice("job", "Monitor", "trustmon_ready")
    namespace = _choice("namespace", "Namespace", 'trustmon_ready{job="$job"}')
    board = (
        dashboard.Dashboard(f"trustmon / {name}")
        .uid(f"trustmon-{name.lower()}")
        .description(description)
        .tags(["trustmon"])
        .time("now-15m", "now")
        .refresh("5s")
        .tooltip(model.DashboardCursorSync.CROSSHAIR)
        .variables([source, job, _several(namespace), *variables])
        .link(others)
        .annotation(marks)
    )
    for place, panel in enumerate(panels, 1):
        board.with_panel(panel.id(place))
    return board


def one_service() -> dashboard.QueryVariable:
    """A variable that holds one service. A target's own labels may displace `service`."""
    return _choice("service", "Service", select("service_state"), label="subject")


def any_of(label: str, title: str, metric: str) -> dashboard.QueryVariable:
    """A variable that holds some values of a metric's label, and at first all of them."""
    return _several(_choice(label, title, select(metric)))


def _several(variable: dashboard.QueryVariable) -> dashboard.QueryVariable:
    everything = model.VariableOption(text="All", value="$__all")
    return variable.multi(True).include_all(True).all_value(".*").current(everything)


def _choice(name: str, title: str, series: str, label: str = "") -> dashboard.QueryVariable:
    return (
        dashboard.QueryVariable(name)
        .label(title)
        .datasource(SOURCE)
        .query(f"label_values({series}, {label or name})")
        .refresh(model.VariableRefresh.ON_TIME_RANGE_CHANGED)
        .sort(model.VariableSort.NATURAL_ASC)
    )
