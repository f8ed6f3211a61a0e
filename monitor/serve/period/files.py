"""The report as a file: CSV, or HTML that needs no server and runs no script."""

from collections.abc import Iterator
from datetime import datetime, tzinfo
from functools import partial
from pathlib import Path

import jinja2
import pyarrow as pa
from markupsafe import Markup

from monitor.inputs.calls import UNGROUPED
from monitor.serve.page.charts import across
from monitor.serve.page.rendering import STANDALONE_POLICY, STATIC, TEMPLATES
from monitor.serve.period import wording
from monitor.serve.period.wording import Row, Summary
from monitor.views.spreadsheet import as_csv

SERVICE_ROWS, INCIDENT_ROWS = 5000, 500
# Without a target, a step that fails more than the first of these is marked. More than the second
# is marked as serious whatever the target.
NOTABLE, SERIOUS = 0.01, 0.05
_COLUMNS = (
    *("service", "group", "start", "end", "calls", "judged", "good", "failures", "refusals"),
    *("availability", "good_share", "p50", "p90", "p99", "incidents", "incident_seconds"),
    *("target", "target_of", "met", "budget", "budget_spent", "budget_left"),
)


def csv(services: list[Row], zone: tzinfo) -> bytes:
    """A row for each service, with the period in RFC 3339."""
    columns = {name: [row[name] for row in services] for name in _COLUMNS}
    for name in ("start", "end"):
        times = {t: datetime.fromtimestamp(t, zone).isoformat() for t in set(columns[name])}
        columns[name] = [times[t] for t in columns[name]]
    return as_csv(pa.table(columns))


def html(summary: Summary) -> str:
    """A whole document. It names no caller, and no service but those that it is about."""
    return "".join(html_pieces(summary))


def html_pieces(summary: Summary) -> Iterator[str]:
    return _render("document", summary, css=stylesheet(), policy=STANDALONE_POLICY)


def section(summary: Summary) -> Markup:
    """The same content, for a document that has `stylesheet`."""
    return Markup("".join(_render("period", summary)))


def stylesheet() -> Markup:
    paths = STATIC / "page.css", Path(__file__).with_name("period.css")
    return Markup("".join(path.read_text("utf-8") for path in paths))


def _render(template: str, summary: Summary, **context: object) -> Iterator[str]:
    return _TEMPLATES.get_template(f"{template}.html").generate(
        context,
        summary=summary,
        words=wording,
        tone_of=_tone,
        runs=_runs,
        across=partial(across, start=summary.start, end=summary.end),
        span=partial(_span, summary),
        anchors={name: f"period-{number}" for number, name in enumerate(summary.charts, 1)},
        grouped=any(row["group"] != UNGROUPED for row in summary.services),
        SERVICE_ROWS=SERVICE_ROWS,
        INCIDENT_ROWS=INCIDENT_ROWS,
    )


def _span(summary: Summary, start: float, end: float) -> Markup:
    """A rectangle's place. However short the time, it stays wide enough to see."""
    left = across(start, summary.start, summary.end)
    width = max(across(end, summary.start, summary.end) - left, 0.3)
    left, width = round(min(left, 100 - width), 2), round(width, 2)
    return Markup(f'x="{left}%" width="{width}%" height="100%"')


def _tone(point: Row, service: Row) -> str:
    """The colour of one step, by the measure that the service's target counts."""
    share = point[service["target_of"] or "availability"]
    if share is None:
        return "neutral"
    if share >= (service["target"] or 1 - NOTABLE):
        return "good"
    return "critical" if share < 1 - SERIOUS else "warning"


def _runs(points: list[Row]) -> list[list[Row]]:
    """The stretches of timed points, so that no line is drawn across a time with no answers."""
    runs: list[list[Row]] = []
    for point in points:
        if point["p50"] is not None:
            if not runs or point["time"] > runs[-1][-1]["time"] + point["step"]:
                runs.append([])
            runs[-1].append(point)
    return runs


_TEMPLATES = TEMPLATES.overlay(loader=jinja2.PackageLoader(__package__))
_TEMPLATES.filters = TEMPLATES.filters | {
    "amount": "{:,.0f}".format
}  # a contract wants every digit
