"""Valid calls as validation gives them and the engine reads them, and their way through Arrow."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pyarrow as pa

from monitor.inputs.calls import CALL, TIMING
from monitor.inputs.values import Values, is_array, spread

NO_STATUS = -1

_FLAG = pa.bool_()
_TYPES = {field.name: field.type for field in (*CALL, *TIMING)} | {"horizon": pa.float64()}
_TEXTS = {name for name, kind in _TYPES.items() if kind == pa.string()} | {"context"}


@dataclass(slots=True)
class CallColumns:
    """The columns of `CALL`, any of which may be one value for all the calls.

    Numbers are NumPy's, with NaN or `NO_STATUS` for null, and `ok` is the two marks `succeeded` and
    `failed`. Text is Arrow's, or one `str` or None. So a single call needs nothing of Arrow, which
    would take longer to wrap it than the models take to learn from it.
    """

    columns: dict[str, Any]
    count: int

    @classmethod
    def of(cls, calls: pa.RecordBatch) -> Self:
        columns = {}
        for name, column in zip(calls.schema.names, calls.columns, strict=True):
            if name == "ok":
                columns["succeeded"] = _unwrap(column, False)
                columns["failed"] = ~_unwrap(column, True)
            elif name in _TYPES and column.null_count < len(column):
                blank = NO_STATUS if name == "status" else False if column.type == _FLAG else np.nan
                columns[name] = column if name in _TEXTS else _unwrap(column, blank)
        return cls(columns, len(calls))

    def to_arrow(self) -> pa.RecordBatch:
        arrays = {}
        for name, values in self.columns.items():
            if name == "succeeded":
                unjudged = spread(~(values | self.columns["failed"]), self.count)
                arrays["ok"] = _wrap(spread(values, self.count), unjudged)
            elif name in _TEXTS:
                arrays[name] = self.texts(name)
            elif name != "failed":
                values = spread(values, self.count)
                arrays[name] = _wrap(values, _nulls(name, values))
        return pa.RecordBatch.from_arrays(list(arrays.values()), list(arrays))

    def texts(self, name: str) -> pa.Array:
        """A column of text, with a value for each call."""
        column = self.columns[name]
        if isinstance(column, pa.Array):
            return column
        if column is None or self.count < 2:
            return pa.repeat(pa.scalar(column, pa.string()), self.count)
        return pa.DictionaryArray.from_arrays(np.zeros(self.count, np.int32), [column], safe=False)

    def names_at(self, name: str, positions: np.ndarray) -> list[str | None]:
        column = self.columns.get(name)
        if isinstance(column, pa.Array):
            return column.take(positions).cast(pa.string()).to_pylist()
        return [column] * len(positions)

    def slice(self, start: int, stop: int) -> "CallColumns":
        if start == 0 and stop >= self.count:
            return self
        columns = {
            name: values[start:stop] if _is_column(values) else values
            for name, values in self.columns.items()
        }
        return CallColumns(columns, min(stop, self.count) - start)

    def filter(self, kept: np.ndarray) -> "CallColumns":
        columns = {name: _filter(values, kept) for name, values in self.columns.items()}
        return CallColumns(columns, int(np.count_nonzero(kept)))


def _is_column(values: Any) -> bool:
    return isinstance(values, np.ndarray | pa.Array)


def _filter(values: Any, kept: np.ndarray) -> Any:
    if isinstance(values, pa.Array):
        return values.filter(kept)
    return values[kept] if is_array(values) else values


def _unwrap(column: pa.Array, blank: Any) -> np.ndarray:
    return (column.fill_null(blank) if column.null_count else column).to_numpy(zero_copy_only=False)


def _nulls(name: str, values: Values) -> np.ndarray:
    if values.dtype == bool:
        return ~values
    return values == NO_STATUS if name == "status" else np.isnan(values)


def _wrap(values: np.ndarray, nulls: np.ndarray) -> pa.Array:
    """Without a copy, but for marks."""
    validity = np.packbits(~nulls, bitorder="little") if np.count_nonzero(nulls) else None
    is_marks = values.dtype == bool
    data = np.packbits(values, bitorder="little") if is_marks else np.ascontiguousarray(values)
    buffers = [None if validity is None else pa.py_buffer(validity), pa.py_buffer(data)]
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), buffers)
