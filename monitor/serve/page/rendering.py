"""The templates, and what they may call."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import jinja2
from jinja2.runtime import Context

from monitor import formats
from monitor.inputs.calls import DEFAULT_USER, UNGROUPED
from monitor.serve.page import period
from monitor.serve.page.incidents import scope, sole_caller
from monitor.views import alerts
from monitor.views.objectives import applies_to

STATIC = Path(__file__).parent / "static"
HTML_TYPE = "text/html; charset=utf-8"
STANDALONE_POLICY = "default-src 'none'; style-src 'unsafe-inline'"
"""For a document that holds its own styles, and loads and runs nothing."""
_MOMENT, _ZONED = "%Y-%m-%d %H:%M:%S", "%Y-%m-%d %H:%M:%S %Z"
_UTC_TIME = re.compile(r"(?:(?<= since )|(?<= ended at ))([\d-]{10} [\d:]{8}) UTC")


def render(template: str, **context: object) -> str:
    """Fill a template. `address(view, **query)` in the context gives each link, or None."""
    return "".join(render_pieces(template, **context))


def render_pieces(template: str, **context: object) -> Iterator[str]:
    """The same, as the pieces are asked for."""
    yield from TEMPLATES.get_template(f"{template}.html").generate(context)


def _local(form: str) -> Callable[[Context, float], str]:
    """A filter that writes a time in the reader's zone."""

    @jinja2.pass_context
    def write(context: Context, seconds: float) -> str:
        choice = context.get("choice")
        return period.local(seconds, choice.tz if choice else UTC).strftime(form)

    return write


@jinja2.pass_context
def _in_zone(context: Context, summary: str) -> str:
    """An alert's own words, with its times in the reader's zone."""

    def moved(time: re.Match[str]) -> str:
        with suppress(ValueError):  # a name may look like a time
            return _local(_ZONED)(context, datetime.fromisoformat(f"{time[1]}Z").timestamp())
        return time[0]

    return _UTC_TIME.sub(moved, summary)


def _across(time: float, start: float, end: float) -> float:
    """How far along an axis a time lies, in percent."""
    return round(100 * min(max((time - start) / max(end - start, 1), 0), 1), 1)


def _polyline(values: Sequence[float], times: Sequence[float], start: float, end: float) -> str:
    """Shares over time, as points in a box of 100 by 100."""
    return " ".join(
        f"{_across(time, start, end):g},{100 - 100 * value:.0f}"
        for value, time in zip(values, times, strict=True)
    )


TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    # Markup is a subclass of str, and is left alone.
    finalize=lambda value: formats.visible(value) if type(value) is str else value,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
TEMPLATES.filters |= {
    "across": _across,
    "polyline": _polyline,
    "applies_to": applies_to,
    "amount": formats.count,
    "clock_offset": formats.clock_offset,
    "duration": formats.duration,
    "moment": _local(_MOMENT),
    "zoned": _local(_ZONED),
    "minute": _local("%Y-%m-%d %H:%M"),
    "in_zone": _in_zone,
    "percent": formats.percent,
    "plural": formats.plural,
    "kind_title": alerts.title,
    "scope": scope,
    "sole_caller": sole_caller,
    "stage": alerts.stage,
    "time_of_day": _local("%H:%M:%S"),
    "tone": formats.tone,
}
TEMPLATES.globals |= {
    "STAGE_TONES": alerts.STAGE_TONES,
    "STATE_TONES": formats.STATE_TONES,
    "RANGES": period.RANGES,
    "around": period.around,
    "between": period.between,
    "DEFAULT_USER": DEFAULT_USER,
    "UNGROUPED": UNGROUPED,
    "POOR_TRUST": formats.POOR_TRUST,
}
