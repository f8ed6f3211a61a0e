"""The writer of a shard's state."""

import time
from collections.abc import Iterator, Sequence
from typing import Any
from uuid import uuid4

from monitor.engine.core.state import Part
from monitor.inputs.calls import Batch
from monitor.settings import Settings
from monitor.state import ledger
from monitor.state.commits import Commit, Header, LoggedBatch, engine_settings
from monitor.state.ledger import STEP_BYTES, Ledger, cost_of
from monitor.state.replica import Replica
from monitor.state.store import Entry

# A change of an alert needs all changed rows stored at once. To keep that pause short they are
# stored ahead whenever this many bytes wait.
WAITING_BYTES = 64 << 20
# Unless that would cost more than a tenth of the time, plus about what learning the calls did: a
# flood that is spread evenly over a wide fleet changes the same rows again and again.
BYTES_A_SECOND, BYTES_A_CALL = 32 << 20, 1 << 10
_LOOK_BYTES = 8 * STEP_BYTES  # counting the changed rows costs as much as a small commit


class Journal(Replica):
    """Commits what `monitor` has learned together with the input position.

    Call `recover` first, and again after any error: the engine is then ahead of the store.
    """

    _needs_all: bool
    _needs_rows: bool
    _replay_cost: int
    """What the batches that were logged since the last rows would take to learn again."""
    _next_look: int
    _rows_time: float
    _rows_calls: int
    _rows_events: int

    def recover(self) -> None:
        """Claim the store, and rebuild `monitor` and `header` from it alone."""
        self.store.claim()
        self._reset()
        self.load()
        self._needs_all |= self.head is None
        self.reconfigure(self.settings)
        self._accepted = self._calls
        self._last_duration = 0.0

    def reconfigure(self, settings: Settings) -> None:
        """Go on under other settings. They are stored with rows, so the next commit has those."""
        self.settings, held = settings, self.monitor.settings
        if (engine_settings(held), held.routing) != (engine_settings(settings), settings.routing):
            self._rebuild(settings)
        if (current := engine_settings(settings)) != self._logged_settings:
            self._logged_settings, self._needs_rows = current, True

    def commit(
        self, position: dict[str, Any] | None = None, *, learned: Sequence[Batch] | None = None
    ) -> None:
        """Make the engine's state durable. With no `position`, the last one stands.

        If learning some batches is all that happened since the last commit, pass them as
        `learned`. They are logged instead of the rows that they changed, which are far larger.
        """
        started, now, last = time.perf_counter(), time.time(), self.header
        accepted = self._calls
        header = Header(
            position=last.position if position is None else position,
            time=now,
            last_call=now if accepted > self._accepted else last.last_call,
            commits=last.commits + 1,
            commit_seconds=last.commit_seconds + self._last_duration,
        )
        if learned is None or self._are_rows_due():
            self._commit_rows(header)
        else:
            self._write(uuid4().hex, Commit(header, list(map(LoggedBatch.of, learned))), [])
        self._accepted, self._last_duration = accepted, time.perf_counter() - started

    @property
    def _calls(self) -> int:
        return self.monitor.engine.state.counts["accepted"]

    @property
    def owes_rows(self) -> bool:
        """Whether an alert has changed since the last rows, and there is time to store them.

        Another release would learn logged calls differently, and so rewrite that alert's history.
        """
        if self.monitor.outbox.alert_events == self._rows_events:
            return False
        affordable = ledger.MIN_LOG_BYTES + BYTES_A_SECOND * (time.monotonic() - self._rows_time)
        return self.monitor.engine.state.changed_bytes < affordable

    def _are_rows_due(self) -> bool:
        if self._needs_all or self._needs_rows or self.owes_rows:
            return True
        if self._replay_cost < self._next_look:
            return False
        self._next_look = self._replay_cost + _LOOK_BYTES
        changed = self.monitor.engine.state.changed_bytes
        seconds, calls = time.monotonic() - self._rows_time, self._calls - self._rows_calls
        affordable = BYTES_A_SECOND * seconds + BYTES_A_CALL * calls
        is_cheaper = self._replay_cost > max(changed, ledger.MIN_LOG_BYTES)
        return is_cheaper or WAITING_BYTES < changed < affordable

    def _commit_rows(self, header: Header) -> None:
        entry, state = uuid4().hex, self.monitor.engine.state
        if self._needs_all:
            self._ledger = Ledger()
        parts = state.cut(state.rows(whole=self._needs_all))
        cleaning = self._ledger.plan(state, added=max(cost_of(parts), self._replay_cost))
        parts += state.cut(cleaning.rows)
        keep_from, settings = cleaning.keep_from or entry, self._logged_settings
        self._write(entry, Commit(header, [], len(parts), settings, keep_from), parts)
        self._ledger.clean(cleaning)
        state.mark_stored()
        self._needs_all = self._needs_rows = False

    def _write(self, entry: str, commit: Commit, parts: list[Part]) -> None:
        sizes = []

        def chunks() -> Iterator[bytes]:
            for chunk in commit.encode(self.monitor.engine.state, parts):
                sizes.append(len(chunk))
                yield chunk

        self.store.append(Entry(entry, chunks), self.head, commit.keep_from)
        self._advance(entry, commit, sum(sizes), parts)

    def _reset(self) -> None:
        super()._reset()
        self._ledger = Ledger()
        self._needs_all = self._needs_rows = False
        self._note_rows()

    def _note_rows(self) -> None:
        self._replay_cost, self._next_look = 0, _LOOK_BYTES
        self._rows_time, self._rows_calls = time.monotonic(), self._calls
        self._rows_events = self.monitor.outbox.alert_events

    def _advance(self, entry: str, commit: Commit, size: int, parts: list[Part]) -> None:
        super()._advance(entry, commit, size, parts)
        if commit.rows:
            self._needs_all = True  # release 0.1 wrote it, and it is loaded only as a whole
        elif parts:
            self._ledger.add_rows(entry, parts)
            self._note_rows()
        else:
            cost = max(size, STEP_BYTES * max(len(commit.batches), 1))
            self._ledger.add_batches(entry, cost)
            self._replay_cost += cost
