"""An engine rebuilt from a store's log."""

from monitor.settings import Settings
from monitor.state.commits import Commit, Header
from monitor.state.store import Entry, Store
from monitor.trust_monitor import TrustMonitor


class Replica:
    """Follows a log, for reading. `monitor` is a new object after each snapshot."""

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
        for entry in entries or ():
            commit = Commit.decode(entry.data)
            monitor = TrustMonitor(self.settings) if commit.is_snapshot else self.monitor
            monitor.restore(commit.rows)
            self.monitor = monitor
            self._advance(entry, commit)

    def _reset(self) -> None:
        self.monitor = TrustMonitor(self.settings)
        self.header = Header()
        self.head: str | None = None
        self._snapshot_bytes = self._log_bytes = self._log_entries = 0

    def _advance(self, entry: Entry, commit: Commit) -> None:
        self.head, self.header = entry.id, commit.header
        if commit.is_snapshot:
            self._snapshot_bytes, self._log_bytes, self._log_entries = len(entry.data), 0, 0
        else:
            self._log_bytes += len(entry.data)
            self._log_entries += 1
