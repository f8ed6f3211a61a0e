"""From the bodies of Kafka's record batches to columns.

An object for each record would cost more than learning its call does, and one for each header
would let a small record take hundreds of megabytes. The layout is that of Kafka's message format 2.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from aiokafka.errors import CorruptRecordException

from monitor.cluster.notes import HEADER
from monitor.engine.core.kernel import kernel, step
from monitor.inputs.packed import NEWLINE, Packed

FETCH_BYTES = 4 << 20
FETCH_RECORDS = 50_000
"""A fetch ends with the record that takes it to this size, or to this number."""

_NOTE = np.frombuffer(HEADER.encode(), np.uint8)
_OFFSET, _TIMESTAMP, _END, _NOTE_START, _NOTE_END = range(5)


class Body(NamedTuple):
    """A batch's records after decompression, and what theirs are counted from."""

    data: bytes | memoryview
    offset: int
    timestamp: int
    has_own_timestamps: bool
    """False if the broker stamped the whole batch."""


@dataclass(frozen=True, eq=False)
class Records:
    """Consecutive records of one partition. One with no value has an empty one."""

    values: Sequence[Any] = ()
    """Bytes, or `Malformed` for a batch that could not be read."""
    offsets: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))
    timestamps: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))
    """In milliseconds."""
    notes: dict[int, bytes] = field(default_factory=dict)
    """The header that is ours, by the index of each record that has one."""
    nbytes: int = 0

    def __len__(self) -> int:
        return len(self.offsets)

    def take(self, part: slice) -> "Records":
        """Some of the records, without their notes."""
        return Records(self.values[part], self.offsets[part], self.timestamps[part])


def unpack(bodies: Sequence[Body], first_offset: int) -> Iterator[tuple[Records, bool]]:
    """Give the records from an offset on, a fetch at a time, and mark the last."""
    data = np.frombuffer(b"".join([body.data for body in bodies]), np.uint8)
    batches = np.array([(len(body.data), *body[1:]) for body in bodies], np.int64).reshape(-1, 4)
    batches[:, 0], position = batches[:, 0].cumsum(), 0
    while True:
        text = np.empty(len(data) - position, np.uint8)  # only what is written takes memory
        found = np.empty((min(FETCH_RECORDS, len(text)), 5), np.int64)
        count, position = _unpack(data, batches, position, first_offset, text, found)
        if position < 0:
            raise CorruptRecordException("a record does not fit its batch")
        offsets, timestamps, ends, note_starts, note_ends = found[:count].T.copy()
        starts = np.append(0, ends)
        noted = np.flatnonzero(note_starts < note_ends).tolist()
        notes = {n: data[note_starts[n] : note_ends[n]].tobytes() for n in noted}
        nbytes = int(starts[-1] + (note_ends - note_starts).sum()) + found[:count].nbytes
        records = Records(Packed(text[: starts[-1]], starts), offsets, timestamps, notes, nbytes)
        yield records, position == len(data)
        if position == len(data):
            return


def compile_ahead() -> None:
    """Or the consumer's thread would do so at its first fetch, and miss its heartbeats."""
    next(unpack([], 0))


@step
def _varint(data: np.ndarray, at: int, end: int) -> tuple[int, int]:
    """A zigzag number, and the position after it. That is past `end` if it does not fit."""
    number, shift, sign = 0, -1, 0
    while at < end and shift < 63:
        byte: Any = np.int64(data[at])
        at += 1
        if shift < 0:
            number, sign = (byte & 0x7F) >> 1, -(byte & 1)
        else:
            number |= (byte & 0x7F) << shift
        if byte < 0x80:
            return number ^ sign, at
        shift += 7
    return 0, end + 1


@step
def _span(data: np.ndarray, at: int, end: int) -> tuple[int, int]:
    """Where some bytes that follow their length start and stop. A null has none."""
    length, start = _varint(data, at, end)
    return start, start + min(max(length, 0), end + 1 - start)


@step
def _is_note(data: np.ndarray, start: int, stop: int) -> bool:
    matched = 0
    if stop - start == len(_NOTE):
        while matched < len(_NOTE) and data[start + matched] == _NOTE[matched]:
            matched += 1
    return matched == len(_NOTE)


@kernel
def _unpack(
    data: np.ndarray,
    batches: np.ndarray,
    at: int,
    first_offset: int,
    text: np.ndarray,
    found: np.ndarray,
) -> tuple[int, int]:
    """Fill `text` and `found`. Return the count, and where to go on or -1 for damage."""
    began, count, written, batch = at, 0, 0, 0
    while at < len(data) and at - began < FETCH_BYTES and count < len(found):
        while batches[batch, 0] <= at:
            batch += 1
        at, end = _span(data, at, batches[batch, 0])
        if end > batches[batch, 0]:
            return 0, -1
        delay, at = _varint(data, at + 1, end)  # after a byte of attributes
        number, at = _varint(data, at, end)
        _, at = _span(data, at, end)  # the key
        start, stop = _span(data, at, end)
        headers, at = _varint(data, stop, end)
        note_start = note_end = 0
        while headers > 0 and at < end:
            name_start, name_end = _span(data, at, end)
            header_start, at = _span(data, name_end, end)
            if at <= end and _is_note(data, name_start, name_end):
                note_start, note_end = header_start, at
            headers -= 1
        if headers or at != end:
            return 0, -1
        offset = batches[batch, 1] + number
        if offset < first_offset:
            began = at
            continue
        source, target = data[start:stop], text[written:]
        for i in range(len(source)):
            target[i] = source[i]
        target[len(source)] = NEWLINE
        written += len(source) + 1
        found[count, _OFFSET], found[count, _END] = offset, written
        found[count, _TIMESTAMP] = batches[batch, 2] + delay * batches[batch, 3]
        found[count, _NOTE_START], found[count, _NOTE_END] = note_start, note_end
        count += 1
    return count, at
