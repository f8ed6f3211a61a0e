"""A call's context: a small map of named numbers and labels."""

from collections.abc import Mapping
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa

from monitor.inputs.calls import CALL, MAX_CONTEXT_KEYS, MAX_NAME_BYTES
from monitor.inputs.columns import Column, byte_lengths, keyed_context, per_row, text
from monitor.inputs.expansion import NESTED_BYTES, expanded_bytes

_TEXT = pa.dictionary(pa.int32(), pa.string())
_PLAIN, _ENCODED = CALL.field("context").type, pa.map_(_TEXT, _TEXT)
_ABSENT, _WRONG = -1, -2
_ROWS_AT_ONCE = 4096


def contexts(columns: Mapping[str, Column]) -> tuple[pa.Array, np.ndarray]:
    """Merge `context` and the `context.KEY` columns, and mark the rows that are not valid."""
    whole = columns.get("context")
    keyed = keyed_context(columns)
    rows = len(next(iter(columns.values())))
    if whole is None:
        return _of_rows([None], keyed, slice(1)) if rows == 1 else _of_columns(keyed, rows)
    if not keyed and isinstance(whole, pa.Array) and _is_valid(whole):
        return whole, np.zeros(rows, bool)
    if rows <= _ROWS_AT_ONCE:
        return _of_rows(whole, keyed, slice(rows))
    parts = [
        _of_rows(whole, keyed, slice(start, start + _ROWS_AT_ONCE))
        for start in range(0, rows, _ROWS_AT_ONCE)
    ]
    maps, wrong = zip(*parts, strict=True)
    return pa.concat_arrays(maps), np.concatenate(wrong)


def label_bytes(column: pa.Array, is_alone: bool) -> int:
    """What a `context.KEY` column takes. With no `context` beside it, no label is copied."""
    if is_alone and isinstance(column, pa.DictionaryArray):
        return NESTED_BYTES * len(column) + expanded_bytes(column.dictionary)
    copied_keys = 0 if is_alone else MAX_NAME_BYTES
    return (NESTED_BYTES + copied_keys) * len(column) + expanded_bytes(column)


def _of_columns(keyed: dict[str, Column], rows: int) -> tuple[pa.Array, np.ndarray]:
    """Make maps that hold each key and each column's distinct labels once."""
    keys, labels = list[str](), list[str]()
    codes, wrong = np.full((rows, len(keyed)), _ABSENT, np.int32), np.zeros(rows, bool)
    for index, (key, column) in enumerate(keyed.items()):
        keys.append(name := _label(key) or "")
        codes[:, index] = coded = _encode(column, labels)
        wrong |= coded == _WRONG if name else coded != _ABSENT
    given = codes >= 0
    wrong |= given.sum(axis=1) > MAX_CONTEXT_KEYS
    given[wrong] = False
    key_codes = np.broadcast_to(np.arange(len(keys), dtype=np.int32), codes.shape)
    entries = (
        pa.DictionaryArray.from_arrays(indices[given], pa.array(texts, pa.string()), safe=False)
        for indices, texts in [(key_codes, keys), (codes, labels)]
    )
    return _maps(given.sum(axis=1), *entries), wrong


def _encode(column: Column, labels: list[str]) -> np.ndarray:
    """Add a column's labels to `labels`, and return each row's place among them."""
    if isinstance(column, pa.Array) and _is_hashable(column.type):
        column = column.dictionary_encode()
    if isinstance(column, pa.DictionaryArray):
        return per_row(column, _encode(column.dictionary.to_pylist(), labels), _ABSENT)
    first, places = len(labels), dict[str, int]()

    def code(value: Any) -> int:
        if _is_blank(value):
            return _ABSENT
        return places.setdefault(label, first + len(places)) if (label := _label(value)) else _WRONG

    codes = np.fromiter(map(code, _values(column)), np.int32, len(column))
    labels += places
    return codes


def _is_hashable(kind: pa.DataType) -> bool:
    plain = (pa.string(), pa.large_string(), pa.bool_(), pa.float32(), pa.float64(), pa.null())
    return kind in plain or pa.types.is_integer(kind)


def _of_rows(whole: Column, keyed: dict[str, Column], rows: slice) -> tuple[pa.Array, np.ndarray]:
    maps = [_as_dict(value) for value in _values(whole[rows])]
    for key, column in keyed.items():
        for entries, value in zip(maps, _values(column[rows]), strict=True):
            if entries is not None and value is not None:
                entries[key] = value
    pairs = [None if entries is None else _pairs(entries) for entries in maps]
    wrong = np.array([entries is None for entries in pairs], bool)
    return pa.array([entries or None for entries in pairs], _PLAIN), wrong


def _maps(counts: np.ndarray, keys: pa.Array, labels: pa.Array) -> pa.MapArray:
    """Maps with these numbers of entries. One with none is null."""
    offsets = np.append(0, counts.cumsum()).astype(np.int32)
    return pa.MapArray.from_arrays(offsets, keys, labels, mask=pa.array(counts == 0))


def _is_valid(maps: pa.Array) -> bool:
    if maps.type not in (_PLAIN, _ENCODED) or maps.items.null_count:
        return False
    if maps.type == _ENCODED and any(t.dictionary.null_count for t in (maps.keys, maps.items)):
        return False
    return bool(np.diff(maps.offsets.to_numpy()).max(initial=0) <= MAX_CONTEXT_KEYS) and all(
        sizes.min(initial=1) > 0 and sizes.max(initial=0) <= MAX_NAME_BYTES
        for sizes in map(_sizes, (maps.keys, maps.items))
    )


def _sizes(texts: pa.Array) -> np.ndarray:
    if isinstance(texts, pa.DictionaryArray):
        return per_row(texts, byte_lengths(texts.dictionary), 0)
    return byte_lengths(texts)


def _values(column: Column) -> list[Any]:
    return column if isinstance(column, list) else column.to_pylist()


def _as_dict(value: Any) -> dict[Any, Any] | None:
    if value is None or value == "":
        return {}
    try:
        if isinstance(value, str):
            return msgspec.json.decode(value, type=dict)
        if isinstance(value, Mapping) or all(isinstance(pair, tuple) for pair in value):
            return dict(value)
    except (ValueError, TypeError, RecursionError):
        pass
    return None


def _pairs(entries: dict[Any, Any]) -> list[tuple[str, str]] | None:
    pairs = list[tuple[str, str]]()
    for key, value in entries.items():
        if not _is_blank(value):
            name, label = None if isinstance(key, bool) else _label(key), _label(value)
            if not name or not label or len(pairs) == MAX_CONTEXT_KEYS:
                return None
            pairs.append((name, label))
    return pairs


def _is_blank(value: Any) -> bool:
    return value is None or value == "" or value != value


def _label(value: Any) -> str | None:
    """The value as text, unless it cannot be a label."""
    label = str(value).lower() if isinstance(value, bool | np.bool_) else text(value)
    return label if label and len(label.encode()) <= MAX_NAME_BYTES else None
