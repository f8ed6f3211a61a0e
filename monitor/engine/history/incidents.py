"""A service's incidents: the trouble that paged, or would have but for a silence or its group."""

from collections import defaultdict
from typing import Any

import numpy as np
import pyarrow as pa

from monitor.engine.alerts import Alerts
from monitor.engine.alerts.history import RESOLUTIONS, lasted
from monitor.engine.alerts.kind import GROUPS, SERVICES
from monitor.engine.alerts.kinds import KINDS

_PAGING = [kind.__name__ for kind in KINDS if kind.pages]
# The one caller, and the one operation, that the trouble was confined to.
_LIMITS = ("user", "operation")
SCHEMA = pa.schema(
    [
        *((name, pa.string()) for name in ("service", "group", "cause", *_LIMITS)),
        *((name, pa.float64()) for name in ("onset", "ended", "seconds")),
        ("lost_calls", pa.int64()),
        ("silenced", pa.bool_()),
    ]
)


def incidents(alerts: Alerts, rows: np.ndarray, start: float, end: float) -> pa.Table:
    """Those of some services that reach into a period, by onset. Overlapping alerts are one.

    `seconds` is the part within the period. `ended` is null for one that goes on.
    """
    services = alerts.state.services
    by_name = dict(zip(services.texts["name"][rows], rows.tolist(), strict=True))
    groups = alerts.state.groups.texts["name"]
    last_seen = services["activity"]["last_seen"]
    found: list[dict[str, Any]] = []
    latest: dict[str, dict[str, Any]] = {}
    for alert in sorted(_alerts(alerts), key=lambda alert: alert["onset"]):
        row = by_name.get(alert["subject"])
        if row is None:
            continue
        until = max(alert["trouble_ended"] or last_seen[row], alert["onset"])
        incident = latest.get(alert["subject"])
        if incident is None or alert["onset"] > incident["until"]:
            incident = latest[alert["subject"]] = alert | {
                "service": alert["subject"],
                "group": groups[services["group"][row]],
                "until": until,
            }
            found.append(incident)
        if until >= incident["until"]:
            incident |= {"until": until, "ended": alert["trouble_ended"] or None}
        # Two alerts at once count the same bad calls.
        incident["lost_calls"] = max(incident["lost_calls"], alert["lost_calls"])
        incident["silenced"] &= alert["silenced"]
        if incident["user"] and not alert["user"]:  # it has become everyone's
            incident["cause"] = alert["cause"]
        incident |= {name: None for name in _LIMITS if incident[name] != alert[name]}
    within = [
        each | {"seconds": min(each["until"], end) - max(each["onset"], start)}
        for each in found
        if each["onset"] < end and each["until"] >= start
    ]
    return pa.Table.from_pylist(within, SCHEMA)


def _alerts(alerts: Alerts) -> list[dict[str, Any]]:
    """The services' alerts that stand for an incident."""
    table = alerts.state.tables["alerts"]
    stored = table["alert"][: table.size]
    is_long = lasted(stored, alerts.settings.alerts.page_after) | (stored["resolution"] == 0)
    is_own = stored["resolution"] != RESOLUTIONS.index("reattributed")
    is_own &= stored["subject"] >= 0  # its service was not deleted
    rows = np.flatnonzero(is_long & is_own)
    rows = rows[table.texts["cause"][rows] != "silence"]
    fields = ("onset", "trouble_ended", "paged", "silenced", "lost_calls")
    columns = {name: stored[name][rows] for name in fields}
    texts = ("table", "subject", "group", "cause", *_LIMITS)
    columns |= {name: table.texts[name][rows] for name in texts}
    is_firing = stored["resolution"][rows] == 0
    current = alerts.read(rows[is_firing])
    for name in ("trouble_ended", "lost_calls"):
        columns[name][is_firing] = current[name].fill_null(0).to_numpy()
    for name in _LIMITS:
        columns[name][is_firing] = current[name].to_pylist()
        columns[name][columns[name] == ""] = None
    columns["silenced"] &= columns["paged"] == 0  # what paged was no planned work
    columns["pages"] = np.isin(table.texts["kind"][rows], _PAGING)
    records = [
        dict(zip(columns, values, strict=True))
        for values in zip(*(column.tolist() for column in columns.values()), strict=True)
    ]

    group_pages = defaultdict(list)
    for alert in records:
        if alert["table"] == GROUPS and alert["paged"]:
            group_pages[alert["subject"]].append((alert["onset"], alert["trouble_ended"] or np.inf))

    def is_incident(alert: dict[str, Any]) -> bool:
        until = alert["trouble_ended"] or np.inf
        is_covered = any(a <= until and alert["onset"] <= b for a, b in group_pages[alert["group"]])
        return alert["paged"] or alert["silenced"] or is_covered

    return [a for a in records if a["table"] == SERVICES and a["pages"] and is_incident(a)]
