"""An engine rebuilt from a store's log."""

from pydantic import ValidationError

from monitor.settings import Settings
from monitor.state.commits import Commit, Header
from monitor.state.store import Entry, Store
from monitor.trust_monitor import TrustMonitor

STEP_BYTES = 32 << 10
"""However small an entry or a batch, loading it takes about as long as this many bytes do."""


class Replica:
    """Follows a log, for reading. `monitor` is a new object after each snapshot.

    Its engine has the writer's settings, so that it answers as the writer's does.
    """

    monitor: TrustMonitor

    def __init__(self, store: Store, settings: Settings) -> None:
        self.store = store
        self.settings = settings
        self._reset()

    @property
    def stored_bytes(self) -> int:
        return self._snapshot_bytes + self._log_bytes

    def fetch(self) -> list[Entry] | None:
        """Read what is new, without touching `monitor`. `None` means that the store was emptied."""
        try:
            return self.store.read(self.head)
        except LookupError:
            return None

    def apply(self, entries: list[Entry] | None) -> None:
        """Bring `monitor` up to date with what `fetch` returned."""
        if entries is None:
            self._reset()
            return
        commits = [Commit.decode(entry.data) for entry in entries]
        last_rows = max((i for i, commit in enumerate(commits) if commit.rows), default=-1)
        for i, (entry, commit) in enumerate(zip(entries, commits, strict=True)):
            monitor = self._new_monitor(commit) if commit.is_snapshot else self.monitor
            if commit.rows:
                monitor.restore(commit.rows)
            if i > last_rows:  # earlier batches are already in those rows
                for batch in commit.batches:
                    batch.replay(monitor)
            self.monitor = monitor
            self._advance(entry, commit)

    def reconfigure(self, settings: Settings) -> None:
        """Take other settings. Only `routing` is a reader's own: the rest come with the log."""
        self.settings, held = settings, self.monitor.settings
        if held.routing != settings.routing:
            self._rebuild(held.model_copy(update={"routing": settings.routing}))

    def _rebuild(self, settings: Settings) -> None:
        monitor = TrustMonitor(settings)
        monitor.restore(self.monitor.snapshot())
        self.monitor = monitor

    def _new_monitor(self, snapshot: Commit) -> TrustMonitor:
        try:
            return TrustMonitor(Settings(**dict(self.settings) | snapshot.settings))
        except ValidationError:  # another release wrote them, and the rows still apply
            return TrustMonitor(self.settings)

    def _reset(self) -> None:
        self.monitor = TrustMonitor(self.settings)
        self.header = Header()
        self.head: str | None = None
        self._snapshot_bytes = self._log_bytes = self._log_cost = 0

    def _advance(self, entry: Entry, commit: Commit) -> None:
        self.head, self.header = entry.id, commit.header
        if commit.is_snapshot:
            self._snapshot_bytes, self._log_bytes, self._log_cost = len(entry.data), 0, 0
        else:
            self._log_bytes += len(entry.data)
            self._log_cost += max(len(entry.data), STEP_BYTES * max(len(commit.batches), 1))
