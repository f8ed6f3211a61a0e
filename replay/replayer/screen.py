"""Scores, alerts and faults as a terminal shows them. Names stay text."""

from collections import Counter
from collections.abc import Callable, Iterator
from itertools import groupby
from typing import Any, NamedTuple

import pyarrow as pa
from rich import box
from rich.console import RenderableType
from rich.table import Column, Table
from rich.text import Text

from monitor.views.formats import count, duration, moment, percent, plural, tone, visible
from replay.replayer.faults import Faults

Row = dict[str, Any]

COLOURS = {"good": "green", "neutral": "default", "warning": "yellow", "critical": "red"}
DOUBTED = 0.4
"""Users under this reputation are listed. A newcomer has 0.5."""
SHOWN = 5
"""Alerts, users and rejections of one reason that are shown in full."""


class LastColumn(NamedTuple):
    title: str
    cell: Callable[[Row], RenderableType]


CALLS = LastColumn("Calls", lambda row: count(row["calls"]))


def colour(trust: float) -> str:
    return COLOURS[tone(trust)]


def ranking(
    services: pa.Table, alerts: list[Row], top: int, groups: int = 20, last: LastColumn = CALLS
) -> Table:
    """The best `top` of each of the first groups, and its last few. 0 shows all."""
    scored = "score" in services.column_names
    figures = ["Score"] * scored + ["Trust", "90% interval", "Median", last.title]
    table = Table(
        Column("#", justify="right", no_wrap=True),
        Column("Service", overflow="fold"),
        *(Column(title, justify="right", no_wrap=True) for title in figures),
        Column("Alert", overflow="fold"),
        box=box.SIMPLE_HEAD,
        show_edge=False,
        pad_edge=False,
        collapse_padding=True,
    )
    firing: dict[str, list[str]] = {}
    for alert in alerts:
        if alert["ended"] is None and alert["group"] is not None:
            firing.setdefault(alert["subject"], []).append(alert["kind"])
    sizes = [(name, len(list(run))) for name, run in groupby(services["group"].to_pylist())]
    first = 0
    for name, size in sizes[: groups if top else None]:
        if len(sizes) > 1:
            table.add_row("", Text(visible(name), "bold cyan"))
        tail = max(1, top // 3)
        hidden = size - top - tail if top and size > top + tail + 1 else 0
        for row in services.slice(first, top if hidden else size).to_pylist():
            table.add_row(*_service(row, firing, last))
        if hidden:
            table.add_row("", Text(f"{hidden:,} more", "dim"))
            for row in services.slice(first + size - tail, tail).to_pylist():
                table.add_row(*_service(row, firing, last))
        first += size
    if first < len(services):
        table.add_row("", Text(plural(len(sizes) - groups, "more group"), "dim"))
    return table


def _service(row: Row, firing: dict[str, list[str]], last: LastColumn) -> Iterator[RenderableType]:
    yield str(row["rank"])
    yield Text(visible(row["service"]))
    if "score" in row:
        yield percent(row["score"])
    yield Text(percent(row["trust"]), f"bold {colour(row['trust'])}")
    yield Text(f"{percent(row['low'])} - {percent(row['high']):>5}", "dim")
    yield duration(row["p50"])
    yield last.cell(row)
    yield Text(" ".join(firing.get(row["service"], ())), "bold red")


def alert_line(alert: Row, dated: bool = True) -> Text:
    """When it fired, whether it still does, and what it says."""
    when = moment(alert["started"])[0 if dated else 11 :]
    state = ("FIRING", "bold red") if alert["ended"] is None else ("ended", "green")
    return Text.assemble(
        (when, "dim"), " ", state, f" {alert['kind']}: {visible(alert['summary'])}"
    )


def newest(alerts: list[Row], limit: int) -> list[Row]:
    """The firing alerts first, and the latest of them first."""
    return sorted(alerts, key=lambda alert: (alert["ended"] is not None, -alert["started"]))[:limit]


def alert_digest(alerts: list[Row]) -> Iterator[RenderableType]:
    kinds = Counter(alert["kind"] for alert in alerts)
    firing = sum(alert["ended"] is None for alert in alerts)
    if not alerts:
        yield Text("No alerts.")
        return
    listing = ", ".join(f"{number:,} {kind}" for kind, number in kinds.most_common())
    yield Text(f"{plural(len(alerts), 'alert')}, {firing:,} still firing: {listing}", "bold")
    for alert in newest(alerts, SHOWN):
        yield Text("  ") + alert_line(alert)


def doubted_users(users: pa.Table) -> Iterator[RenderableType]:
    rows = users.select(["user", "reputation"]).sort_by("reputation").to_pylist()
    if doubted := [row for row in rows if row["reputation"] < DOUBTED]:
        listing = ", ".join(
            f"{visible(r['user'])} ({r['reputation']:.2f})" for r in doubted[:SHOWN]
        )
        yield Text(f"{plural(len(doubted), 'user')} with a low reputation. The lowest: {listing}")


def fault_digest(faults: Faults) -> Iterator[Text]:
    for reason, number in faults.reasons.most_common():
        yield Text(f"Rejected {plural(number, 'row')}: {visible(reason)}", "yellow")
        for fault in [fault for fault in faults.examples if fault.reason == reason][:SHOWN]:
            yield Text(visible(f"  {fault.place or f'row {fault.row + 1}'}: {fault.message}"))
    for warning in faults.warnings:
        yield Text(f"Warning: {visible(warning)}", "yellow")
