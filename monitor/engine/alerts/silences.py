"""Silences: times at which the trouble of a service, a group or a caller is expected.

Its alerts still fire, as warnings, and traffic still leaves. But no one is told, and its calls
stay out of the baselines.

The engine's time may stand still, or be hours off. So a live silence goes by the calls' arrival
instead, and remembers the wall-clock time that it has `reached`.
"""

from collections.abc import Iterator

import numpy as np

from monitor.engine.alerts.kind import GROUPS, SERVICES, USERS
from monitor.engine.alerts.slots import Slots
from monitor.engine.core.kernel import record
from monitor.engine.core.keys import key_of
from monitor.engine.core.state import State
from monitor.engine.evidence.clock import FIRST_TIME
from monitor.errors import InputError
from monitor.inputs.call_columns import CallColumns
from monitor.inputs.silences import MAX_SILENCES, TOO_MANY, Silence
from monitor.inputs.values import spread

__all__ = ["Silence", "Silences"]

TABLES = {"service": SERVICES, "group": GROUPS, "user": USERS}
_TIMES, _TEXTS = ("start", "end", "created"), ("id", "scope", "name", "comment")


class Silences:
    """Keeps the silences, and the `silenced` flag of the subjects that they cover."""

    fields = {"silences": {"entry": record(used="?", reached="f8", **dict.fromkeys(_TIMES, "f8"))}}
    texts = {"silences": _TEXTS}

    def __init__(self, state: State) -> None:
        self._state = state

    @property
    def _slots(self) -> Slots:
        return Slots(self._state.tables["silences"])

    def list(self, wall: float = 0.0) -> list[Silence]:
        """Those that have not ended by this wall-clock time, by their start."""
        slots = self._slots
        found = [
            Silence(
                **{name: slots.texts(name)[row] for name in _TEXTS},
                **{name: slots[name][row].item() for name in _TIMES},
            )
            for row in np.flatnonzero(self._times(self._state.now, wall) < slots["end"])
        ]
        return sorted(found, key=lambda silence: (silence.start, silence.id))

    def add(self, silence: Silence) -> None:
        """Keep a silence, in place of any with the same id."""
        slots = self._slots
        kept = self._times(self._state.now, silence.created) < slots["end"]
        kept[slots.find("id", silence.id)] = False
        if kept.sum() >= MAX_SILENCES:
            raise InputError(TOO_MANY)
        slots.remove(np.flatnonzero(slots["used"] & ~kept))
        values = {name: getattr(silence, name) for name in (*_TIMES, *_TEXTS)}
        slots.add(1, reached=silence.created if silence.is_live else 0, **values)

    def remove(self, id: str) -> bool:
        """Drop a silence, or say that there is none with this id."""
        rows = self._slots.find("id", id)
        self._slots.remove(rows)
        return bool(len(rows))

    def split(self, calls: CallColumns) -> Iterator[CallColumns]:
        """Cut calls where a live silence starts or ends. Learn each part before asking for more."""
        slots = self._slots
        while self._state.tables["silences"].size and slots["used"].any():
            reached, starts, ends = slots["reached"], slots["start"], slots["end"]
            rows = np.flatnonzero((reached > 0) & (reached < ends))
            boundaries = np.where(reached < starts, starts, ends)[rows]
            arrivals = _arrivals(calls)
            past = np.flatnonzero(arrivals >= boundaries.min(initial=np.inf))
            if not len(past):
                break
            if first := int(past[0]):
                yield calls.slice(0, first)
            calls = calls.slice(first, calls.count)
            slots.write(rows[boundaries <= arrivals[first]], reached=arrivals[first])
            self._state.stream["evidence"]["review_at"] = FIRST_TIME  # `apply` at the next call
        yield calls

    def apply(self, now: float) -> None:
        """Flag the subjects that are covered now, and ask to be run again when that changes."""
        state, slots, current = self._state, self._slots, self._current(now)
        for scope, table in TABLES.items():
            subjects = getattr(state, table)
            names = slots.texts("name")[current[slots.texts("scope")[current] == scope]]
            rows = [subjects.find(key_of(each))[0] for each in names]
            evidence, covered = subjects["evidence"], np.zeros(len(subjects.rows), bool)
            # A row that is only admitted so far is flagged at its first call.
            called = evidence["newest"] if table == GROUPS else evidence["rate"]["calls"]
            covered[rows] = called[rows] > 0
            subjects.changed |= covered != evidence["silenced"]
            evidence["silenced"] = covered
        boundaries = np.stack([slots["start"], slots["end"]])[:, slots["reached"] == 0]
        stream = state.stream["evidence"][0]
        stream["silencing"] = len(current) > 0
        stream["review_at"] = min(boundaries[boundaries > now], default=0)

    def covers(self, table: str, row: int) -> bool:
        """Whether a current silence names this subject, which may not be flagged yet."""
        state, slots = self._state, self._slots
        current = self._current(state.stream["evidence"]["time"][0])
        named = current[slots.texts("name")[current] == state.tables[table].texts["name"][row]]
        return any(TABLES[scope] == table for scope in slots.texts("scope")[named])

    def _current(self, now: float) -> np.ndarray:
        times = self._times(now)
        return np.flatnonzero((self._slots["start"] <= times) & (times < self._slots["end"]))

    def _times(self, now: float, wall: float = 0.0) -> np.ndarray:
        """The time by each row's own clock. A free row's end is zero, so it is always over."""
        reached = self._slots["reached"]
        return np.where(reached > 0, np.maximum(reached, wall), now)


def _arrivals(calls: CallColumns) -> np.ndarray:
    """When each call arrived. Where that is unknown, its own time stands in."""
    return spread(np.fmax(calls.columns.get("arrival", 0), calls.columns["time"]), calls.count)
