"""An engine rebuilt from a store's log."""

from collections import OrderedDict
from contextlib import suppress
from typing import Any

from pydantic import ValidationError

from monitor.engine.core.state import Part
from monitor.settings import Settings
from monitor.state.commits import Commit, Header, Reader, engine_settings
from monitor.state.store import Entry, GoneError, Store
from monitor.trust_monitor import TrustMonitor


class Replica:
    """Follows a log, for reading. `monitor` is a new object after a change of settings or a load.

    Its engine has the writer's settings, so that it answers as the writer's does.
    """

    def __init__(self, store: Store, settings: Settings) -> None:
        self.store = store
        self.settings = settings
        self.monitor = TrustMonitor(settings)
        self.header = Header()
        self.head: str | None = None
        self.stored_bytes = 0
        self._sizes: OrderedDict[str, int] = OrderedDict()
        self._logged_settings: dict[str, Any] = engine_settings(settings)

    def load(self) -> None:
        """Fill a new replica from the whole log, while its writer may go on."""
        after = None
        while True:
            try:
                entries = self.store.read(after)
            except GoneError:
                self._reset()
                after = None
                continue
            if self._apply(entries):
                return
            after = entries[-1].id  # the rows of those that were dropped meanwhile come after it

    def fetch(self) -> "list[Entry] | Replica":
        """Read what is new, without touching `monitor`. Far behind, it loads the log afresh."""
        if self.head is not None:
            with suppress(GoneError):
                entries = self.store.read(self.head)
                return [Entry(entry.id, list(entry.chunks()).copy) for entry in entries]
        elif not self.store.read():
            return []
        fresh = Replica(self.store, self.settings)
        fresh.load()
        return fresh

    def apply(self, fetched: "list[Entry] | Replica") -> None:
        """Bring `monitor` up to date with what `fetch` returned."""
        if isinstance(fetched, Replica):
            self._become(fetched)
        else:
            self._apply(fetched)

    def reconfigure(self, settings: Settings) -> None:
        """Take other settings. Only `routing` is a reader's own: the rest come with the log."""
        self.settings, held = settings, self.monitor.settings
        if held.routing != settings.routing:
            self._rebuild(held.model_copy(update={"routing": settings.routing}))

    def _apply(self, entries: list[Entry]) -> bool:
        """Say whether all the entries could still be read."""
        is_whole, logged = True, list[Entry]()
        try:
            for entry in entries:
                try:
                    reader = Reader(entry.chunks())
                    self._follow_settings(reader.commit.settings)
                    parts = reader.load_rows(self.monitor.engine.state)
                except GoneError:
                    is_whole = False
                    continue
                if parts:
                    logged.clear()  # they are in these rows
                else:
                    logged.append(entry)
                self._advance(entry.id, reader.commit, reader.frames.size, parts)
        finally:
            self.monitor.engine.state.finish_loading()
        return is_whole and self._replay(logged)

    def _replay(self, entries: list[Entry]) -> bool:
        try:
            for entry in entries:
                for batch in Reader(entry.chunks()).commit.batches:
                    batch.replay(self.monitor)
        except GoneError:
            return False
        return True

    def _follow_settings(self, logged: dict[str, Any]) -> None:
        if logged and logged != self._logged_settings:
            self._logged_settings = logged
            try:
                self._rebuild(Settings(**dict(self.settings) | logged))
            except ValidationError:  # another release wrote them, and the rows still apply
                self._rebuild(self.settings)

    def _rebuild(self, settings: Settings) -> None:
        monitor = TrustMonitor(settings)
        monitor.engine.state.adopt(self.monitor.engine.state)
        self.monitor = monitor

    def _reset(self) -> None:
        self._become(Replica(self.store, self.settings))

    def _become(self, other: "Replica") -> None:
        self.monitor.engine.state.clear()  # or its rows would wait for the collector of cycles
        vars(self).update(vars(other))

    def _advance(self, entry: str, commit: Commit, size: int, parts: list[Part]) -> None:
        self.head, self.header = entry, commit.header
        self._sizes[entry] = size
        self.stored_bytes += size
        while commit.keep_from in self._sizes and next(iter(self._sizes)) != commit.keep_from:
            self.stored_bytes -= self._sizes.popitem(last=False)[1]
