"""The alerts, firing and past, as rows of the engine's state."""

from collections import defaultdict
from typing import Any

import numpy as np
import pyarrow as pa

from monitor.engine.alerts.kind import Figures, Firing, Kind
from monitor.engine.alerts.wording import identify, summarize
from monitor.engine.core.kernel import Record, record
from monitor.engine.core.state import State
from monitor.engine.core.table import Table
from monitor.settings import Settings

KEPT = 100_000
# Reports need the alerts that lasted, so those stay as long as history does, up to this many rows.
MOST_KEPT = 500_000
RESOLUTIONS = (
    None,
    "recovered",
    "accepted",
    "reconfigured",
    "retired",
    "evicted",
    "gone",
    "reattributed",
)
"""They are stored by position, so add new ones at the end."""

_TIMES = ("started", "confirmed", "paged", "ended", "trouble_ended")  # zero: not yet
_FIGURES = {
    "onset": "f8",
    "before": "f8",
    "after": "f8",
    "calls": "i8",
    "lost_calls": "i8",
    "callers": "i4",
    "services": "i4",
    "status": "i2",
    "alternative_trust": "f4",
}
ALERT = record(
    order="i8",
    **dict.fromkeys(_TIMES, "f8"),
    **_FIGURES,
    subject="i4",  # its row
    resolution="u1",
    recovering="?",
    silenced="?",
    stage="u1",  # the outbox's
)
_NAMES = ("kind", "subject", "group", "cause", "measure")
_ADVICE = ("user", "affected", "alternative", "alternative_state", "operation")
TEXTS = (*_NAMES, *_ADVICE, "table")
"""A kind is stored by its name, so adding one changes nothing that is stored."""

SCHEMA = pa.schema(
    [
        *((name, pa.string()) for name in ("id", *_NAMES, "severity", "resolution")),
        *((name, pa.float64()) for name in (*_TIMES, "duration")),
        *((name, pa.bool_()) for name in ("recovering", "silenced")),
        *((name, pa.from_numpy_dtype(np.dtype(kind))) for name, kind in _FIGURES.items()),
        *((name, pa.string()) for name in (*_ADVICE, "summary")),
    ]
)


def lasted(alerts: Record, page_after: float) -> Record:
    """Whether each of some ended alerts was more than a blip."""
    return (alerts["paged"] > 0) | (alerts["trouble_ended"] > alerts["onset"] + page_after)


class History:
    """A ring of the last `KEPT` alerts, beside those that are firing or that reports need."""

    def __init__(self, state: State, kinds: dict[str, Kind], settings: Settings) -> None:
        self._state, self._kinds, self._settings = state, kinds, settings
        self._firing: dict[tuple[str, int], dict[str, Firing]] = {}
        self._indexed = state.loads
        self._words = Table({"order": "i8", "ended": "f8"}, ("id", "summary"))

    @property
    def rows(self) -> Table:
        return self._state.tables["alerts"]

    @property
    def firing(self) -> dict[tuple[str, int], dict[str, Firing]]:
        """The firing alerts by kind, for each table and row that has any."""
        if self._indexed != self._state.loads:
            found: dict[tuple[str, int], dict[str, Firing]] = defaultdict(dict)
            self._indexed, texts = self._state.loads, self.rows.texts
            for row in self.firing_rows().tolist():
                alert = self.rows["alert"][row]
                firing = Firing(row, texts["cause"][row], float(alert["onset"]))
                found[texts["table"][row], int(alert["subject"])][texts["kind"][row]] = firing
            self._firing = dict(found)
        return self._firing

    def firing_rows(self) -> np.ndarray:
        return np.flatnonzero(self.rows["alert"]["resolution"][: self.rows.size] == 0)

    def open(self, kind: str, table: str, subject: int, time: float, figures: Figures) -> None:
        """Add an alert. Its figures include its `cause`, and the names of its subject and group."""
        firing, row, counts = self.firing, self._free_row(time), self._state.counts
        self.rows.clear(row)
        self.rows["alert"]["subject"][row] = subject
        self.update(
            row,
            figures | {"kind": kind, "table": table, "started": time, "order": counts["alerts"]},
        )
        counts["alerts"] += 1
        firing.setdefault((table, subject), {})[kind] = Firing(
            row, figures["cause"], figures["onset"]
        )

    def update(self, row: int, fields: dict[str, Any]) -> None:
        """Change some fields of an alert, as an event that the outbox will look at."""
        rows = self.rows
        alert: Record = rows["alert"][row]
        for name, value in fields.items():
            if name in rows.texts:
                rows.texts[name][row] = value
            else:
                alert[name] = value
        rows.changed[row] = True
        self._state.counts["alert_events"] += 1

    def close(self, kind: str, table: str, subject: int, time: float, resolution: str) -> None:
        """End a subject's firing alert."""
        firing = self.firing[table, subject]
        row = firing.pop(kind).row
        if not firing:
            del self.firing[table, subject]
        ended = max(time, self.rows["alert"]["started"][row])
        self.update(
            row, {"ended": ended, "resolution": RESOLUTIONS.index(resolution), "recovering": False}
        )

    def table(self, rows: np.ndarray, current: dict[int, Figures]) -> pa.Table:
        """These rows as people read them, with the `current` figures of those that are firing."""
        alerts = self.rows["alert"][rows]
        columns = {name: alerts[name] for name in ALERT.names or ()}
        columns |= {name: self.rows.texts[name][rows] for name in TEXTS}
        for position in np.flatnonzero(alerts["resolution"] == 0):
            for name, value in current.get(rows[position], {}).items():
                columns[name][position] = value
        columns |= {name: np.where(alerts[name] > 0, alerts[name], np.nan) for name in _TIMES}
        columns["duration"] = np.maximum(columns["trouble_ended"] - alerts["onset"], 0)
        columns["severity"] = np.array(["warning", "critical"], object)[1 * (alerts["paged"] > 0)]
        columns["resolution"] = np.array(RESOLUTIONS, object)[alerts["resolution"]]
        columns["alternative_trust"][np.equal(columns["alternative"], None)] = np.nan  # type: ignore[call-overload]
        columns["status"] = np.where(alerts["status"], alerts["status"], None)
        columns["id"] = columns["summary"] = np.full(len(rows), None)
        table = pa.table(
            [pa.array(columns[c.name], c.type, from_pandas=True) for c in SCHEMA], schema=SCHEMA
        )
        for name, words in self._words_of(rows, alerts, table).items():
            table = table.set_column(SCHEMA.get_field_index(name), name, words)
        return table

    def _words_of(
        self, rows: np.ndarray, alerts: np.ndarray, table: pa.Table
    ) -> dict[str, pa.Array]:
        """Ids and summaries, written when read so that they cost ingest nothing."""
        words = self._words
        words.reserve(self.rows.size)
        stale = (words["order"][rows] != alerts["order"]) | (
            words["ended"][rows] != alerts["ended"]
        )
        stale |= alerts["resolution"] == 0
        unworded = zip(rows[stale], table.filter(stale).to_pylist(), alerts[stale], strict=True)
        for row, alert, stored in unworded:
            words.rows[row] = (stored["order"], stored["ended"])
            words.texts["id"][row] = identify(alert)
            words.texts["summary"][row] = summarize(self._kinds.get(alert["kind"]), alert)
        return {name: pa.array(column[rows], pa.string()) for name, column in words.texts.items()}

    def _are_needed(self, alerts: Record, now: float) -> Record:
        is_recent = alerts["ended"] > now - self._settings.limits.history_days * 86_400
        has_room = self.rows.size < MOST_KEPT
        return lasted(alerts, self._settings.alerts.page_after) & is_recent & has_room

    def _free_row(self, now: float) -> int:
        rows, counts = self.rows, self._state.counts
        if rows.size >= KEPT and not counts["alerts"] % max(KEPT // 100, 1):  # it takes a scan
            counts["alerts_needed"] = int(self._are_needed(rows["alert"][: rows.size], now).sum())
        if rows.size >= min(KEPT + counts["alerts_needed"], MOST_KEPT):
            # Past a long stretch of alerts that must stay, the ring grows rather than search on.
            for _ in range(100):
                row = counts["alerts_cursor"] % rows.size
                counts["alerts_cursor"] = row + 1
                alert = rows["alert"][row]
                if alert["resolution"] and not self._are_needed(alert, now):
                    return row
        rows.size += 1
        rows.reserve(rows.size)
        return rows.size - 1
