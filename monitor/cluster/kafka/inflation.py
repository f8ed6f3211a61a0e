"""Bound what aiokafka reads by its size after decompression.

Kafka bounds a fetch by its compressed size, and aiokafka inflates all of it, with no limit.
"""

from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any

import pyarrow as pa
from aiokafka import ConsumerRecord, TopicPartition
from aiokafka.consumer import fetcher
from aiokafka.record._crecords import default_records, legacy_records

from monitor.errors import TooLargeError
from monitor.inputs.rows import Malformed

BATCH_BYTES = 64 << 20
"""The most that one of a producer's batches may inflate to. A larger one is a dead letter."""
FETCH_BYTES = 4 << 20
"""A fetch ends with the record that takes it past this size."""

_RECORD_BYTES = 300  # the objects around a record's own bytes
_STEP_BYTES = 1 << 20
_sizes: ContextVar[Counter[Any] | None] = ContextVar("sizes", default=None)


@contextmanager
def sharing(held: Mapping[str, int]) -> Iterator[Counter[Any]]:
    """Have each topic's partitions share its room, of which some bytes are `held` already.

    It gives the bytes that are then read, by partition.
    """
    token = _sizes.set(sizes := Counter(held))
    try:
        yield sizes
    finally:
        _sizes.reset(token)


def has_room(held: int) -> bool:
    """Whether to read more of a topic, of which this many bytes wait."""
    return held < 2 * FETCH_BYTES


class _Batches:
    """A partition's part of a response, which remembers the batch that is being read."""

    def __init__(self, records: Any) -> None:
        self.has_next, self._next = records.has_next, records.next_batch

    def next_batch(self) -> Any:
        self.current = self._next()
        return self.current


class _Result(fetcher.FetchResult):
    """Hands out records while there is room, and keeps the rest compressed for the next time."""

    _partition_records: Any

    def __init__(self, key: TopicPartition, **parts: Any) -> None:
        super().__init__(key, **parts)
        reader = self._partition_records
        self._batches = reader._records = _Batches(reader._records)

    def getall(self, max_records: int | None = None) -> list[Any]:
        key, sizes = self._topic_partition, _sizes.get()
        sizes = Counter() if sizes is None else sizes
        if not self.check_assignment(key) or not self.has_more() or not has_room(sizes[key.topic]):
            return []
        records, size, is_full = [], 0, False
        try:
            for record in self._partition_records:
                records.append(record)
                size += _RECORD_BYTES + record.serialized_key_size + record.serialized_value_size
                for name, value in record.headers:
                    size += _RECORD_BYTES + len(name) + len(value or b"")
                if is_full := size >= FETCH_BYTES or len(records) == max_records:
                    break
        except TooLargeError as error:
            records.append(self._skip_batch(Malformed(str(error))))
            is_full = True
        sizes.update({key.topic: size, key: size})
        self._update_position()
        if not is_full:
            self._partition_records = None
        return records

    def _skip_batch(self, why: Malformed) -> ConsumerRecord:
        """Move past the batch, and return a record that stands for it."""
        reader, batch = self._partition_records, self._batches.current
        offset = max(batch.base_offset, reader.next_fetch_offset)
        reader.next_fetch_offset = batch.next_offset
        reader._records_iterator = reader._unpack_records()  # the error ended the last
        return ConsumerRecord(*self._topic_partition, offset, 0, 0, None, why, None, 0, 0, ())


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


fetcher.FetchResult = _Result
# Snappy needs no limit of ours: it inflates some twenty times at most.
for _codec in ("gzip", "lz4", "zstd"):
    for _format in (default_records, legacy_records):
        setattr(_format, f"{_codec}_decode", partial(_inflate, _codec))
