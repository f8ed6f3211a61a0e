"""Cut calls into pieces that fit in a Kafka record."""

import math
from collections.abc import Iterator

import pyarrow as pa


def cut(calls: pa.RecordBatch, limit: int) -> Iterator[pa.RecordBatch]:
    """Consecutive pieces, at least one, each a single call or at most `limit` bytes of buffers."""
    columns = [_drop_unused_names(column, limit) for column in calls.columns]
    calls = pa.RecordBatch.from_arrays(columns, schema=calls.schema)
    if calls.nbytes <= limit or len(calls) <= 1:
        yield calls
        return
    rows = math.ceil(len(calls) / math.ceil(1.2 * calls.nbytes / limit))
    for start in range(0, len(calls), rows):
        yield from cut(calls.slice(start, rows), limit)


def _drop_unused_names(column: pa.Array, limit: int) -> pa.Array:
    """A slice keeps its whole dictionary, which can be far larger than its rows."""
    if pa.types.is_map(column.type) and pa.types.is_dictionary(column.type.item_type):
        offsets = column.offsets.to_numpy()
        used = slice(offsets[0], offsets[-1])
        entries = (_drop_unused_names(texts[used], limit) for texts in (column.keys, column.items))
        return pa.MapArray.from_arrays(offsets - offsets[0], *entries, mask=column.is_null())
    if not pa.types.is_dictionary(column.type):
        return column
    if len(column.dictionary) <= len(column) and column.dictionary.nbytes < limit / 10:
        return column
    used = column.indices.dictionary_encode()
    indices = used.indices.cast(column.type.index_type)
    return pa.DictionaryArray.from_arrays(indices, column.dictionary.take(used.dictionary))
