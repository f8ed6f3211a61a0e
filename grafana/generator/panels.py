"""The few kinds of panel that the dashboards are made of."""

from collections.abc import Mapping, Sequence
from string import ascii_uppercase
from typing import Any, NamedTuple

from grafana_foundation_sdk.builders import bargauge, common, prometheus, stat, table, timeseries
from grafana_foundation_sdk.builders.dashboard import FieldColor
from grafana_foundation_sdk.models import common as options
from grafana_foundation_sdk.models import dashboard as model
from grafana_foundation_sdk.models.prometheus import PromQueryFormat

from grafana.generator.styles import Style

SOURCE = options.DataSourceRef(type_val="prometheus", uid="${datasource}")


class Column(NamedTuple):
    """A table's column of numbers. Its query has the table's labels, and no others."""

    query: str
    style: Style
    bar: bool = False


def number(title: str, description: str, query: str, style: Style, width: int = 4) -> stat.Panel:
    """One current value, in large type."""
    panel = _styled(_panel(stat.Panel(), title, description, width, 4), style)
    return (
        panel.with_target(_query(0, query).instant())
        .reduce_options(common.ReduceDataOptions().calcs(["lastNotNull"]))
        .graph_mode(options.BigValueGraphMode.NONE)
        .no_value("No data")
    )


def bars(
    title: str, description: str, queries: Mapping[str, str], style: Style, width: int = 12
) -> bargauge.Panel:
    """Current values as bars. `queries` is keyed by legend."""
    panel = _styled(_panel(bargauge.Panel(), title, description, width, 8), style)
    return (
        panel.targets([query.instant() for query in _legends(queries)])
        .reduce_options(common.ReduceDataOptions().calcs(["lastNotNull"]))
        .orientation(options.VizOrientation.HORIZONTAL)
        .display_mode(options.BarGaugeDisplayMode.BASIC)
    )


def chart(
    title: str, description: str, queries: Mapping[str, str], style: Style, width: int = 12
) -> timeseries.Panel:
    """Values over time. `queries` is keyed by legend."""
    legend = (
        common.VizLegendOptions()
        .show_legend(True)
        .display_mode(options.LegendDisplayMode.LIST)
        .placement(options.LegendPlacement.BOTTOM)
    )
    tooltip = (
        common.VizTooltipOptions()
        .mode(options.TooltipDisplayMode.MULTI)
        .sort(options.SortOrder.DESCENDING)
    )
    panel = _styled(_panel(timeseries.Panel(), title, description, width, 8), style)
    return (
        panel.targets([query.range() for query in _legends(queries)])
        .color_scheme(FieldColor().mode(model.FieldColorModeId.PALETTE_CLASSIC))
        .show_points(options.VisibilityMode.NEVER)
        .line_width(2)
        .axis_soft_min(0)
        .legend(legend)
        .tooltip(tooltip)
    )


def listing(
    title: str,
    description: str,
    labels: Mapping[str, str],
    columns: Mapping[str, Column],
    *,
    sort: Sequence[str],
    width: int = 12,
    height: int = 8,
) -> table.Panel:
    """A table of current values: labels under their headings, then columns.

    Rows are sorted by each heading of `sort` in turn, so the last one matters most.
    """
    panel = _panel(table.Panel(), title, description, width, height).no_value("None")
    headings = dict(labels)
    for place, (heading, column) in enumerate(columns.items()):
        panel.with_target(_query(place, column.query).instant().format(PromQueryFormat.TABLE))
        panel.override_by_name(heading, _cells(column))
        # Grafana names the value after its query only where there are several.
        headings[f"Value #{ascii_uppercase[place]}" if len(columns) > 1 else "Value"] = heading
    for heading in labels.values():
        if heading in _LINKS:
            panel.override_by_name(heading, properties({"links": [_LINKS[heading]]}))
    arrangement = {
        "excludeByName": {"Time": True},
        "indexByName": {name: place for place, name in enumerate(headings)},
        "renameByName": headings,
    }
    steps: list[tuple[str, object]] = [("merge", {}), ("organize", arrangement)]
    steps += [("sortBy", {"sort": [{"field": heading}]}) for heading in sort]
    return panel.cell_height(options.TableCellHeight.SM).transformations(
        [model.DataTransformerConfig(id_val=name, options=step) for name, step in steps]
    )


def properties(values: Mapping[str, object]) -> list[model.DynamicConfigValue]:
    """The properties of one override."""
    return [model.DynamicConfigValue(id_val=name, value=value) for name, value in values.items()]


def _link(dashboard: str, variable: str) -> dict[str, str]:
    kept = "${__url_time_range}&${datasource:queryparam}&${job:queryparam}"
    kept += "&${namespace:queryparam}"
    return {
        "title": f"Open the {dashboard} dashboard",
        "url": f"/d/trustmon-{dashboard}?{kept}&var-{variable}=${{__value.raw:percentencode}}",
    }


_LINKS = {
    "Service": _link("service", "service"),
    "Use instead": _link("service", "service"),
    "Caller": _link("callers", "user"),
}


def _panel(panel: Any, title: str, description: str, width: int, height: int) -> Any:
    return panel.title(title).description(description).datasource(SOURCE).span(width).height(height)


def _styled(panel: Any, style: Style) -> Any:
    panel.unit(style.unit).thresholds(style.thresholds()).mappings(style.mappings())
    if style.decimals is not None:
        panel.decimals(style.decimals)
    if style.limits:
        panel.min(style.limits[0]).max(style.limits[1])
    return panel


def _cells(column: Column) -> list[model.DynamicConfigValue]:
    config = _styled(stat.Panel(), column.style).build().field_config.defaults.to_json()
    cell = {"type": "gauge", "mode": "basic"} if column.bar else {"type": "color-text"}
    return properties(config | {"color": {"mode": "thresholds"}, "custom.cellOptions": cell})


def _query(place: int, query: str) -> prometheus.Dataquery:
    return prometheus.Dataquery().ref_id(ascii_uppercase[place]).datasource(SOURCE).expr(query)


def _legends(queries: Mapping[str, str]) -> list[prometheus.Dataquery]:
    return [
        _query(place, query).legend_format(legend)
        for place, (legend, query) in enumerate(queries.items())
    ]
