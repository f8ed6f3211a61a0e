"""The notices that each receiver is owed. They are engine state, so they commit with the alerts.

A notice holds a copy of its alert, because an alert's figures move and a retry's must not.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import msgspec
import numpy as np

from monitor.engine.alerts.slots import Slots
from monitor.engine.core.kernel import record
from monitor.engine.core.state import State
from monitor.settings.webhooks import DEFAULT_RECEIVER

if TYPE_CHECKING:
    from monitor.engine.alerts.model import Alerts

MAX_OWED = 10_000
"""The most notices kept for one receiver, at about a kilobyte each. The oldest go first."""
KEEP_UNCONFIGURED = 7 * 86_400.0
"""Seconds for which a notice outlives its receiver's setting, which may be missing by mistake."""

Outcome = Literal["sent", "failed", "dropped"]
OUTCOMES: tuple[Outcome, ...] = ("sent", "failed", "dropped")

# Release 0.1 kept the progress of `alerts.webhook` in each alert's `stage`. It is only read now.
UNDECIDED, OWED, ANNOUNCED, CLOSED = range(4)


class Notice(msgspec.Struct, frozen=True):
    """What one receiver is told of one alert. `paged` only follows a `firing` that warned."""

    receiver: str
    event: Literal["firing", "paged", "resolved"]
    time: float
    alert: dict[str, Any]

    @property
    def id(self) -> str:
        return f"{self.alert['id']}-{self.event}"


@dataclass(frozen=True, slots=True)
class Update:
    """An alert that is new, or has changed in a way that may call for a notice."""

    alert: dict[str, Any]
    told: dict[str, str]
    """The severity that each receiver was last told of."""
    is_recent: bool = True
    is_silenced: bool = False


@dataclass(frozen=True, slots=True)
class ReceiverStatus:
    """How delivery to one receiver is going. Times are by the wall clock, and 0 for none."""

    name: str
    outcomes: dict[Outcome, int]
    last_drop: float
    owed: int
    owed_since: float


class Outbox:
    """The part of the alerts that `monitor.delivery` works on, from outside the engine's time."""

    fields = {
        "receivers": {
            "entry": record(used="?", last_drop="f8", **dict.fromkeys(OUTCOMES, "i8")),
        },
        # Each alert from when it is first seen until its end is. `flags` is as last routed, or 0.
        "open_alerts": {"entry": record(used="?", flags="u1", row="i4", order="i8")},
        "notices": {"entry": record(used="?", number="i8", queued="f8")},
    }
    texts = {"receivers": ("name",), "open_alerts": ("told",), "notices": ("receiver", "notice")}

    def __init__(self, state: State, alerts: "Alerts") -> None:
        self._state = state
        self._alerts = alerts

    @property
    def time(self) -> float:
        """The engine's time."""
        return self._state.now

    @property
    def alert_events(self) -> int:
        """How often an alert has fired, been confirmed, paged or ended."""
        return self._state.counts["alert_events"]

    def configure(self, names: Collection[str], now: float) -> bool:
        """Set the receivers, have open alerts routed again, and say if the receivers changed."""
        receivers, notices = self._slots("receivers"), self._slots("notices")
        known = set(receivers.texts("name")[receivers.used()])
        for name in known.difference(names):
            receivers.remove(receivers.find("name", name))
        added = [name for name in names if name not in known]
        receivers.add(len(added), name=added)
        old = notices.used()[notices["queued"][notices.used()] < now - KEEP_UNCONFIGURED]
        notices.remove([row for row in old if notices.texts("receiver")[row] not in names])
        self._slots("open_alerts")["flags"][:] = 0
        self._state.counts["outbox_alert_events"] = -1
        return known != set(names)

    def enqueue(self, route: Callable[[Update], list[Notice]], since: float, now: float) -> bool:
        """Queue what `route` makes of each alert that has changed, and say if that was anything.

        An alert is recent if it was firing at some time after `since`. One that is firing in an
        engine whose time is still before `since` is not yet: it may be long over.
        """
        notices = self._open_new_alerts(since)
        slots, alerts = self._changed_alerts(since)
        if not len(slots):
            return False
        opened = self._slots("open_alerts")
        read = self._alerts.read(opened["row"][slots]).to_pylist()
        for slot, alert, stored, is_recent in zip(
            slots, read, alerts, self._are_recent(alerts, since), strict=True
        ):
            told = msgspec.json.decode(opened.texts("told")[slot])
            routed = route(Update(alert, told, bool(is_recent), bool(stored["silenced"])))
            told |= {notice.receiver: alert["severity"] for notice in routed}
            opened.texts("told")[slot] = _json(told)
            notices += routed
        opened.remove(slots[alerts["resolution"] > 0])
        self._queue(notices, now)
        return bool(notices)

    def owed(self, receiver: str, limit: int) -> dict[int, Notice]:
        """A receiver's oldest notices in order, by the number that `remove` takes."""
        notices = self._slots("notices")
        texts = notices.texts("notice")
        return {
            int(notices["number"][row]): msgspec.json.decode(texts[row], type=Notice)
            for row in self._queue_of(receiver)[:limit]
        }

    def remove(self, number: int) -> None:
        """Record that a notice needs no more sending."""
        notices = self._slots("notices")
        notices.remove(np.flatnonzero(notices["number"] == number))

    def count(self, receiver: str, outcome: Outcome, now: float, times: int = 1) -> None:
        """Count what became of a post or a notice."""
        receivers = self._slots("receivers")
        rows = receivers.find("name", receiver)
        receivers.write(rows, **{outcome: receivers[outcome][rows] + times})
        if outcome == "dropped":
            receivers.write(rows, last_drop=now)

    def statuses(self) -> list[ReceiverStatus]:
        """How each configured receiver is doing."""
        receivers, notices = self._slots("receivers"), self._slots("notices")
        statuses = []
        for row in receivers.used():
            name = receivers.texts("name")[row]
            outcomes = {outcome: int(receivers[outcome][row]) for outcome in OUTCOMES}
            queued = notices["queued"][self._queue_of(name)].tolist()
            last_drop = float(receivers["last_drop"][row])
            since = min(queued, default=0.0)
            statuses.append(ReceiverStatus(name, outcomes, last_drop, len(queued), since))
        return statuses

    def mark_stream(self, stopped: bool, last_call: float, now: float) -> bool:
        """Fire or end `StreamStopped`, by the wall clock, and say whether that was a change."""
        return self._alerts.mark_stream(stopped, last_call, now)

    def _open_new_alerts(self, since: float) -> list[Notice]:
        """Begin to follow the alerts not seen before. Return what release 0.1 had yet to send."""
        counts = self._state.counts
        if counts["outbox_alert_events"] == self.alert_events:  # spares a scan of the ring
            return []
        counts["outbox_alert_events"] = self.alert_events
        ring = self._ring()
        rows = np.flatnonzero(ring["order"] >= counts["outbox_next_order"])
        if not len(rows):
            return []
        new = ring[rows]
        counts["outbox_next_order"] = int(new["order"].max()) + 1
        inherited = np.isin(new["stage"], (OWED, ANNOUNCED))
        wanted = inherited | (new["resolution"] == 0) | self._are_recent(new, since)
        # Release 0.1 told of an alert once, so what it told of is not told again when it pages.
        told = [{DEFAULT_RECEIVER: "critical"} if each else {} for each in inherited[wanted]]
        self._slots("open_alerts").add(
            len(told), row=rows[wanted], order=new["order"][wanted], told=list(map(_json, told))
        )
        unsent = rows[new["stage"] == OWED]
        alerts = self._alerts.read(unsent).to_pylist() if len(unsent) else []
        return [Notice(DEFAULT_RECEIVER, "firing", alert["started"], alert) for alert in alerts]

    def _changed_alerts(self, since: float) -> tuple[np.ndarray, np.ndarray]:
        """The open alerts that have changed since they were last routed, and their records."""
        opened = self._slots("open_alerts")
        slots = opened.used()
        if not len(slots):
            return slots, slots
        alerts = self._ring()[opened["row"][slots]]
        is_overwritten = alerts["order"] != opened["order"][slots]
        opened.remove(slots[is_overwritten])
        facts = [alerts[name] > 0 for name in ("confirmed", "paged", "resolution", "silenced")]
        facts += [self._are_recent(alerts, since), ~is_overwritten]
        flags = np.packbits(facts, axis=0)[0]
        changed = (flags != opened["flags"][slots]) & ~is_overwritten
        opened.write(slots[changed], flags=flags[changed])
        return slots[changed], alerts[changed]

    def _are_recent(self, alerts: np.ndarray, since: float) -> np.ndarray:
        # For an alert that release 0.1 had routed, only one that still fires is news to anyone.
        ended_lately = (alerts["ended"] >= since) & (alerts["stage"] == UNDECIDED)
        firing_lately = np.maximum(alerts["started"], self.time) >= since
        return np.where(alerts["resolution"] > 0, ended_lately, firing_lately)

    def _queue(self, notices: list[Notice], now: float) -> None:
        notices = sorted(notices, key=lambda notice: notice.time)
        slots, counts = self._slots("notices"), self._state.counts
        receivers = [notice.receiver for notice in notices]
        numbers = counts["outbox_notices"] + 1 + np.arange(len(notices))
        counts["outbox_notices"] += len(notices)
        texts = list(map(_json, notices))
        slots.add(len(notices), number=numbers, queued=now, receiver=receivers, notice=texts)
        for receiver in set(receivers):
            if len(excess := self._queue_of(receiver)[:-MAX_OWED]):
                slots.remove(excess)
                self.count(receiver, "dropped", now, len(excess))

    def _queue_of(self, receiver: str) -> np.ndarray:
        notices = self._slots("notices")
        rows = notices.find("receiver", receiver)
        return rows[np.argsort(notices["number"][rows])]

    def _ring(self) -> np.ndarray:
        table = self._state.tables["alerts"]
        return table["alert"][: table.size]

    def _slots(self, name: str) -> Slots:
        return Slots(self._state.tables[name])  # not kept: loading a snapshot replaces the tables


def _json(value: Any) -> str:
    return msgspec.json.encode(value).decode()
