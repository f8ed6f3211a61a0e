"""What a database must do to hold one shard's state."""

from collections.abc import Iterator
from typing import NamedTuple, Protocol

from monitor.errors import UnavailableError

CHUNK_BYTES = 4 << 20
"""The most that a store writes of a snapshot at once, so that its other clients never wait long."""


class FencedError(UnavailableError):
    """Another writer has claimed the store, or its log no longer ends where this writer left it."""


class Entry(NamedTuple):
    """One commit. Its bytes hold the changes and the input position, so both land or neither."""

    id: str
    """Random, so that a database that lost its latest writes can never reissue one."""
    data: bytes | bytearray

    def chunks(self) -> Iterator[memoryview]:
        """Cut the data into pieces of at most `CHUNK_BYTES`."""
        data = memoryview(self.data)
        return (data[start : start + CHUNK_BYTES] for start in range(0, len(data), CHUNK_BYTES))


class Store(Protocol):
    """A log whose first entry is a snapshot, with one writer and any number of readers.

    Methods block. Each raises `UnavailableError` when trying again can help, and `StateError`
    when it cannot.
    """

    def claim(self) -> None:
        """Become the only writer, by fencing off the last one or by refusing to join it."""

    def read(self, after: str | None = None) -> list[Entry]:
        """Return the entries that follow `after`, as of one moment.

        If the log does not hold `after`, return all of it, from its snapshot. An empty store
        raises `LookupError` when `after` is given, since the reader's state is then gone.
        """

    def append(self, entry: Entry, after: str) -> None:
        """Add an entry durably, provided that the claim holds and `after` is the last entry."""

    def replace(self, snapshot: Entry, after: str | None) -> None:
        """Swap the whole log for a snapshot, atomically, on the same conditions as `append`."""

    def close(self) -> None:
        """Give up the claim and the connection."""
