"""The fields of a call that a log gives only in parts, or that the operator's rules change."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from monitor.inputs import grpc
from monitor.inputs.columns import Column
from monitor.inputs.logs.fields import Fields, as_text
from monitor.inputs.mapping import Mapper
from monitor.inputs.operations import http_operation
from monitor.inputs.statuses import OUTCOME_FIELDS

_RULED = ("service", "group", "user", "operation", "untimed", *OUTCOME_FIELDS)
_PLAIN_ID = r"/([0-9]+|[0-9a-f-]{32,36})(/|$)"


def with_request(columns: dict[str, pa.Array]) -> dict[str, pa.Array]:
    """Turn `method` and `path` into the operation, and `grpc_status` into the status."""
    calls = dict(columns)
    method, path, code = (calls.pop(name, None) for name in ("method", "path", "grpc_status"))
    if path:
        parts = {"path": _alike(path), "method": method or pa.nulls(len(path), pa.string())}
        named = _mapped(parts, lambda r: r["path"] and http_operation(r["method"], r["path"]))
        calls["operation"] = pc.coalesce(calls.get("operation", named), named)
    if code:
        statuses = _mapped({"code": code}, lambda row: grpc.http_status(row["code"]))
        calls["status"] = pc.coalesce(statuses, calls.get("status", statuses))
    return calls


def apply_rules(
    mapper: Mapper, columns: dict[str, pa.Array], fields: Fields
) -> tuple[dict[str, Column], np.ndarray]:
    """Give the calls as the rules leave them, and mark those that they drop."""
    own = {name: columns[name] for name in _RULED if name in columns}
    read = {name: column for name in mapper.fields if (column := fields.raw(name))}
    first, index = _distinct([*own.values(), *read.values()], fields.count)
    calls = [{k: v for k, v in row.items() if v is not None} for row in _rows(own, first)]
    dropped = [not mapper.apply(*pair) for pair in zip(calls, _rows(read, first), strict=True)]
    changed: dict[str, Column] = {
        name: as_text([call.get(name) for call in calls]).take(index)
        for name in _RULED
        if name in own or any(name in call for call in calls)
    }
    if any("context" in call for call in calls):
        changed["context"] = [calls[each].get("context") for each in index]
    return columns | changed, np.array(dropped, bool)[index]


def _alike(paths: pa.Array) -> pa.Array:
    """Cut queries and the commonest ids, so that few distinct paths are left for Python."""
    encoded = paths.dictionary_encode()
    bare = pc.list_element(pc.split_pattern(encoded.dictionary, "?", max_splits=1), 0)
    return pc.replace_substring_regex(bare, _PLAIN_ID, r"/0\2").take(encoded.indices)


def _mapped(columns: Mapping[str, pa.Array], read: Callable[[dict[str, Any]], Any]) -> pa.Array:
    first, index = _distinct(list(columns.values()), len(next(iter(columns.values()))))
    return as_text(list(map(read, _rows(columns, first)))).take(index)


def _distinct(columns: list[pa.Array], count: int) -> tuple[np.ndarray, np.ndarray]:
    """Give a row with each combination of values, and which of those every row has."""
    index = np.zeros(count, np.int64)
    for column in columns:
        own = column.dictionary_encode(null_encoding="encode").indices.to_numpy()
        index = (
            pa.array(index * count + own).dictionary_encode().indices.to_numpy().astype(np.int64)
        )
    first = np.zeros(index.max(initial=-1) + 1, np.int64)
    first[index] = np.arange(count)
    return first, index


def _rows(columns: Mapping[str, pa.Array], rows: np.ndarray) -> list[dict[str, Any]]:
    values = {name: column.take(rows).to_pylist() for name, column in columns.items()}
    return [{name: each[row] for name, each in values.items()} for row in range(len(rows))]
