"""What decoders send to learners: one shard's part of a stretch of one partition of calls."""

from collections.abc import Iterator
from typing import NamedTuple

import msgspec
import numpy as np
import pyarrow as pa
from msgspec.structs import replace

from monitor.cluster.pieces import cut
from monitor.errors import StateError
from monitor.inputs.records import encode_arrow
from monitor.inputs.silences import Silence

FORMAT = 1
CALL_BYTES = 2_000_000


class Place(NamedTuple):
    """A point in a partition of calls, as one shard sees it."""

    offset: int
    row: int = 0
    """How many of the shard's calls in the record at `offset` come before the point."""


class Envelope(msgspec.Struct, frozen=True):
    """Every shard gets an envelope for every stretch, so a gap or a repeat shows in the places."""

    source: str
    start: Place
    end: Place
    is_first: bool = False
    """The decoder began here, at the oldest record, so nothing before it is missing."""
    calls: memoryview | None = None
    """An Arrow stream."""
    offsets: memoryview | None = None
    """Each call's record, as little-endian int64."""
    rejected: dict[str, list[tuple[int, int]]] = {}
    """For each reason, offsets and how many rows of that record it refused."""
    retire: str | None = None
    delete: str | None = None
    """A service that the stretch's last record retires, and one that it deletes."""
    silence: Silence | None = None
    unsilence: str | None = None
    """A silence that the same record adds, and the id of one that it ends."""
    times: tuple[float, float] | None = None
    """The earliest and latest time of the stretch's calls, in any shard."""
    ends: dict[str, int] = {}
    """Where each partition ended, a moment before."""
    is_behind: bool = False
    """Whether more records were waiting in this one."""

    def encode(self) -> bytes:
        return bytes([FORMAT]) + msgspec.msgpack.encode(self)

    @classmethod
    def decode(cls, data: bytes | None) -> "Envelope":
        try:
            if data and data[0] == FORMAT:
                return msgspec.msgpack.decode(memoryview(data)[1:], type=cls)
        except ValueError:
            pass
        raise StateError(
            "the namespace's topic of shards holds a record from a newer trustmon, or from "
            "another program: upgrade trustmon, or use a new --namespace"
        )

    def fill(self, calls: pa.RecordBatch, offsets: np.ndarray) -> Iterator["Envelope"]:
        """Put calls into as many consecutive envelopes, covering this stretch, as they need."""
        start, first = self.start, 0
        for piece in cut(calls, CALL_BYTES):
            last, end = first + len(piece), self.end
            if last < len(calls):
                end = Place(int(offsets[last]), last - int(offsets.searchsorted(offsets[last])))
            yield replace(
                self,
                start=start,
                end=end,
                calls=memoryview(encode_arrow(piece)) if len(piece) else None,
                offsets=memoryview(offsets[first:last].astype("<i8").tobytes()),
                rejected=self._rejected_between(start, end),
                retire=self.retire if end == self.end else None,
                delete=self.delete if end == self.end else None,
                silence=self.silence if end == self.end else None,
                unsilence=self.unsilence if end == self.end else None,
            )
            start, first = end, last

    def calls_from(self, place: Place) -> pa.RecordBatch | None:
        """The calls at and after a place."""
        if self.calls is None or self.offsets is None:
            return None
        calls = pa.ipc.open_stream(pa.py_buffer(self.calls)).read_next_batch()
        if place <= self.start:
            return calls
        rows = place.row - (self.start.row if place.offset == self.start.offset else 0)
        return calls.slice(np.frombuffer(self.offsets, "<i8").searchsorted(place.offset) + rows)

    def rejected_from(self, place: Place) -> dict[str, int]:
        """The count of refused rows at and after a place, by reason."""
        rejected = self._rejected_between(place, self.end)
        return {reason: sum(n for _, n in counts) for reason, counts in rejected.items() if counts}

    def _rejected_between(self, start: Place, end: Place) -> dict[str, list[tuple[int, int]]]:
        # A record's rejections count when its last call has been passed.
        return {
            reason: [pair for pair in counts if start.offset <= pair[0] < end.offset]
            for reason, counts in self.rejected.items()
        }
