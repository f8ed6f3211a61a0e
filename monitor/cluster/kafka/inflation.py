"""Have aiokafka give records as columns, bounded by their size after decompression.

Kafka bounds a fetch by its compressed size, and aiokafka inflates all of it, with no limit. Its
handling of checksums and transactions stays: that sees each batch as one record.
"""

import struct
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any

import google_crc32c
import numpy as np
import pyarrow as pa
from aiokafka import TopicPartition
from aiokafka.codec import snappy_decode
from aiokafka.consumer import fetcher
from aiokafka.record._crecords import legacy_records
from aiokafka.record.default_records import DefaultRecordBatchBuilder
from aiokafka.record.memory_records import MemoryRecords

from monitor.cluster.kafka.unpacking import FETCH_BYTES, Body, Records, unpack
from monitor.errors import TooLargeError
from monitor.inputs.rows import Malformed

BATCH_BYTES = 64 << 20
"""The most that one of a producer's batches may inflate to. A larger one is a dead letter."""

_STEP_BYTES = 1 << 20
_START = struct.Struct(">8xi4xb")  # of any batch: the length of the rest, and its format
_LENGTH_END, _CHECKED_START, _RECORDS_START = 12, 21, 61
_sizes: ContextVar[Counter[str] | None] = ContextVar("sizes", default=None)


@contextmanager
def in_columns(held: Mapping[str, int]) -> Iterator[None]:
    """Have `getmany` give each partition's `Records`.

    A topic's partitions share its room, of which some bytes are `held` already.
    """
    token = _sizes.set(Counter(held))
    try:
        yield
    finally:
        _sizes.reset(token)


def has_room(held: int) -> bool:
    """Whether to read more of a topic, of which this many bytes wait."""
    return held < 2 * FETCH_BYTES


class _Response:
    """A partition's part of a response. aiokafka's own does not show its bytes."""

    def __init__(self, data: bytes) -> None:
        self._parsed, self._rest = MemoryRecords(data), memoryview(data)
        self.has_next, self.size_in_bytes = self._parsed.has_next, self._parsed.size_in_bytes
        self.gives_whole_batches = False

    def next_batch(self) -> Any:
        length, version = _START.unpack_from(self._rest)
        data, self._rest = self._rest[: _LENGTH_END + length], self._rest[_LENGTH_END + length :]
        batch = self._parsed.next_batch()
        return _Batch(batch, data, version) if self.gives_whole_batches else batch


class _Batch:
    """Passes for a batch whose only record is itself."""

    def __init__(self, parsed: Any, data: memoryview, version: int) -> None:
        self._parsed, self._data, self._version = parsed, data, version
        self.next_offset, self.offset = parsed.next_offset, parsed.next_offset - 1
        self.base_offset = parsed.base_offset if version >= 2 else self.offset
        self.producer_id = parsed.producer_id
        self.is_control_batch = parsed.is_control_batch
        self.is_transactional = parsed.is_transactional

    def __iter__(self) -> Iterator["_Batch"]:
        return iter([self])

    def __next__(self) -> Any:
        return next(self._parsed)  # the marker that ends a transaction

    def validate_crc(self) -> bool:
        """By the processor's own instruction. aiokafka's tables take a twentieth of our time."""
        if self._version < 2:
            return self._parsed.validate_crc()
        return google_crc32c.value(self._data[_CHECKED_START:]) == self._parsed.crc

    def bodies(self) -> list[Body]:
        batch = self._parsed
        if self._version < 2:
            return [_converted(record) for record in batch]
        data: Any = self._data[_RECORDS_START:]
        if batch.compression_type:
            data = _CODECS[batch.compression_type](data)
        if batch.timestamp_type:
            return [Body(data, batch.base_offset, batch.max_timestamp, False)]
        return [Body(data, batch.base_offset, batch.first_timestamp, True)]


def _converted(record: Any) -> Body:
    """A record in a format from before Kafka 0.11, which a topic could be set to until 4.0."""
    builder = DefaultRecordBatchBuilder(2, 0, 0, -1, -1, -1, BATCH_BYTES)
    builder.append(0, 0, None, record.value, [])
    return Body(bytes(builder.build()[_RECORDS_START:]), record.offset, record.timestamp or 0, True)


class _Result(fetcher.FetchResult):
    """Hands out records while there is room, and keeps the rest compressed for the next time."""

    _partition_records: Any
    _fetches: Iterator[tuple[Records, bool]] | None = None

    def getall(self, max_records: int | None = None) -> Any:
        key: TopicPartition = self._topic_partition
        if (sizes := _sizes.get()) is None:
            return super().getall(max_records)
        if not self.has_more() or not self.check_assignment(key) or not has_room(sizes[key.topic]):
            return Records()
        self._fetches = self._fetches or _fetches(self._partition_records)
        records, is_last = next(self._fetches)
        sizes[key.topic] += records.nbytes
        self._update_position()
        if is_last:
            self._partition_records._records_iterator = None  # a cycle, which holds the response
            self._partition_records = self._fetches = None
        return records


def _fetches(reader: Any) -> Iterator[tuple[Records, bool]]:
    """Read a response, keeping the reader's offset just after what was given. Mark the last."""
    reader._records.gives_whole_batches, reader._consumer_record = True, lambda _, batch: batch
    while True:
        start = reader.next_fetch_offset
        bodies, unread = _inflate_some(reader)
        end, is_read = reader.next_fetch_offset, not reader._records.has_next()
        for records, is_last in unpack(bodies, start):
            if is_last and not unread:
                reader.next_fetch_offset = end
                yield records, is_read
            elif records:
                reader.next_fetch_offset = int(records.offsets[-1]) + 1
                yield records, False
        if unread:
            reader.next_fetch_offset = end
            yield unread, is_read


def _inflate_some(reader: Any) -> tuple[list[Body], Records | None]:
    """A fetch's worth of batches, and a record that stands for the next if that is too large."""
    bodies, size, start = list[Body](), 0, reader.next_fetch_offset
    for batch in reader:
        try:
            more = batch.bodies()
        except TooLargeError as error:
            offset = max(batch.base_offset, start)
            return bodies, Records([Malformed(str(error))], np.array([offset]), np.zeros(1, int))
        for body in more:
            bodies.append(body)
            size += len(body.data)
        if size >= FETCH_BYTES:
            break
    return bodies, None


def _inflate(codec: str, compressed: Any) -> bytes:
    parts, size = [], 0
    with pa.CompressedInputStream(pa.BufferReader(bytes(compressed)), codec) as stream:
        while part := stream.read(_STEP_BYTES):
            if (size := size + len(part)) > BATCH_BYTES:
                raise TooLargeError(
                    f"the batch of records that begins here inflates to over {BATCH_BYTES >> 20} "
                    "MiB: send smaller ones"
                )
            parts.append(part)
    return b"".join(parts)


# Snappy needs no limit of ours: it inflates some twenty times at most.
_CODECS: dict[int, Any] = {2: snappy_decode}
for _number, _codec in [(1, "gzip"), (3, "lz4"), (4, "zstd")]:
    _CODECS[_number] = partial(_inflate, _codec)
    setattr(legacy_records, f"{_codec}_decode", _CODECS[_number])
fetcher.FetchResult, fetcher.MemoryRecords = _Result, _Response
