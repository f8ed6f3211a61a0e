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
    board = (
        dashboard.Dashboard(f"trustmon / {name}")
        .uid(f"trustmon-{name.lower()}")
        .description(description)
        .tags(["trustmon"])
        .time("now-15m", "now")
        .refresh("5s")
        .tooltip(model.DashboardCursorSync.CROSSHAIR)
        .variables([source, _choice("job", "Monitor", "trustmon_ready"), *variables])
        .link(others)
        .annotation(marks)
    )
    for place, panel in enumerate(panels, 1):
        board.with_panel(panel.id(place))
    return board


def one_of(label: str, title: str, metric: str) -> dashboard.QueryVariable:
    """A variable that holds one value of a metric's label."""
    return _choice(label, title, select(metric))


def any_of(label: str, title: str, metric: str) -> dashboard.QueryVariable:
    """A variable that holds some values of a metric's label, and at first all of them."""
    everything = model.VariableOption(text="All", value="$__all")
    variable = one_of(label, title, metric).multi(True).include_all(True)
    return variable.all_value(".*").current(everything)


def _choice(label: str, title: str, series: str) -> dashboard.QueryVariable:
    return (
        dashboard.QueryVariable(label)
        .label(title)
        .datasource(SOURCE)
        .query(f"label_values({series}, {label})")
        .refresh(model.VariableRefresh.ON_TIME_RANGE_CHANGED)
        .sort(model.VariableSort.NATURAL_ASC)
    )
