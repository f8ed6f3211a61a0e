"""Calls as an Arrow IPC stream: the cheapest form to decode."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager

import pyarrow as pa

from monitor.errors import InputError, TooLargeError
from monitor.inputs.calls import CONTEXT_PREFIX, MAX_ROWS
from monitor.inputs.context import label_bytes
from monitor.inputs.expansion import MAX_EXPANSION, check_expansion, expanded_bytes
from monitor.inputs.names import is_field, respellings

MAGIC = b"\xff\xff\xff\xff"

_COLUMN_BYTES = 2048
"""Each column of each record batch counts for this much, for the objects that hold it."""
_MAX_COLUMNS = MAX_EXPANSION // _COLUMN_BYTES
_WRITING = pa.ipc.IpcWriteOptions()  # or pyarrow would read the environment each time


def encode_arrow(calls: pa.RecordBatch | pa.Table) -> bytes:
    """Write calls as one record or request body."""
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, calls.schema, options=_WRITING) as writer:
        writer.write(calls)
    return sink.getvalue().to_pybytes()


def decode_arrow(stream: bytes) -> pa.Table:
    """Read the fields in a stream from anyone, and check them before any kernel follows them."""
    count_rows(stream)
    with _arrow_errors():
        reader = pa.ipc.open_stream(stream)
        names = reader.schema.names
        others = respellings(names)
        fields = [index for index, name in enumerate(names) if is_field(name) or name in others]
        batches, size = [], 0
        for whole in reader:
            batches.append(batch := whole.select(fields))
            _check_columns(len(batches) * len(names))
            batch.validate()
            # Each batch has the whole of every dictionary, which a delta makes Arrow copy.
            size += max(_needed_bytes(batch), whole.get_total_buffer_size())
            size += _COLUMN_BYTES * len(names)
            check_expansion(size - len(stream))
            batch.validate(full=True)
        return pa.Table.from_batches(batches, pa.schema(map(reader.schema.field, fields)))


def count_rows(stream: bytes) -> int:
    """Count from the messages' headers alone, and refuse what must not be read any further."""
    rows = 0
    with _arrow_errors():
        for count, message in enumerate(pa.ipc.MessageReader.open_stream(stream)):
            _check_columns(count)
            if message.type != "schema":
                length, is_compressed = _describe(message)
                if is_compressed:  # Arrow would inflate it with no limit
                    raise InputError(
                        "compressed Arrow buffers are not read: use gzip or Kafka's compression"
                    )
                if message.type != "dictionary" and (rows := rows + length) > MAX_ROWS:
                    raise TooLargeError(f"over {MAX_ROWS:,} calls at once: send them in parts")
    return rows


def _check_columns(count: int) -> None:
    if count > _MAX_COLUMNS:
        raise TooLargeError(
            f"the stream's record batches have over {_MAX_COLUMNS:,} columns between them: "
            "join them into fewer, as `Table.combine_chunks` does"
        )


def _needed_bytes(batch: pa.RecordBatch) -> int:
    names = batch.schema.names
    stays_encoded = "context" not in [*names, *respellings(names).values()]
    return sum(
        label_bytes(column, stays_encoded)
        if name.startswith(CONTEXT_PREFIX)
        else expanded_bytes(column)
        for name, column in zip(names, batch.columns, strict=True)
    )


@contextmanager
def _arrow_errors() -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (pa.ArrowException, OSError, ValueError, struct.error) as error:
        raise InputError(f"not a valid Arrow IPC stream: {str(error)[:200]}") from None


def _describe(message: pa.Message) -> tuple[int, bool]:
    """Read `length` and `compression` from the message's FlatBuffer, which pyarrow hides."""
    metadata = memoryview(message.metadata)

    def read(layout: str, position: int) -> int:
        return struct.unpack_from(layout, metadata, position)[0]

    def field(table: int, index: int) -> int:
        slots, slot = table - read("<i", table), 4 + 2 * index
        offset = read("<H", slots + slot) if slot < read("<H", slots) else 0
        return offset and table + offset

    def child(table: int, index: int) -> int:
        return (position := field(table, index)) and position + read("<I", position)

    header = child(read("<I", 0), 2)
    batch = child(header, 1) if message.type == "dictionary" else header
    length = field(batch, 0)
    return length and read("<Q", length), bool(field(batch, 3))
