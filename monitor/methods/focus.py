"""Which of a service's calls an explanation is about."""

import math
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

# An incident that ended this recently is still what a person is asking about.
RECENT_SECONDS = 600.0


class Focus(NamedTuple):
    """A span of time, with the kind and the cause of the alert whose trouble it is, if any."""

    start: float = -math.inf
    end: float = math.inf
    kind: str | None = None
    cause: str | None = None


def focus_of(alerts: pa.Table, now: float, start: float | None, end: float | None) -> Focus:
    """Of one service's alerts, the latest if it is recent.

    In a period it is the one that still goes on, or else the costliest.
    """
    asked = Focus(-math.inf if start is None else start, math.inf if end is None else end)
    incidents = []
    for alert in alerts.filter(pc.field("cause") != "silence").to_pylist():
        until = alert["trouble_ended"] or alert["ended"] or math.inf
        focus = Focus(
            max(alert["onset"], asked.start), min(until, asked.end), alert["kind"], alert["cause"]
        )
        if asked != Focus() and focus.start < focus.end:
            incidents.append(((float(focus.end == math.inf), alert["lost_calls"]), focus))
        elif asked == Focus() and (alert["ended"] or now) > now - RECENT_SECONDS:
            incidents.append(((until, alert["lost_calls"]), focus))
    return max(incidents, key=lambda each: each[0])[1] if incidents else asked
