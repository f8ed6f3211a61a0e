"""Calls as an Arrow IPC stream: the cheapest form to decode."""

import struct

import pyarrow as pa

from monitor.errors import InputError, TooLargeError
from monitor.inputs.calls import MAX_ROWS

MAGIC = b"\xff\xff\xff\xff"


def encode_arrow(calls: pa.RecordBatch | pa.Table) -> bytes:
    """Write calls as one record or request body."""
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, calls.schema) as writer:
        writer.write(calls)
    return sink.getvalue().to_pybytes()


def decode_arrow(stream: bytes) -> pa.Table:
    """Read a stream from anyone, and check it before any kernel follows its offsets."""
    try:
        compressed = any(map(_is_compressed, pa.ipc.MessageReader.open_stream(stream)))
        table = None if compressed else pa.ipc.open_stream(stream).read_all()
        if table is not None and len(table) <= MAX_ROWS:
            table.validate(full=True)
            return table
    except (pa.ArrowException, OSError, ValueError, struct.error) as error:
        raise InputError(f"not a valid Arrow IPC stream: {str(error)[:200]}") from None
    if compressed:  # Arrow would inflate it with no limit
        raise InputError("compressed Arrow buffers are not read: use gzip or Kafka's compression")
    raise TooLargeError(f"over {MAX_ROWS:,} calls at once: send them in parts")


def _is_compressed(message: pa.Message) -> bool:
    """Look for `RecordBatch.compression` in the message's FlatBuffer, which pyarrow hides."""
    if message.type == "schema":
        return False
    metadata = memoryview(message.metadata)

    def read(layout: str, position: int) -> int:
        return struct.unpack_from(layout, metadata, position)[0]

    def child(table: int, index: int) -> int:
        slots, slot = table - read("<i", table), 4 + 2 * index
        offset = read("<H", slots + slot) if slot < read("<H", slots) else 0
        return offset and table + offset + read("<I", table + offset)

    header = child(read("<I", 0), 2)
    return bool(child(child(header, 1) if message.type == "dictionary" else header, 3))
