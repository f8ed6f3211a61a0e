"""Narrow and merge the shards' tables."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc


def where(table: pa.Table, **values: object) -> pa.Table:
    """The rows that have each of these values. `None` asks for nothing."""
    for column, value in values.items():
        if value is not None:
            table = table.filter(pc.equal(table[column], value))
    return table


def with_column(table: pa.Table, name: str, values: np.ndarray | pa.Array) -> pa.Table:
    """The table with one column's values replaced."""
    return table.set_column(table.column_names.index(name), name, [values])


def codes(column: pa.ChunkedArray) -> np.ndarray:
    """Number a column's distinct values from 0, in order of appearance."""
    return column.combine_chunks().dictionary_encode().indices.to_numpy()
