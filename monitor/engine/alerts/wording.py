"""An alert in words."""

import hashlib
from typing import Any

from monitor.engine.alerts.kind import Kind
from monitor.formats import moment, plural
from monitor.inputs.calls import DEFAULT_USER


def identify(alert: dict[str, Any]) -> str:
    """The same calls give the same id, so a receiver can tell an alert that is sent again."""
    identity = f"{alert['kind']} {alert['started']!r} {alert['subject']}"
    return hashlib.blake2b(identity.encode(), digest_size=8).hexdigest()


def summarize(kind: Kind | None, alert: dict[str, Any]) -> str:
    """Say what is or was wrong, how it stands, and what to use instead."""
    story = kind.summarize(alert, words(alert)) if kind else f"{alert['kind']}: {alert['subject']}."
    if alert["operation"]:
        story += f" Nearly all of the bad calls are {alert['operation']}."
    if alert["trouble_ended"] is not None:
        lost = alert["lost_calls"]
        cost = f", and cost {plural(lost, 'call')}" if lost else ""
        ending = f"{moment(alert['trouble_ended'])} UTC after {span(alert['duration'])}{cost}"
        lead = "Recovering: it seems to have ended" if alert["recovering"] else "It ended"
        return f"{story} {lead} at {ending}."
    if alert["alternative"] is None:
        return story
    state = alert["alternative_state"]
    if state in ("silent", "unknown"):
        standing = "untested: too few recent calls"
    else:
        standing = f"trust {percent(alert['alternative_trust'])}"
    return f"{story} Best alternative: {alert['alternative']} ({standing})."


def words(alert: dict[str, Any]) -> dict[str, str]:
    """The phrases that kinds share."""
    is_nameless = alert["affected"] == DEFAULT_USER
    callers = alert["affected"] or plural(alert["callers"], "caller")
    found = {
        "is": "is" if alert["trouble_ended"] is None else "was",
        "onset": f"{moment(alert['onset'])} UTC",
        "calls": plural(alert["calls"], "call"),
        "services": plural(alert["services"], "service"),
        "callers": "calls" if is_nameless else callers,
        "for_callers": "" if is_nameless else f", for {callers}",
        "shares": f"from {percent(alert['before'] or 0)} to {percent(alert['after'] or 0)}",
    }
    return found | {"evidence": "over {calls} since {onset}{for_callers}".format_map(found)}


def percent(share: float) -> str:
    """With as many digits as it takes to tell the nines apart."""
    digits = 0 if share < 0.895 or share == 1 else 1 if share < 0.9985 else 2
    return f"{share if share == 1 else min(share, 0.9999):.{digits}%}"


def span(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:,.1f} h"
