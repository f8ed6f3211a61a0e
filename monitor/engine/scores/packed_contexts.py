"""A sampled call's context as one text: its keys and labels in turn, with a separator between."""

from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from monitor.engine.core.kernel import loop, step
from monitor.inputs.calls import CALL
from monitor.inputs.columns import buffers_of

CONTEXT_BYTES = 1024
"""A sampled call keeps as many entries of its context as fit in this."""

_SEPARATOR = 0x1F
_REPLACEMENT = tuple("\N{REPLACEMENT CHARACTER}".encode())
_PLAIN = np.frombuffer(b"", np.int32)

Texts = tuple[np.ndarray, np.ndarray, np.ndarray]
"""A dictionary's indices, or none for plain text; then the offsets and the bytes."""
Contexts = tuple[np.ndarray, np.ndarray, Texts, Texts]
"""Where each map's entries start and stop, their keys and their labels."""

_NO_TEXTS = _PLAIN, _PLAIN, np.frombuffer(b"", np.uint8)
NO_CONTEXTS: Contexts = _PLAIN, _PLAIN, _NO_TEXTS, _NO_TEXTS


def buffers(contexts: pa.MapArray) -> Contexts:
    """The maps as kernels read them."""
    offsets = contexts.offsets.to_numpy()
    starts, stops = offsets[:-1], offsets[1:]
    if contexts.null_count:
        stops = np.where(np.asarray(contexts.is_null()), starts, stops)
        stops.flags.writeable = False  # or numba would take it for another type
    return starts, stops, _texts(contexts.keys), _texts(contexts.items)


def pack(contexts: pa.MapArray, positions: np.ndarray) -> list[str | None]:
    """The text of each of these maps, or None if it has no entry."""
    starts, stops, keys, labels = buffers(contexts)
    packed = np.empty(len(positions) * CONTEXT_BYTES * len(_REPLACEMENT), np.uint8)
    ends = np.zeros(len(positions) + 1, np.int32)
    _pack(starts[positions], stops[positions], keys, labels, packed, ends)
    data, bounds = packed[: ends[-1]].tobytes(), ends.tolist()
    return [data[start:stop].decode() or None for start, stop in pairwise(bounds)]


def unpack(texts: np.ndarray) -> pa.MapArray:
    parts = pc.split_pattern(pa.array(texts, pa.string()), chr(_SEPARATOR))
    flat, offsets = parts.flatten(), parts.offsets.to_numpy() // 2
    return pa.MapArray.from_arrays(offsets, flat[::2], flat[1::2], CALL.field("context").type)


def _texts(column: pa.Array) -> Texts:
    if isinstance(column, pa.DictionaryArray):
        return column.indices.to_numpy(), *buffers_of(column.dictionary)
    return _PLAIN, *buffers_of(column)


@step
def has_entries(contexts: Contexts, position: int) -> bool:
    starts, stops, _, _ = contexts
    return len(starts) > 0 and stops[position] > starts[position]


@step
def span(texts: Texts, entry: int) -> tuple[int, int]:
    indices, offsets, _ = texts
    place = indices[entry] if len(indices) else entry
    return offsets[place], offsets[place + 1]


@loop
def _pack(
    starts: np.ndarray,
    stops: np.ndarray,
    keys: Texts,
    labels: Texts,
    packed: np.ndarray,
    ends: np.ndarray,
) -> None:
    end = 0
    for row in range(len(starts)):
        room = CONTEXT_BYTES
        for entry in range(starts[row], stops[row]):
            (a, b), (c, d) = span(keys, entry), span(labels, entry)
            key, label = keys[2][a:b], labels[2][c:d]
            room -= len(key) + 1 + len(label)
            if room < 0:
                break
            for text in (key, label):
                if end > ends[row]:
                    packed[end], end = _SEPARATOR, end + 1
                for byte in text:
                    if byte == _SEPARATOR:
                        for each in _REPLACEMENT:
                            packed[end], end = each, end + 1
                    else:
                        packed[end], end = byte, end + 1
        ends[row + 1] = end
