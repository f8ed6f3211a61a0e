"""Which notices the webhook is still owed. It is a field of each alert, so it commits with it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from monitor.engine.alerts import events
from monitor.engine.alerts.history import History
from monitor.engine.state import State

UNDECIDED, OWED, ANNOUNCED, CLOSED = range(4)


@dataclass(frozen=True, slots=True)
class Letter:
    """That an alert is `firing`, or that it is `resolved`."""

    row: int
    status: str
    alert: dict[str, Any]


class Outbox:
    """The part of the alerts that a courier works on, from outside the engine's time."""

    def __init__(self, state: State, history: History) -> None:
        self._state = state
        self._history = history

    @property
    def time(self) -> float:
        """The engine's time."""
        return self._state.now

    def admit(self, since: float) -> bool:
        """Decide who is told of new alerts, and say whether anything was decided.

        One that was firing at some time after `since` is owed. One that ended before is not. One
        that is firing in an engine whose time is still before `since` waits: it may be long over.
        """
        table = self._history.rows
        rows = np.flatnonzero(table["alert"]["stage"][: table.size] == UNDECIDED)
        alerts = table["alert"][rows]
        ended = alerts["resolution"] > 0
        latest = np.where(ended, alerts["ended"], np.maximum(alerts["started"], self.time))
        stages = np.select([latest >= since, ended], [OWED, CLOSED], UNDECIDED)
        table["alert"]["stage"][rows] = stages
        table.changed[rows[stages != UNDECIDED]] = True
        return bool(stages.any())

    def due(self, limit: int) -> list[Letter]:
        """The oldest notices that are owed, in the order in which things happened."""
        table = self._history.rows
        alerts = table["alert"][: table.size]
        firing = np.flatnonzero(alerts["stage"] == OWED)
        told = np.flatnonzero((alerts["stage"] == OWED) | (alerts["stage"] == ANNOUNCED))
        resolved = told[alerts["resolution"][told] > 0]
        times = np.concatenate([alerts["started"][firing], alerts["ended"][resolved]])
        rows = np.concatenate([firing, resolved])
        chosen = np.argsort(times, kind="stable")[:limit]
        if not len(chosen):
            return []
        read = self._history.table(rows[chosen]).to_pylist()
        return [
            Letter(int(rows[index]), "firing" if index < len(firing) else "resolved", alert)
            for index, alert in zip(chosen, read, strict=True)
        ]

    def settle(self, letter: Letter) -> None:
        """Record that a notice needs no more sending."""
        table, started = self._history.rows, letter.alert["started"]
        # The ring may have reused the row, or a rollback undone it.
        if letter.row < table.size and table["alert"]["started"][letter.row] == started:
            table["alert"]["stage"][letter.row] = ANNOUNCED if letter.status == "firing" else CLOSED
            table.changed[letter.row] = True

    def mark_stream(self, stopped: bool, heard: float, now: float) -> bool:
        """Fire or end `StreamStopped`, by the wall clock, and say whether that was a change."""
        if stopped == bool(self._state.stream["alert_rows"][0, events.STREAM_STOPPED]):
            return False
        if stopped:
            event = dict.fromkeys(events.EVENT.names or (), 0)
            told = {"kind": events.STREAM_STOPPED, "cause": events.SILENCE}
            self._history.open(event | told | {"time": now, "onset": heard, "before": np.nan})
        else:
            self._history.close(events.STREAM_STOPPED, 0, now, events.RECOVERED)
        return True
