"""Scores and alerts as a terminal shows them. Names stay text."""

from collections import Counter
from collections.abc import Callable, Iterator
from itertools import groupby
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
from rich import box
from rich.console import RenderableType
from rich.table import Column, Table
from rich.text import Text

from monitor.engine.alerts.kinds import SERVICE_ALERTS
from monitor.engine.evidence.operations import OTHER
from monitor.formats import (
    STATE_TONES,
    clock_offset,
    count,
    duration,
    moment,
    percent,
    plural,
    tone,
    visible,
)
from monitor.views.alerts import STAGE_TONES, stage, urgency
from monitor.views.objectives import applies_to

Row = dict[str, Any]

COLOURS = {"good": "green", "neutral": "default", "warning": "yellow", "critical": "red"}
DOUBTED = 0.4
"""Users under this reputation are listed. A newcomer has 0.5."""
SHOWN = 5
"""Alerts and users that are shown in full."""


class LastColumn(NamedTuple):
    title: str
    cell: Callable[[Row], RenderableType]


CALLS = LastColumn("Calls", lambda row: count(row["calls"]))


def colour(trust: float, state: str = "") -> str:
    return COLOURS[tone(trust, state)]


def ranking(
    services: pa.Table, alerts: list[Row], top: int, groups: int = 20, last: LastColumn = CALLS
) -> Table:
    """The best `top` of each of the first groups, and its last few. 0 shows all."""
    scored = "score" in services.column_names
    learned = bool(pc.any(services["objective_learned"]).as_py())
    figures = ["Score"] * scored + ["Trust", "90% interval", "Median", last.title]
    table = Table(
        Column("#", justify="right", no_wrap=True),
        Column("Service", overflow="fold"),
        Column("State", no_wrap=True),
        *(Column(title, justify="right", no_wrap=True) for title in figures),
        *[Column("Objective", max_width=40)] * learned,
        Column("Alert", overflow="fold"),
        caption="* learned from the calls" if learned else None,
        caption_justify="left",
        box=box.SIMPLE_HEAD,
        show_edge=False,
        pad_edge=False,
        collapse_padding=True,
    )
    firing: dict[str, list[Row]] = {}
    for alert in alerts:
        if alert["ended"] is None and alert["kind"] in SERVICE_ALERTS:
            firing.setdefault(alert["subject"], []).append(alert)
    sizes = [(name, len(list(run))) for name, run in groupby(services["group"].to_pylist())]
    first = 0
    for name, size in sizes[: groups if top else None]:
        if len(sizes) > 1:
            table.add_row("", Text(visible(name), "bold cyan"))
        tail = max(1, top // 3)
        hidden = size - top - tail if top and size > top + tail + 1 else 0
        for row in services.slice(first, top if hidden else size).to_pylist():
            table.add_row(*_service(row, firing, last, learned))
        if hidden:
            table.add_row("", Text(f"{hidden:,} more", "dim"))
            for row in services.slice(first + size - tail, tail).to_pylist():
                table.add_row(*_service(row, firing, last, learned))
        first += size
    if first < len(services):
        table.add_row("", Text(plural(len(sizes) - groups, "more group"), "dim"))
    return table


def _service(
    row: Row, firing: dict[str, list[Row]], last: LastColumn, with_objective: bool
) -> Iterator[RenderableType]:
    yield str(row["rank"])
    yield Text(visible(row["service"]))
    yield Text(row["state"], COLOURS[STATE_TONES[row["state"]]])
    if "score" in row:
        yield percent(row["score"])
    yield Text(percent(row["trust"]), f"bold {colour(row['trust'], row['state'])}")
    yield Text(f"{percent(row['low'])} - {percent(row['high']):>6}", "dim")
    yield duration(row["p50"])
    yield last.cell(row)
    if with_objective:
        yield _objective(row)
    yield Text(" ").join(Text(a["kind"], _style(a)) for a in firing.get(row["service"], ()))


def _objective(row: Row) -> Text:
    """In a narrow terminal, what it is for is cut short."""
    limit = duration(row["objective"]) + "*" * row["objective_learned"]
    calls = (f" {visible(applies_to(row))}".rstrip(), "dim")
    return Text.assemble(limit, calls, no_wrap=True, overflow="ellipsis")


def _style(alert: Row) -> str:
    return f"bold {COLOURS[STAGE_TONES[stage(alert)]]}"


def alert_line(alert: Row, dated: bool = True) -> Text:
    """When it fired, how it stands, and what it says."""
    when = moment(alert["started"])[0 if dated else 11 :]
    if alert["ended"] is None:
        state, standing = ("FIRING", _style(alert)), stage(alert)
    else:
        state, standing = ("ended", "green"), "paged" if alert["paged"] else "warning"
    words = f" {alert['kind']} ({standing}): {visible(alert['summary'])}"
    return Text.assemble((when, "dim"), " ", state, words)


def newest(alerts: list[Row], limit: int) -> list[Row]:
    """The most urgent alerts first; of equals, those that paged, and then the latest."""
    return sorted(alerts, key=lambda a: (urgency(a), not a["paged"], -a["started"]))[:limit]


def alert_digest(alerts: list[Row]) -> Iterator[RenderableType]:
    kinds = Counter(alert["kind"] for alert in alerts)
    firing = sum(alert["ended"] is None for alert in alerts)
    if not alerts:
        yield Text("No alerts.")
        return
    listing = ", ".join(f"{number:,} {kind}" for kind, number in kinds.most_common())
    paged = sum(alert["paged"] is not None for alert in alerts)
    counts = f"{plural(len(alerts), 'alert')}, {paged:,} paged, {firing:,} still firing"
    yield Text(f"{counts}: {listing}", "bold")
    for alert in newest(alerts, SHOWN):
        yield Text("  ") + alert_line(alert)


def unjudged_digest(services: pa.Table) -> Iterator[Text]:
    cancelled, unjudged = (pc.sum(services[name]).as_py() for name in ("cancelled", "unjudged"))
    if cancelled:
        yield Text(f"Callers gave up on {plural(cancelled, 'call')}. A long wait is a failure.")
    if unjudged:
        kinds = "callers' errors, early cancellations and health checks"
        yield Text(f"Not judged: {plural(unjudged, 'call')} ({kinds}).")


def crowded_groups(operations: pa.Table, most: int) -> Iterator[Text]:
    """The groups that named more operations than they may have."""
    others = operations.filter(pc.field("operation") == OTHER)
    groups = others.group_by("group").aggregate([("calls", "sum")])
    for row in groups.sort_by([("calls_sum", "descending")])[:SHOWN].to_pylist():
        yield Text(
            f"The group {visible(row['group'])} reached its cap on operations ({most:,}), so "
            f"{plural(row['calls_sum'], 'call')} were judged together as {OTHER}. Take ids out of "
            "their names with a rule, or raise limits.operations.",
            "yellow",
        )
    if len(groups) > SHOWN:
        yield Text(f"The same holds for {plural(len(groups) - SHOWN, 'more group')}.", "yellow")


def doubted_users(users: pa.Table) -> Iterator[RenderableType]:
    rows = users.select(["user", "reputation"]).sort_by("reputation").to_pylist()
    if doubted := [row for row in rows if row["reputation"] < DOUBTED]:
        listing = ", ".join(
            f"{visible(r['user'])} ({r['reputation']:.2f})" for r in doubted[:SHOWN]
        )
        yield Text(f"{plural(len(doubted), 'user')} with a low reputation. The lowest: {listing}")


def wrong_clock_digest(clocks: dict[str, float]) -> Iterator[Text]:
    for user, seconds in list(clocks.items())[:SHOWN]:
        yield Text(f"The clock of {visible(user)} is {clock_offset(seconds)}.", "yellow")
