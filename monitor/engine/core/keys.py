"""64-bit keys for names, hashed straight from Arrow's buffers. No key is zero.

Keys are stored, so the hash is part of the state's format. Among 100,000 names, the chance that
any two share a key is 3 in 10 billion.
"""

import struct
from functools import lru_cache

import numpy as np
import pyarrow as pa

from monitor.engine.core.kernel import kernel, scramble, step
from monitor.inputs.calls import MAX_NAME_BYTES
from monitor.inputs.columns import Names, buffers_of, text


def keys_of(names: Names) -> np.ndarray:
    """Hash a column of text, or one name for all. A null has the key of empty text."""
    if names is None or isinstance(names, str):
        return _key_of((names or "")[: MAX_NAME_BYTES + 1])  # no longer name is ever known
    return _keys_of(names)


def _keys_of(names: pa.Array) -> np.ndarray:
    if names.null_count:
        names = names.cast(pa.string()).fill_null("")
    elif isinstance(names, pa.DictionaryArray):
        if len(names.dictionary) <= len(names):
            return keys_of(names.dictionary).take(names.indices.to_numpy())
        names = names.dictionary_decode()
    return _hash(*buffers_of(names))


def key_of(name: object) -> np.ndarray:
    """The key of one name, as an array of one. A number is read as it is in a call."""
    return keys_of(text(name))


@lru_cache(maxsize=1 << 14)
def _key_of(name: str) -> np.ndarray:
    encoded = np.frombuffer(name.encode(), np.uint8)
    return _hash(np.frombuffer(struct.pack("2i", 0, len(encoded)), np.int32), encoded)


@step
def key_at(keys: np.ndarray, position: int) -> np.uint64:
    """One key stands for all positions, and the last for those past the end."""
    return keys[min(position, len(keys) - 1)]


@kernel
def _hash(offsets: np.ndarray, data: np.ndarray) -> np.ndarray:
    keys = np.empty(len(offsets) - 1, np.uint64)
    for i in range(len(keys)):
        key = np.uint64(offsets[i + 1] - offsets[i])
        for position in range(offsets[i], offsets[i + 1]):
            key = (key ^ np.uint64(data[position])) * np.uint64(0x9E3779B97F4A7C15)
            key ^= key >> np.uint64(32)
        keys[i] = scramble(key) | np.uint64(1 << 63)
    return keys


@step
def join(first: np.uint64, second: np.uint64) -> np.uint64:
    """The key of an ordered pair of keys."""
    return scramble(scramble(first) + second) | np.uint64(1 << 63)


@step
def pair_key_at(users: np.ndarray, services: np.ndarray, position: int) -> np.uint64:
    return join(key_at(users, position), key_at(services, position))


@kernel
def join_keys(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The key of each ordered pair of keys."""
    keys = np.empty(len(first), np.uint64)
    for i in range(len(keys)):
        keys[i] = join(first[i], second[i])
    return keys


def was_cached() -> bool:
    """Whether numba had the first kernel of every run at hand, and so most likely the others."""
    key_of("")
    return not _hash.stats.cache_misses
