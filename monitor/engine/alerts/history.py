"""The alerts, firing and past, as rows of the engine's state."""

import hashlib
from typing import Any

import numpy as np
import pyarrow as pa

from monitor.engine.alerts import events
from monitor.engine.alerts.summary import summarize
from monitor.engine.kernel import record
from monitor.engine.state import State
from monitor.engine.table import Table

KEPT = 100_000

_FIGURES = {
    "onset": "f8",
    "before": "f8",
    "after": "f8",
    "calls": "i8",
    "callers": "i4",
    "services": "i4",
}
ALERT = record(
    order="i8",
    started="f8",
    ended="f8",
    **_FIGURES,
    subject="i4",
    kind="u1",
    cause="u1",
    resolution="u1",
    stage="u1",  # the outbox's
)
TEXTS = ("id", "subject", "group", "user", "alternative", "summary")
ROWS = np.dtype(("i4", len(events.KINDS)))
"""A subject's field `alert_rows`: for each kind, the row of its firing alert plus one, or zero."""

_SEVERITIES = ("critical", "warning", "critical", "warning", "critical", "warning", "critical")
_MEASURES = (
    "good_share",
    "response_time",
    "success_share",
    "calls_per_second",
    "good_share",
    "reputation",
    "calls_per_second",
    "trust",  # the floor's
)


class History:
    """A ring of the last `KEPT` alerts, in which a firing alert is never overwritten."""

    def __init__(self, state: State) -> None:
        self._state = state

    @property
    def rows(self) -> Table:
        return self._state.tables["alerts"]

    def subjects(self, kind: int) -> Table:
        """The table that holds the subjects of a kind."""
        if kind == events.STREAM_STOPPED:
            return self._state.stream
        return self._state.services if kind <= events.SERVICE_SILENT else self._state.users

    def open(self, event: dict[str, Any]) -> None:
        """Add the alert that an event fires."""
        state, kind, row = self._state, event["kind"], self._free_row()
        services, users = state.services.texts["name"], state.users.texts["name"]
        texts = dict.fromkeys(TEXTS)
        if kind == events.STREAM_STOPPED:
            texts["subject"] = "stream"
        else:
            texts["subject"] = self.subjects(kind).texts["name"][event["subject"]]
        if kind <= events.SERVICE_SILENT:
            texts["group"] = state.groups.texts["name"][event["group"]]
            texts["alternative"] = services[event["alternative"]]
            texts["user"] = users[event["user"]] if event["cause"] == events.REFUSALS else None
        names = {"kind": events.KINDS[kind], "cause": events.CAUSES[event["cause"]]}
        texts["summary"] = summarize(event | texts | names, event["alternative_trust"])
        # The same calls give the same id, so a receiver can tell an alert that is sent again.
        identity = f"{names['kind']} {event['time']!r} {texts['subject']}"
        texts["id"] = hashlib.blake2b(identity.encode(), digest_size=8).hexdigest()

        fields = event | {"order": state.counts["alerts"], "started": event["time"]}
        self.rows["alert"][row] = tuple(fields.get(name, 0) for name in ALERT.names or ())
        for name, text in texts.items():
            self.rows.texts[name][row] = text
        self.rows.changed[row] = True
        state.counts["alerts"] += 1
        self._point(kind, event["subject"], row + 1)

    def close(self, kind: int, subject: int, time: float, resolution: int) -> None:
        """End a subject's firing alert."""
        self._end(self.subjects(kind)["alert_rows"][subject, kind] - 1, time, resolution)
        self._point(kind, subject, 0)

    def close_orphans(self, time: float) -> None:
        """End the alerts whose subject was evicted."""
        alerts = self.rows["alert"]
        for row in self.firing():
            kind, subject = alerts["kind"][row], alerts["subject"][row]
            if self.subjects(kind)["alert_rows"][subject, kind] != row + 1:
                self._end(row, time, events.EVICTED)

    def firing(self) -> np.ndarray:
        """The rows of the firing alerts."""
        return np.flatnonzero(self.rows["alert"]["resolution"][: self.rows.size] == 0)

    def table(self, rows: np.ndarray) -> pa.Table:
        """These rows as people read them."""
        alerts = self.rows["alert"][rows]
        texts = {name: pa.array(self.rows.texts[name][rows], pa.string()) for name in TEXTS}
        measures = np.where(alerts["cause"] == events.FLOOR, len(_MEASURES) - 1, alerts["kind"])
        return pa.table(
            {
                "id": texts.pop("id"),
                "kind": pa.array(events.KINDS).take(alerts["kind"]),
                "subject": texts.pop("subject"),
                "group": texts.pop("group"),
                "severity": pa.array(_SEVERITIES).take(alerts["kind"]),
                "started": alerts["started"],
                "ended": pa.array(alerts["ended"], mask=alerts["resolution"] == 0),
                "resolution": pa.array(events.RESOLUTIONS).take(alerts["resolution"]),
                "cause": pa.array(events.CAUSES).take(alerts["cause"]),
                "measure": pa.array(_MEASURES).take(measures),
                **{name: pa.array(alerts[name], from_pandas=True) for name in _FIGURES},
                **texts,
            }
        )

    def _end(self, row: int, time: float, resolution: int) -> None:
        alert = self.rows["alert"][row]
        alert["ended"], alert["resolution"] = max(time, alert["started"]), resolution
        self.rows.changed[row] = True

    def _point(self, kind: int, subject: int, pointer: int) -> None:
        table = self.subjects(kind)
        table["alert_rows"][subject, kind] = pointer
        table.changed[subject] = True
        if kind != events.STREAM_STOPPED:
            table["pinned"][subject] = table["alert_rows"][subject].any()

    def _free_row(self) -> int:
        rows, counts = self.rows, self._state.counts
        if rows.size >= KEPT:
            # Past a long stretch of firing alerts, the ring grows rather than search on.
            for _ in range(100):
                row = counts["alerts_cursor"] % rows.size
                counts["alerts_cursor"] = row + 1
                if rows["alert"]["resolution"][row]:
                    return row
        rows.size += 1
        rows.reserve(rows.size)
        return rows.size - 1
