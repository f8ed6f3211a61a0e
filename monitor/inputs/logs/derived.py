"""The fields of a call that a log gives only in parts, or that the operator's rules change."""

import numpy as np
import pyarrow as pa

from monitor.inputs import grpc
from monitor.inputs.calls import CONTEXT_PREFIX
from monitor.inputs.logs.fields import Fields
from monitor.inputs.logs.paths import operations
from monitor.inputs.mapping import CLASSES, Mapper, reclass
from monitor.inputs.matching import as_text, distinct_rows, first_given
from monitor.inputs.statuses import OUTCOME_FIELDS

_RECLASSED = ("untimed", *OUTCOME_FIELDS)

Columns = dict[str, pa.Array]


def with_grpc_status(columns: Columns) -> Columns:
    """Turn `grpc_status` into the status."""
    calls = dict(columns)
    if codes := calls.pop("grpc_status", None):
        encoded = codes.dictionary_encode()
        statuses = as_text(list(map(grpc.http_status, encoded.dictionary.to_pylist())))
        calls["status"] = first_given(statuses.take(encoded.indices), calls.get("status"))
    return calls


def with_operation(columns: Columns) -> Columns:
    """Turn `method` and `path` into the operation."""
    calls = dict(columns)
    methods, paths = calls.pop("method", None), calls.pop("path", None)
    if paths:
        calls["operation"] = first_given(calls.get("operation"), operations(methods, paths))
    return calls


def apply_rules(mapper: Mapper, columns: Columns, fields: Fields) -> tuple[Columns, np.ndarray]:
    """Give the calls as the rules leave them, and mark those that they keep."""
    kept, ruled, classes = mapper.decide(fields.count, columns.get, fields.raw)
    calls = ruled | columns
    for name in ruled.keys() & columns.keys():
        choices = (ruled[name], columns[name])
        calls[name] = first_given(*(choices[::-1] if name.startswith(CONTEXT_PREFIX) else choices))
    if classes:
        own = {name: columns[name] for name in _RECLASSED if name in columns}
        rows, index = distinct_rows(own | classes)
        for row in rows:
            reclass(row, *map(row.get, CLASSES))
        for name in filter(set(own).union(*rows).__contains__, _RECLASSED):
            calls[name] = as_text([row.get(name) for row in rows]).take(index)
    return calls, kept
