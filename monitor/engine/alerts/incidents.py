"""A detector's incident, as the finding and the figures of an alert."""

import numpy as np

from monitor.engine.alerts.kind import Figures, Finding
from monitor.engine.core.kernel import Record
from monitor.engine.core.keys import join_keys
from monitor.engine.core.state import State
from monitor.engine.evidence import focus, peers
from monitor.engine.evidence.baseline import PRIOR_HITS
from monitor.engine.evidence.detector import WARM_UP
from monitor.engine.evidence.incident import DETECTED, LASTING, RECOVERY_SECONDS

CAUSES = {"failures": "failed", "slowness": "bad"}
"""The causes of a service's bad calls, and the detector of each."""
NAMED_CALLERS = 3
CROSSING_CALLS = 30
REVIEW_SECONDS = 5.0
"""How often to look again at what no detector follows."""


def is_going_on(detector: Record) -> bool:
    return detector["level"] >= DETECTED and not detector["recovering"]


def has_record(service: Record) -> bool:
    """Whether a service has a baseline of its own to have fallen from."""
    return service["failed"]["baseline"]["usual"]["calls"] >= WARM_UP and not service["borrowed"]


def finding_of(detector: Record, cause: str) -> Finding:
    level = detector["level"]
    if level < DETECTED:
        return Finding()
    return Finding(cause, level == LASTING, bool(detector["recovering"]))


def ending_of(service: Record, now: int) -> Finding:
    """Why a service's incident is no more, at the call with this number."""
    if service["relabelled"] == now:
        return Finding(resolution="reconfigured")
    return Finding(resolution="reattributed" if service["acquitted"] == now else "recovered")


def figures_of(detector: Record) -> Figures:
    """With `before` and `after` as shares of misses: now while it goes on, and overall after."""
    incident = detector["incident"]
    onset, _, (calls, hits, expected), _, last_hit, current, *_, borrowed = incident.item()
    calls, going_on = max(calls, 1e-9), detector["level"] and not detector["recovering"]
    # A detector also expects the hits of its prior, which are most of a short record's.
    _, had = incident["before"].item()
    expected *= had / (had + float(PRIOR_HITS))
    return {
        "onset": onset,
        "before": np.nan if borrowed else 1 - expected / calls,
        "after": 1 - (current[1] / max(current[0], 1e-9) if going_on else hits / calls),
        "calls": round(calls),
        "lost_calls": max(round(hits if borrowed else hits - expected), 0),
        "trouble_ended": last_hit,
    }


def service_figures(state: State, row: int, detector: Record) -> Figures:
    """The same with the callers that are hit."""
    figures = figures_of(detector)
    pairs = peers.affected(state, row, detector["incident"]["first"], 1 - figures["after"])
    return figures | caller_figures(state, pairs) | {"operation": _operation(state, row)}


def _operation(state: State, row: int) -> str | None:
    """The one operation that a service's bad calls come from, if there is one."""
    service = state.services["evidence"][row]
    if (name := focus.operation_of(service)) is None:
        return None
    key = join_keys(state.groups["key"][[service["group"]]], np.array([name]))
    found = state.operations.find(key)[0]
    return (state.operations.texts["name"][found] or None) if found >= 0 else None


def caller_figures(state: State, pairs: np.ndarray) -> Figures:
    """How many users these pairs have, and their names if they are few."""
    users = set(state.pairs["user"][pairs].tolist())
    names = sorted(state.users.texts["name"][list(users)]) if len(users) <= NAMED_CALLERS else []
    return {"callers": len(users), "affected": ", ".join(names) or None}


def crossing(crossed: Record, cause: str, is_firing: bool, now: float) -> Finding:
    """The finding for a score that must stay on one side of a line for a while, to fire or end."""
    since, calls, below = crossed.item()
    if below == is_firing:
        return Finding(cause if is_firing else None)
    if now >= since + RECOVERY_SECONDS and calls >= CROSSING_CALLS:
        return Finding(cause if below else None)
    later = max(since + RECOVERY_SECONDS, now + REVIEW_SECONDS)
    return Finding(cause if is_firing else None, recovering=True, review_at=later)


def crossing_figures(crossed: Record) -> Figures:
    since, calls, below = crossed.item()
    return {"onset": since, "calls": calls} if below else {"trouble_ended": since}
