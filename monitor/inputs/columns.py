"""From any kind of table to typed columns, so that a wrong value costs only its own row."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from math import inf, isfinite, nan
from numbers import Real
from typing import Any, TypeAlias
from uuid import UUID

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from monitor.errors import InputError
from monitor.inputs.calls import CONTEXT_PREFIX
from monitor.inputs.names import FIELDS, closeness, is_field, respellings
from monitor.inputs.units import PER_SECOND, SPELLINGS
from monitor.inputs.values import YES, Values

Column: TypeAlias = pa.Array | list[Any]
Names: TypeAlias = pa.Array | str | None
"""A column of text, or one name for all of its rows."""

WRONG = -inf
"""Stands for a value that is not a number, and so fails every range check. NaN is a missing one."""

_FEW_TIMES = 16  # Python reads this many before Arrow has begun
_NONE = type(None)
_ARROW_TABLES = (pa.RecordBatch, pa.Table)
_SCALARS = {str, float, int, bool, _NONE}
_NUMPY_TIMES = (np.datetime64, np.timedelta64)
_ENCODED = pa.dictionary(pa.int32(), pa.string())
_TRUTH = dict.fromkeys(["true", "t", "yes", "y", "1", "1.0", "ok"], 1.0) | dict.fromkeys(
    ["false", "f", "no", "n", "0", "0.0"], 0.0
)


def as_columns(data: Any) -> tuple[dict[str, Column], int]:
    """Return a table's columns that are fields, under the fields' own names, and its length."""
    if isinstance(data, _ARROW_TABLES):
        fields = _fields(_by_name(zip(data.schema.names, data.columns, strict=True)))
        return {name: as_column(values) for name, values in fields.items()}, len(data)
    if isinstance(data, (list, tuple)) and set(map(type, data)) <= {dict}:
        return _of_rows(data), len(data)
    if not hasattr(data, "items"):
        if hasattr(data, "__arrow_c_stream__"):
            return as_columns(pa.table(data))
        raise InputError("calls must be an Arrow table, a DataFrame, or dicts of columns or rows")
    is_clean = type(data) is dict and data.keys() <= FIELDS
    if is_clean and set(map(type, data.values())) <= _SCALARS:
        return {name: [value] for name, value in data.items()}, int(bool(data))
    given = data if is_clean else _by_name(data.items())
    lengths = {name: len(values) for name, values in given.items() if not _is_scalar(values)}
    rows, *others = set(lengths.values()) or [1 if given else 0]
    if others:
        raise InputError(f"the columns differ in length: {lengths}")
    fields = given if is_clean else _index_fields(data) | _fields(given)
    return {
        name: [values] * rows if _is_scalar(values) else as_column(values)
        for name, values in fields.items()
    }, rows


def _by_name(columns: Iterable[tuple[Any, Any]]) -> dict[str, Any]:
    named: dict[str, Any] = {}
    for name, values in columns:
        if str(name) in named and is_field(str(name)):
            raise InputError(f"two columns are named {name}: keep one")
        named[str(name)] = values
    return named


def _fields(columns: dict[str, Any]) -> dict[str, Any]:
    own = {name: values for name, values in columns.items() if is_field(name)}
    return own if len(own) == len(columns) else _respelled(columns, respellings(columns)) | own


def _index_fields(frame: Any) -> dict[str, Any]:
    """A DataFrame's index holds fields too: by their names, or times under any name."""
    index: Any = getattr(frame, "index", None)
    if not hasattr(frame, "columns") or not hasattr(index, "nlevels"):
        return {}
    levels = [index.get_level_values(level) for level in range(index.nlevels)]
    fields = _fields({str(level.name): level for level in levels})
    timed = SPELLINGS["time"].keys() & _fields(dict.fromkeys(map(str, frame.columns)))
    return {"time": index} | fields if index.dtype.kind == "M" and not timed else fields


def _of_rows(rows: Sequence[dict[Any, Any]]) -> dict[str, Column]:
    keys = set().union(*rows)
    if keys <= FIELDS:
        return {name: [row.get(name) for row in rows] for name in keys}
    keys = set(map(str, keys))
    if others := respellings(keys):
        # Row by row, so that what a call means never depends on its neighbours.
        rows = [_respelled(row, others) | row for row in rows]
        keys.update(others.values())
    names = list(filter(is_field, keys))
    columns = {name: [row.get(name) for row in rows] for name in names if "." not in name}
    if len(columns) < len(names):
        columns["context"] = list(map(nested_context, rows))
    return columns


def _respelled(row: dict[Any, Any], others: dict[str, str]) -> dict[str, Any]:
    """Pick out the values that have one of the other spellings, by their fields."""
    names = sorted(filter(others.get, row), key=closeness)
    return {others[name]: row[name] for name in names}


def keyed_context(fields: Mapping[Any, Any]) -> dict[str, Any]:
    """Pick out the fields named `context.KEY`, by their keys."""
    return {
        name.removeprefix(CONTEXT_PREFIX): value
        for name, value in fields.items()
        if str(name).startswith(CONTEXT_PREFIX)
    }


def nested_context(row: dict[Any, Any]) -> Any:
    """Gather a row's whole context. As columns, the keys of all rows could outnumber the rows."""
    own = row.get("context")
    return (own or {}) | keyed_context(row) if isinstance(own, dict | None) else own


def _is_scalar(value: Any) -> bool:
    if isinstance(value, (list, str, Sequence, pa.Array, pa.ChunkedArray)):
        return isinstance(value, (str, bytes))
    return not getattr(value, "ndim", 0)


def as_column(values: Any) -> Column:
    if isinstance(values, (list, pa.Array)):
        return values
    if isinstance(values, pa.ChunkedArray):
        return values.chunk(0) if values.num_chunks == 1 else values.combine_chunks()
    is_pandas = hasattr(values, "isna")
    if getattr(values, "dtype", object) != object:  # noqa: E721
        try:
            return as_column(pa.array(values, from_pandas=is_pandas))
        except (pa.ArrowException, UnicodeError):
            pass
    return list(values.astype(object).where(values.notna(), None) if is_pandas else values)


def value_at(column: Column, row: int) -> Any:
    """Return one value as it was given."""
    if isinstance(column, list):
        return column[row]
    return str(column[row].value) if pa.types.is_timestamp(column.type) else column[row].as_py()


def numbers(column: Column) -> np.ndarray:
    """Read numbers, or durations as seconds."""
    if isinstance(column, list):
        if set(map(type, column)) <= {float, int, _NONE}:
            try:
                return np.array(column, np.float64)
            except OverflowError:
                pass
        return read_each(column, _number)
    kind = column.type
    if pa.types.is_floating(kind) or pa.types.is_integer(kind):
        return column.to_numpy(zero_copy_only=False).astype(np.float64, copy=False)
    if pa.types.is_duration(kind):
        return numbers(column.view(pa.int64())) / PER_SECOND[kind.unit]
    if pa.types.is_string(kind) and (parsed := _cast(column, pa.float64())) is not None:
        return numbers(parsed)
    return read_each(column, _number)


def instants(column: Column) -> np.ndarray:
    """Read Unix seconds, timestamps or RFC 3339. With no zone, a time is in UTC."""
    if isinstance(column, list):
        kinds = set(map(type, column))
        if kinds <= {float, int}:
            return _nan_is_wrong(numbers(column))
        if kinds == {str} and len(column) > _FEW_TIMES and "".join(column).isascii():
            return instants(pa.array(column, pa.string()))
        return read_each(column, _instant)
    kind = column.type
    if pa.types.is_floating(kind) or pa.types.is_integer(kind):
        if not column.null_count:
            return _nan_is_wrong(numbers(column))
        return np.where(np.asarray(column.is_null()), nan, _nan_is_wrong(numbers(column)))
    if pa.types.is_timestamp(kind):
        ticks = column.view(pa.int64())
        if kind.unit == "ns":  # to microseconds, as Python's own parser gives them
            return numbers(pc.divide(ticks, 1000)) / 1e6
        return numbers(ticks) / PER_SECOND[kind.unit]
    if pa.types.is_string(kind):
        for target in pa.timestamp("ns", "UTC"), pa.timestamp("ns"), pa.float64():
            if (parsed := _cast(column, target)) is not None:
                return instants(parsed)
    return read_each(column, _instant)


def truths(column: Column) -> np.ndarray:
    """Read true as 1 and false as 0."""
    if isinstance(column, list):
        if set(map(type, column)) <= {bool, _NONE}:
            return np.array(column, np.float64)
    elif pa.types.is_boolean(column.type):
        return numbers(column.cast(pa.int8()))
    return read_each(column, _truth)


def texts(column: Column) -> tuple[pa.Array, np.ndarray | None]:
    """Read names, which may stay dictionary-encoded, and mark the values that cannot be names."""
    if isinstance(column, list):
        if set(map(type, column)) <= {str, _NONE}:
            try:
                return pa.array(column, pa.string()), None
            except UnicodeError:
                pass
        names = [text(value) for value in column]
        wrong = [name is None and not _is_missing(v) for name, v in zip(names, column, strict=True)]
        return pa.array(names, pa.string()), np.array(wrong, bool)
    kind = column.type
    if pa.types.is_string(kind):
        return column, None
    if pa.types.is_dictionary(kind):
        if kind == _ENCODED and not column.dictionary.null_count:
            return column, None
        distinct, faulty = texts(column.dictionary)
        distinct, indices = distinct.cast(pa.string()), column.indices.cast(pa.int32())
        encoded = pa.DictionaryArray.from_arrays(indices, distinct.fill_null(""), safe=False)
        return encoded, None if faulty is None else per_row(encoded, faulty)
    if pa.types.is_integer(kind):
        encoded = column.dictionary_encode()
        names = encoded.dictionary.cast(pa.string())
        return pa.DictionaryArray.from_arrays(encoded.indices, names, safe=False), None
    if pa.types.is_large_string(kind) or pa.types.is_string_view(kind) or pa.types.is_null(kind):
        return column.cast(pa.string()), None
    return texts(column.to_pylist())


def names_in(column: Column) -> tuple[Names, Values | None]:
    """The same, but a lone name stays as it is."""
    if type(column) is not list or len(column) != 1:
        return texts(column)
    name = text(column[0])
    return name, YES if name is None and not _is_missing(column[0]) else None


def text(value: Any) -> str | None:
    """Return a name or a number as text, and None for anything else."""
    try:
        if isinstance(value, str):
            return value.encode().decode()  # refuses half a surrogate pair
        if isinstance(value, bytes):
            return value.decode()
        if isinstance(value, int | np.integer | Decimal) and not isinstance(value, bool):
            return str(value)
    except ValueError:
        return None
    if isinstance(value, float | np.floating) and isfinite(value):
        return str(value).removesuffix(".0")
    return str(value) if isinstance(value, UUID) else None


def per_row(encoded: pa.DictionaryArray, values: np.ndarray, null: Any = False) -> np.ndarray:
    """Spread one value for each entry of a dictionary over the rows that use it."""
    return np.append(values, null)[encoded.indices.cast(pa.int64()).fill_null(-1).to_numpy()]


def byte_lengths(names: Names) -> Values:
    """Return the size of each plain string, straight from Arrow's offsets."""
    if not isinstance(names, pa.Array):
        return len((names or "").encode())
    offsets, _ = buffers_of(names)
    return offsets[1:] - offsets[:-1]


def buffers_of(names: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """Return the offsets and the bytes of plain strings, read-only."""
    _, offsets, data = names.buffers() if len(names) else (None, bytes(4), None)
    start = 4 * names.offset if len(names) else 0
    return (
        np.frombuffer(memoryview(offsets).toreadonly(), np.int32, len(names) + 1, start),
        np.frombuffer(memoryview(data or b"").toreadonly(), np.uint8),
    )


def _is_missing(value: Any) -> bool:
    return _is_null(value) or (isinstance(value, float | np.floating) and bool(value != value))


def _is_null(value: Any) -> bool:
    """None, or what NumPy and pandas write for it. pandas is too slow to import for this."""
    if isinstance(value, _NUMPY_TIMES):
        return bool(np.isnat(value))
    return value is None or type(value).__name__ in ("NAType", "NaTType")


def _nan_is_wrong(values: np.ndarray) -> np.ndarray:
    missing = np.isnan(values)
    return np.where(missing, WRONG, values) if missing.any() else values


def _cast(column: pa.Array, target: pa.DataType) -> pa.Array | None:
    try:
        column[:1].cast(target)  # a cast does not stop at its first error
        return column.cast(target)
    except pa.ArrowInvalid:
        return None


def read_each(column: Column, read: Callable[[Any], float]) -> np.ndarray:
    """Read values one at a time: the way for a column of mixed or unusual types."""

    def guarded(value: Any) -> float:
        if isinstance(value, str):
            value = value.strip() or None
        try:
            return nan if _is_null(value) else read(value)
        except (ValueError, TypeError, KeyError, OverflowError):
            return WRONG

    if isinstance(column, list):
        # One row with an odd field gives a column in which all the others have none.
        values = [nan if value is None else guarded(value) for value in column]
        return np.array(values, np.float64)
    if pa.types.is_string(column.type):
        column = column.dictionary_encode()
    if pa.types.is_dictionary(column.type):
        return per_row(column, read_each(column.dictionary.to_pylist(), read), nan)
    return read_each(column.to_pylist(), read)


def _number(value: Any) -> float:
    if isinstance(value, timedelta):
        return value.total_seconds()
    if isinstance(value, np.timedelta64):  # a Real, but in its own unit
        return float(value / np.timedelta64(1, "s"))
    if isinstance(value, str):
        return float(value) if value.isascii() and "_" not in value else WRONG
    return float(value) if isinstance(value, Real | Decimal) and type(value) is not bool else WRONG


def _instant(value: Any) -> float:
    if isinstance(value, str) and (":" in value or value.count("-") >= 2):
        value = datetime.fromisoformat(value.upper())
    if isinstance(value, np.datetime64):
        return _number(value.astype("datetime64[us]") - np.datetime64(0, "us"))
    if type(value) is date:
        value = datetime(value.year, value.month, value.day)
    if isinstance(value, datetime):
        return (value if value.tzinfo else value.replace(tzinfo=UTC)).timestamp()
    seconds = _number(value)
    return seconds if seconds == seconds else WRONG


def _truth(value: Any) -> float:
    return nan if _is_missing(value) else _TRUTH[str(value).lower()]
