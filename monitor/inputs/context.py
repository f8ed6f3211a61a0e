"""A call's context: a small map of named numbers and labels."""

from collections.abc import Mapping
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa

from monitor.inputs.calls import CALL, MAX_CONTEXT_KEYS, MAX_NAME_BYTES
from monitor.inputs.columns import Column, byte_lengths, keyed_context, text

_TYPE = CALL.field("context").type


def contexts(columns: Mapping[str, Column]) -> tuple[pa.Array, np.ndarray]:
    """Merge `context` and the `context.KEY` columns, and mark the rows that are not valid."""
    whole = columns.get("context")
    keyed = keyed_context(columns)
    if not keyed and isinstance(whole, pa.Array) and whole.type == _TYPE and _is_valid(whole):
        return whole, np.zeros(len(whole), bool)
    rows = len(next(iter(columns.values())))
    maps = [{} for _ in range(rows)] if whole is None else [_as_dict(v) for v in _values(whole)]
    for key, column in keyed.items():
        for entries, value in zip(maps, _values(column), strict=True):
            if entries is not None and value is not None:
                entries[key] = value
    pairs = [None if entries is None else _pairs(entries) for entries in maps]
    wrong = np.array([entries is None for entries in pairs], bool)
    return pa.array([entries or None for entries in pairs], _TYPE), wrong


def _is_valid(maps: pa.Array) -> bool:
    keys, values = byte_lengths(maps.keys), byte_lengths(maps.items)
    return bool(
        not maps.items.null_count
        and np.diff(maps.offsets.to_numpy()).max(initial=0) <= MAX_CONTEXT_KEYS
        and min(keys.min(initial=1), values.min(initial=1)) > 0
        and max(keys.max(initial=0), values.max(initial=0)) <= MAX_NAME_BYTES
    )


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
    pairs = []
    for key, value in entries.items():
        if value is None or value == "" or value != value:
            continue
        name = text(key)
        label = str(value).lower() if isinstance(value, bool | np.bool_) else text(value)
        if not name or not label or max(len(name.encode()), len(label.encode())) > MAX_NAME_BYTES:
            return None
        pairs.append((name, label))
    return pairs if len(pairs) <= MAX_CONTEXT_KEYS else None
