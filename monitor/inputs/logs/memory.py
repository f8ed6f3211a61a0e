"""Fill in a field that a line lacks from earlier lines like it."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from monitor.inputs.calls import MAX_NAME_BYTES
from monitor.inputs.logs.fields import Fields

_MOST_KEYS = 10_000


class Memory:
    """`by` gives, for each field to remember, the field that makes lines alike."""

    def __init__(self, by: Mapping[str, str]) -> None:
        self._by = by
        self._known: dict[str, dict[str, str]] = {name: {} for name in by}

    def fill(self, fields: Fields) -> Fields:
        """Take the next lines."""
        filled = {
            name: _recall(self._known[name], keys, fields.values(name))
            for name, key in self._by.items()
            if (keys := fields.values(key))
        }
        return fields.with_columns(filled) if filled else fields


def _recall(known: dict[str, str], keys: pa.Array, column: pa.Array | None) -> pa.Array:
    column = column or pa.nulls(len(keys), pa.string())
    encoded = keys.dictionary_encode(null_encoding="encode")
    distinct, index = encoded.dictionary.to_pylist(), encoded.indices.to_numpy()
    sizes = pc.add(pc.utf8_length(keys), pc.utf8_length(column)).to_numpy(zero_copy_only=False)
    # What is known of each key goes first, as a line of its own, and then its lines in order.
    values = pa.concat_arrays([pa.array(list(map(known.get, distinct)), pa.string()), column])
    tells = np.append(np.ones(len(distinct), bool), sizes <= 2 * MAX_NAME_BYTES)
    order = np.argsort(np.append(np.arange(len(distinct), dtype=index.dtype), index), kind="stable")
    latest = np.empty_like(order)
    latest[order] = order[np.maximum.accumulate(np.arange(len(order)) * tells[order])]

    ends = order[np.cumsum(np.bincount(index) + 1) - 1]
    for key, value in zip(distinct, values.take(latest[ends]).to_pylist(), strict=True):
        if value is not None:
            known[key] = value
    while len(known) > _MOST_KEYS:
        del known[next(iter(known))]
    return pc.coalesce(column, values.take(latest[len(distinct) :]))
