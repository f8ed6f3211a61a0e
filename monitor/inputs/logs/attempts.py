"""Make a row of each server that a request tried, so that a failure hidden by a retry counts."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from monitor.inputs.columns import per_row
from monitor.inputs.logs.fields import Fields
from monitor.settings.log_formats import Attempts

LATER = "later_attempts"
"""The field that holds what follows an attempt in the first of the listing fields."""


def split_attempts(fields: Fields, attempts: Attempts) -> tuple[Fields, np.ndarray]:
    """Give the attempts, and the row that each came from. A row whose lists differ has none."""
    leading = fields.raw(attempts.fields[0]) or pa.repeat("", fields.count)
    encoded = leading.fill_null("").dictionary_encode()
    later = [
        [value[between.start() :] for between in attempts.separator.finditer(value)] + [""]
        for value in encoded.dictionary.to_pylist()
    ]
    counts = per_row(encoded, np.array(list(map(len, later)), np.int64), 0)
    if (counts == 1).all():
        last = pa.repeat("", fields.count)
        only = Fields(fields.count, lambda name: last if name == LATER else fields.raw(name))
        return only, np.arange(fields.count)

    lists = {LATER: pa.array(later, pa.list_(pa.string())).take(encoded.indices)}
    even = np.ones(fields.count, bool)
    for name in attempts.fields:
        if (column := fields.raw(name)) is not None:
            # A lone attempt's value stays whole, as it does among lines that have no retries.
            whole = pa.ListArray.from_arrays(np.arange(fields.count + 1, dtype=np.int32), column)
            lists[name] = pc.if_else(counts == 1, whole, _split(column, attempts))
            lengths = lists[name].value_lengths().fill_null(0).to_numpy()
            even &= (lengths == 0) | (lengths == counts)
    rows = np.repeat(np.flatnonzero(even), counts[even])
    place = np.arange(len(rows)) - np.searchsorted(rows, rows)
    replaced = {name: _items(each, rows, place) for name, each in lists.items()}
    return fields.take(rows, replaced), rows


def seconds_after(rows: np.ndarray, seconds: np.ndarray) -> np.ndarray:
    """Sum, for each attempt, the durations of the later ones of its line."""
    after = np.zeros(len(rows))
    for index in np.flatnonzero(rows[1:] == rows[:-1])[::-1]:
        after[index] = after[index + 1] + seconds[index + 1]
    return after


def _split(column: pa.Array, attempts: Attempts) -> pa.Array:
    encoded = column.dictionary_encode()
    parts = list(map(attempts.separator.split, encoded.dictionary.to_pylist()))
    return pa.array(parts, pa.list_(pa.string())).take(encoded.indices)


def _items(lists: pa.Array, rows: np.ndarray, place: np.ndarray) -> pa.Array:
    absent = np.asarray(lists.is_null())[rows]
    return lists.values.take(pa.array(lists.offsets.to_numpy()[rows] + place, mask=absent))
