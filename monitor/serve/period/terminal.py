"""The report as a terminal shows it. Names stay text."""

from collections.abc import Iterator

from rich import box
from rich.console import RenderableType
from rich.table import Column, Table
from rich.text import Text

from monitor.formats import MISSING, count, duration, plural, visible
from monitor.serve.period import wording
from monitor.serve.period.wording import Row, Summary


def describe(summary: Summary, top: int) -> Iterator[RenderableType]:
    """The `top` least available services and longest incidents. 0 shows all."""
    if not summary.services:
        yield Text(f"{summary.headline}.", "bold")
    else:
        yield Text(f"{summary.period}: {summary.headline}.", "bold")
        if summary.caveat:
            yield Text(summary.caveat, "yellow")
        yield _services(summary, top or len(summary.services))
    if summary.incidents:
        yield Text()
        yield _incidents(summary, top or len(summary.incidents))
    for each in summary.unserved:
        calls = plural(each["calls"], "call")
        yield Text(f"{calls} to {visible(each['group'])} found no service available.", "yellow")


def _table(*columns: Column, caption: str | None) -> Table:
    return Table(
        Column("Service", overflow="fold", min_width=7),
        *columns,
        caption=caption,
        caption_justify="left",
        box=box.SIMPLE_HEAD,
        show_edge=False,
        pad_edge=False,
        collapse_padding=True,
    )


def _figures(*titles: str) -> list[Column]:
    return [Column(title, justify="right", overflow="fold") for title in titles]


def _services(summary: Summary, top: int) -> Table:
    hidden, has_targets = len(summary.services) - top, bool(summary.with_target)
    table = _table(
        *_figures("Calls", "Available", "Good", "p50", "p90", "p99", "Incidents"),
        *_figures("Target", "Budget") * has_targets,
        caption=f"The least available first, and {hidden:,} more" if hidden > 0 else None,
    )
    for row in summary.services[:top]:
        incidents = f"{row['incidents']:,} ({wording.length(row['incident_seconds'])})"
        table.add_row(
            Text(visible(row["service"])),
            count(row["calls"]),
            Text(wording.nines(row["availability"]), "bold"),
            wording.nines(row["good_share"]),
            *(duration(row[name]) for name in ("p50", "p90", "p99")),
            Text(incidents, "red") if row["incidents"] else "0",
            *_verdict(row) * has_targets,
        )
    return table


def _verdict(row: Row) -> list[Text]:
    if row["met"] is None:
        return [Text(wording.target(row)), Text(MISSING)]
    verdict, colour = ("met", "green") if row["met"] else ("missed", "bold red")
    words = f"{wording.target(row)} {verdict}", wording.budget(row["budget_left"])
    return [Text(each, colour) for each in words]


def _incidents(summary: Summary, top: int) -> Table:
    total = len(summary.incidents)
    table = _table(
        *(Column(title, overflow="fold") for title in ("Incident", "Began", "Ended")),
        *_figures("In the period", "Calls lost in all"),
        caption=f"The longest {top:,} of {total:,} incidents" if total > top else None,
    )
    for incident in summary.longest(top):
        table.add_row(
            Text(visible(incident["service"])),
            Text(visible(wording.cause(incident))),
            summary.time(incident["onset"]),
            summary.time(incident["ended"]) if incident["ended"] else Text("not yet", "red"),
            wording.length(incident["seconds"]),
            count(incident["lost_calls"]),
        )
    return table
