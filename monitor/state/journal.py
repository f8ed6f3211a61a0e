"""The writer of a shard's state."""

import time
from typing import Any
from uuid import uuid4

from monitor.state.commits import Commit, Header
from monitor.state.replica import Replica
from monitor.state.store import Entry

# The log is folded into a snapshot when it outgrows both the last snapshot and this size, or has
# this many entries. So stored size and recovery time follow the state's size, not its age.
MIN_LOG_BYTES = 4 << 20
MAX_LOG_ENTRIES = 1000


class Journal(Replica):
    """Commits what `monitor` has learned together with the input position.

    Call `recover` first, and again after any error: the engine is then ahead of the store.
    """

    def recover(self) -> None:
        """Claim the store, and rebuild `monitor` and `header` from it alone."""
        self.store.claim()
        self._reset()
        self.apply(self.store.read())
        self.monitor.changes()  # what was just loaded is already stored
        self._seen = self._calls_seen()
        self._last_duration = 0.0

    def commit(self, position: dict[str, Any] | None = None, *, compact: bool = False) -> None:
        """Make all that was learned durable. With no `position`, the last one stands."""
        started, now, seen, last = time.perf_counter(), time.time(), self._calls_seen(), self.header
        header = Header(
            position=last.position if position is None else position,
            time=now,
            last_call=now if seen > self._seen else last.last_call,
            commits=last.commits + 1,
            commit_seconds=last.commit_seconds + self._last_duration,
        )
        if self.head is None or compact or self._is_log_long():
            commit = Commit(header, True, self.monitor.snapshot())
            self.store.replace(entry := Entry(uuid4().hex, commit.encode()), self.head)
        else:
            commit = Commit(header, False, self.monitor.changes())
            self.store.append(entry := Entry(uuid4().hex, commit.encode()), self.head)
        self._advance(entry, commit)
        self._seen, self._last_duration = seen, time.perf_counter() - started

    def _is_log_long(self) -> bool:
        too_big = self._log_bytes > max(self._snapshot_bytes, MIN_LOG_BYTES)
        return too_big or self._log_entries >= MAX_LOG_ENTRIES

    def _calls_seen(self) -> int:
        return self.monitor.totals().accepted
