"""Firing alerts as someone on call needs them: one incident a subject, a group's members in it."""

from dataclasses import dataclass, field

import pyarrow as pa

from monitor.engine.alerts.kinds import CALLER_ALERTS, GROUP_ALERTS, SERVICE_ALERTS, STREAM_ALERT
from monitor.serve.page.scene import Row
from monitor.views.alerts import urgency

# The widest first: a stopped stream casts doubt on everything else.
SCOPES = {
    "stream": (STREAM_ALERT,),
    "group": GROUP_ALERTS,
    "service": SERVICE_ALERTS,
    "caller": CALLER_ALERTS,
}


@dataclass(frozen=True, slots=True)
class Incident:
    """Everything that is firing about one service, one group, one caller, or the stream."""

    alerts: list[Row] = field(default_factory=list)
    """About the subject itself, the gravest first."""
    members: list[Row] = field(default_factory=list)
    """For a group, the alerts about its services."""

    @property
    def gravest(self) -> Row:
        return min(self.alerts + self.members, key=urgency)


def scope(alert: Row) -> str:
    """What an alert's subject is. It is empty for a kind that is no longer declared."""
    return next((name for name, kinds in SCOPES.items() if alert["kind"] in kinds), "")


def sole_caller(alert: Row) -> str | None:
    """The caller that a service refuses or is cut off from, if the trouble is that one's alone."""
    return alert["user"] if scope(alert) == "service" else None


def gather(firing: pa.Table) -> list[Incident]:
    """Gather firing alerts into incidents, the gravest first."""
    alerts = sorted(firing.to_pylist(), key=_gravity)
    groups = {alert["subject"]: alert for alert in reversed(alerts) if scope(alert) == "group"}
    incidents: dict[tuple[str, str], Incident] = {}
    for alert in alerts:
        group = groups.get(alert["group"]) if scope(alert) == "service" else None
        # A service that is still in trouble while its group recovers is an incident of its own.
        if group and (alert["recovering"] or not group["recovering"]):
            incidents.setdefault(("group", group["subject"]), Incident()).members.append(alert)
        else:
            incidents.setdefault((scope(alert), alert["subject"]), Incident()).alerts.append(alert)
    return list(incidents.values())


def _gravity(alert: Row) -> tuple[int, int, int]:
    return urgency(alert), [*SCOPES, ""].index(scope(alert)), -alert["lost_calls"]
