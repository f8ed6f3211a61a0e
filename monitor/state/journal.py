"""The writer of a shard's state."""

import time
from collections.abc import Sequence
from typing import Any
from uuid import uuid4

from monitor.inputs.calls import Batch
from monitor.settings import Settings
from monitor.state.commits import Commit, Header, LoggedBatch, engine_settings
from monitor.state.replica import Replica
from monitor.state.store import Entry

# The log is folded into a snapshot when it outgrows both the last snapshot and this size. So
# stored size and recovery time follow the state's size, not the stream's age.
MIN_LOG_BYTES = 4 << 20


class Journal(Replica):
    """Commits what `monitor` has learned together with the input position.

    Call `recover` first, and again after any error: the engine is then ahead of the store.
    """

    def recover(self) -> None:
        """Claim the store, and rebuild `monitor` and `header` from it alone."""
        self.store.claim()
        self._reset()
        self.apply(self.store.read())
        self._needs_snapshot = self.head is None
        self.reconfigure(self.settings)
        self._accepted = self.monitor.engine.state.counts["accepted"]
        self._last_duration = 0.0

    def reconfigure(self, settings: Settings) -> None:
        """Go on under other settings. A log has one set, so the next commit begins a new one."""
        self.settings, held = settings, self.monitor.settings
        if (engine_settings(held), held.routing) != (engine_settings(settings), settings.routing):
            self._needs_snapshot = True
            self._rebuild(settings)

    def commit(
        self, position: dict[str, Any] | None = None, *, learned: Sequence[Batch] | None = None
    ) -> None:
        """Make the engine's state durable. With no `position`, the last one stands.

        If learning some batches is all that happened since the last commit, pass them as
        `learned`. They are logged instead of the rows that they changed, which are far larger.
        """
        started, now, last = time.perf_counter(), time.time(), self.header
        accepted = self.monitor.engine.state.counts["accepted"]
        header = Header(
            position=last.position if position is None else position,
            time=now,
            last_call=now if accepted > self._accepted else last.last_call,
            commits=last.commits + 1,
            commit_seconds=last.commit_seconds + self._last_duration,
        )
        commit = self._prepare(header, learned)
        entry = Entry(uuid4().hex, commit.encode())
        if commit.is_snapshot or self.head is None:
            self.store.replace(entry, self.head)
        else:
            self.store.append(entry, self.head)
        self._advance(entry, commit)
        self._needs_snapshot = False
        self._accepted, self._last_duration = accepted, time.perf_counter() - started

    def _prepare(self, header: Header, learned: Sequence[Batch] | None) -> Commit:
        if self._needs_snapshot or self._log_cost > max(self._snapshot_bytes, MIN_LOG_BYTES):
            return Commit.snapshot(header, self.monitor)
        if learned is None:
            return Commit(header, rows=memoryview(self.monitor.changes()))
        return Commit(header, batches=[LoggedBatch.of(batch) for batch in learned])
