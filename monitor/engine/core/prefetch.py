"""Fetch a later call's rows while this one is learned, or a pass mostly waits for memory."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core.cgutils import get_item_pointer, get_or_insert_function, voidptr_t

from monitor.engine.core.kernel import Record, intrinsic, step

CALLS_AHEAD = 32
_CACHE_LINE = 64


@step
def ahead(items: np.ndarray, position: int, distance: int) -> Record:
    return items[min(position + distance, len(items) - 1)]


@step
def upcoming(calls: np.ndarray, position: int) -> Record:
    return ahead(calls, position, CALLS_AHEAD)


@intrinsic
def prefetch(typing: Any, records: Any, row: Any) -> Any:
    """Start loading `records[row]` into the cache. Any row is safe, even one out of range."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        array = context.make_array(records)(context, builder, values[0])
        index = context.cast(builder, values[1], row, types.intp)
        start = builder.bitcast(
            get_item_pointer(context, builder, records, array, [index]), voidptr_t
        )
        _fetch(builder, start, context.get_abi_sizeof(context.get_data_type(records.dtype)))

    return types.void(records, row), emit


@intrinsic
def prefetch_start(typing: Any, record: Any, size: Any) -> Any:
    """Start loading the first bytes of a record whose rest is seldom read."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        _fetch(builder, builder.bitcast(values[0], voidptr_t), size.literal_value)

    return (types.void(record, size), emit) if isinstance(size, types.IntegerLiteral) else None


def _fetch(builder: Any, start: Any, size: int) -> None:
    word = ir.IntType(32)
    kind = ir.FunctionType(ir.VoidType(), [voidptr_t, word, word, word])
    hint = get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    for offset in (*range(0, size, _CACHE_LINE), size - 1):
        # For writing, into every level of the data cache.
        builder.call(hint, [builder.gep(start, [word(offset)]), word(1), word(3), word(1)])
