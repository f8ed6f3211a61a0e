"""Fill in a field that a line lacks from earlier lines like it."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa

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
            name: self._recall(self._known[name], keys, fields.values(name))
            for name, key in self._by.items()
            if (keys := fields.values(key))
        }
        return fields.take(np.arange(fields.count), filled) if filled else fields

    @staticmethod
    def _recall(known: dict[str, str], keys: pa.Array, column: pa.Array | None) -> pa.Array:
        values = column.to_pylist() if column else [None] * len(keys)
        for row, key in enumerate(keys.to_pylist()):
            if (value := values[row]) is None:
                values[row] = known.get(key)
            elif key and known.get(key) != value and len(key + value) <= 2 * MAX_NAME_BYTES:
                known[key] = value
                if len(known) > _MOST_KEYS:
                    del known[next(iter(known))]
        return pa.array(values, pa.string())
