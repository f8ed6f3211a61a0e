"""The stored form of a commit."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import TYPE_CHECKING, Any

import msgspec
import pyarrow as pa

from monitor.engine.core.state import Part, State
from monitor.inputs.calls import Batch
from monitor.inputs.ipc import encode_arrow
from monitor.settings import Settings
from monitor.state.frames import Frames, compressed, decompress, framed

if TYPE_CHECKING:
    from monitor.trust_monitor import TrustMonitor


class Header(msgspec.Struct, frozen=True):
    """What a commit records beside the engine's rows."""

    position: dict[str, Any] = {}
    """How far the input has been read. Its meaning is the writer's own."""
    time: float = 0.0
    """When the commit was made, by the writer's wall clock."""
    last_call: float = 0.0
    """When the latest commit with new calls was made, by the same clock."""
    commits: int = 0
    """How many commits there have been."""
    commit_seconds: float = 0.0
    """How long they took together."""


class LoggedBatch(msgspec.Struct, frozen=True):
    """A batch as the engine needs it, to learn it again."""

    calls: bytes
    rejected: dict[str, int]

    @classmethod
    def of(cls, batch: Batch) -> "LoggedBatch":
        return cls(encode_arrow(batch.calls), Counter(each.reason for each in batch.rejections))

    def replay(self, monitor: "TrustMonitor") -> None:
        monitor.learn(Batch(pa.ipc.open_stream(self.calls).read_next_batch()))
        monitor.count_rejected(self.rejected)


class Commit(msgspec.Struct, frozen=True, omit_defaults=True):
    """An entry's first frame. It holds the batches just learned, or is followed by rows."""

    header: Header
    batches: list[LoggedBatch] = []
    parts: int = 0
    """How many frames of rows follow. Every row changed since the last such commit is in one."""
    settings: dict[str, Any] = {}
    """With rows: the engine's settings, which hold until the next rows."""
    keep_from: str | None = None
    """The oldest entry that is still needed, if this commit made any needless."""
    rows: memoryview | None = None
    """Release 0.1 wrote a single frame, with the rows here."""

    def encode(self, state: State | None = None, parts: Iterable[Part] = ()) -> Iterator[bytes]:
        """The entry's chunks. Rows are read as these are taken, so few are in memory twice."""
        rows = compressed(state.encode({p.table: p.numbers}) for p in parts) if state else ()
        return framed(chain([msgspec.msgpack.encode(self)], rows))


class Reader:
    """Reads an entry, refusing one that is foreign, damaged or of a newer format."""

    def __init__(self, chunks: Iterable[bytes]) -> None:
        self.frames = Frames(chunks)
        self.commit = msgspec.msgpack.decode(self.frames.read(), type=Commit)

    def load_rows(self, state: State) -> list[Part]:
        """Put the commit's rows into a state, and say which they were."""
        if self.commit.rows:
            return state.load_part(self.commit.rows)
        blobs = (decompress(self.frames.read()) for _ in range(self.commit.parts))
        return [part for blob in blobs for part in state.load_part(blob)]


def engine_settings(settings: Settings) -> dict[str, Any]:
    """The settings on which learning depends. They hold no secret."""
    used: Any = dict.fromkeys(["objectives", "labels", "limits", "alerts"], True)
    used["inputs"] = {"failure_statuses", "success_statuses"}  # a change renews alerts' baselines
    receivers = {"alerts": {"webhook", "webhooks"}}
    return settings.model_dump(mode="json", include=used, exclude=receivers)
