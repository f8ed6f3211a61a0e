"""What a database must do to hold one shard's state."""

from collections.abc import Callable, Iterable
from typing import NamedTuple, Protocol

from monitor.errors import UnavailableError

CHUNK_BYTES = 4 << 20
"""The most that a store writes of an entry at once, so that its other clients never wait long."""


class FencedError(UnavailableError):
    """Another writer has claimed the store, or its log no longer ends where this writer left it."""


class GoneError(Exception):
    """The log no longer holds an entry: its writer has dropped it, or the store has lost it."""


class Entry(NamedTuple):
    """One commit. Its bytes hold the changes and the input position, so both land or neither."""

    id: str
    """Random, so that a database that lost its latest writes can never reissue one."""
    chunks: Callable[[], Iterable[bytes]]
    """Gives its bytes, at most `CHUNK_BYTES` at a time. Reading them can raise `GoneError`."""


class Store(Protocol):
    """A log that grows at its end and is cut at its start, with one writer and any readers.

    Methods block. Each raises `UnavailableError` when trying again can help, and `StateError`
    when it cannot.
    """

    def claim(self) -> None:
        """Become the only writer, by fencing off the last one or by refusing to join it."""

    def read(self, after: str | None = None) -> list[Entry]:
        """List the entries as of one moment: all, or those that follow `after`.

        It raises `GoneError` if the log does not hold `after`.
        """

    def append(self, entry: Entry, after: str | None, keep_from: str | None = None) -> None:
        """Add an entry durably, provided that the claim holds and `after` is the last entry.

        In the same step it drops the entries before `keep_from`, which may be the new one.
        """

    def close(self) -> None:
        """Give up the claim and the connection."""
