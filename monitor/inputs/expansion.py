"""What Arrow columns take once they are written out, reckoned without doing so.

Dictionaries, views and runs let a few bytes stand for gigabytes, and nulls take no bytes at all.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from monitor.errors import TooLargeError

MAX_EXPANSION = 256 << 20
"""How many bytes more than its own size one request or record may expand to."""

JOINED_BYTES = 16 << 20
"""Batches are joined only up to this expanded size, since joining writes them out."""

NESTED_BYTES = 24
"""About what an item of a list or a map takes beside its own bytes, while it is validated."""

_ROW_BYTES = 8
_OBJECT_BYTES = 64


def check_expansion(added: int) -> None:
    """Refuse input that grows by too many bytes."""
    if added > MAX_EXPANSION:
        raise TooLargeError(
            f"with their repeated values written out, the calls grow by over "
            f"{MAX_EXPANSION >> 20} MiB: send them in parts"
        )


def expanded_bytes(values: pa.Array | pa.RecordBatch) -> int:
    """The size with every value written out in each row that has it: exact for text, else ample."""
    if isinstance(values, pa.RecordBatch):
        return sum(map(expanded_bytes, values.columns))
    return _ROW_BYTES * len(values) + _content_bytes(values)


def _content_bytes(values: pa.Array) -> int:
    if (lengths := _text_lengths(values)) is not None:
        return int(lengths.sum())
    match values:
        case pa.ExtensionArray():
            return _content_bytes(values.storage)
        case pa.DictionaryArray():
            if (lengths := _text_lengths(values.dictionary)) is None:
                return len(values) * _largest(values.dictionary)
            return pc.sum(pa.array(lengths).take(values.indices)).as_py() or 0
        case pa.RunEndEncodedArray():
            return len(values) * (_OBJECT_BYTES + _largest(values.values))
        case pa.MapArray():
            entries = (values.keys, values.items)
            return sum(NESTED_BYTES * len(part) + _content_bytes(part) for part in entries)
        case pa.ListArray() | pa.LargeListArray() | pa.FixedSizeListArray():
            return NESTED_BYTES * len(values.values) + _content_bytes(values.values)
        case pa.ListViewArray() | pa.LargeListViewArray():
            items = int(np.asarray(values.sizes).clip(0).sum(dtype=float))
            return items * (NESTED_BYTES + _largest(values.values))
        case pa.StructArray():
            fields = map(values.field, range(values.type.num_fields))
            return _OBJECT_BYTES * len(values) + sum(map(expanded_bytes, fields))
        case pa.UnionArray():
            fields = map(values.field, range(values.type.num_fields))
            return len(values) * max(map(_largest, fields), default=0)
        case pa.FixedSizeBinaryArray():
            return len(values) * values.type.byte_width
    return 0


def _largest(values: pa.Array) -> int:
    """At least the size of any one value."""
    if (lengths := _text_lengths(values)) is not None:
        return int(lengths.max(initial=0))
    return _content_bytes(values)


def _text_lengths(values: pa.Array) -> np.ndarray | None:
    """The size of each text, if they are texts. Their offsets need not have been checked."""
    kind = values.type
    if kind in (pa.string(), pa.binary(), pa.large_string(), pa.large_binary()):
        return pc.binary_length(values).fill_null(0).to_numpy().clip(0).astype(np.int64)
    if kind in (pa.string_view(), pa.binary_view()) and len(values):
        views = np.frombuffer(values.buffers()[1], np.int32, 4 * len(values), 16 * values.offset)
        return views[::4].clip(0).astype(np.int64)
    return None
