"""The templates, and what they may call."""

from collections.abc import Sequence
from pathlib import Path

import jinja2

from monitor import formats
from monitor.inputs.calls import UNGROUPED
from monitor.serve.page.incidents import scope
from monitor.views import alerts
from monitor.views.objectives import applies_to

STATIC = Path(__file__).parent / "static"


def render(template: str, **context: object) -> str:
    """Fill a template. `address(view, **query)` in the context gives each link, or None."""
    return TEMPLATES.get_template(f"{template}.html").render(context)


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
    "moment": formats.moment,
    "percent": formats.percent,
    "plural": formats.plural,
    "kind_title": alerts.title,
    "scope": scope,
    "stage": alerts.stage,
    "time_of_day": formats.time_of_day,
    "tone": formats.tone,
}
TEMPLATES.globals |= {
    "STAGE_TONES": alerts.STAGE_TONES,
    "STATE_TONES": formats.STATE_TONES,
    "UNGROUPED": UNGROUPED,
    "POOR_TRUST": formats.POOR_TRUST,
}
