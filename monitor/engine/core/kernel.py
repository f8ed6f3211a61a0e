"""How kernels are compiled, and the arithmetic that they share.

numba renews a kernel's cache only when the kernel's own file changes. After editing a function
that kernels in other files call, delete the `__pycache__` folders.
"""

import logging
import math
from collections.abc import Callable
from typing import Any

import numba
import numba.extending
import numpy as np
from numba.core.registry import CPUDispatcher

Record = Any
"""One element of a record array. Kernels read its fields as attributes."""

f32: Any = np.float32
"""A plain number in a kernel is a float64, and slows the float32 arithmetic that it touches."""


def _can_cache() -> bool:
    """numba needs a folder to write in: beside the source, in the user's home, or one named."""
    try:
        numba.njit(cache=True)(_can_cache)
    except RuntimeError:
        logging.getLogger(__name__).warning(
            "No folder can keep the compiled models, so each start compiles them again: "
            "set NUMBA_CACHE_DIR to one that you can write"
        )
        return False
    return True


CACHED = _can_cache()

# Every fast-math licence but the two that would assume NaN and infinity away.
_OPTIONS: dict[str, Any] = {
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
    "fastmath": {"reassoc", "contract", "arcp", "nsz", "afn"},
}
_NO_REFERENCES: dict[str, Any] = {"_nrt": False}
kernel: Any = numba.njit(cache=CACHED, nogil=True, **_OPTIONS)
"""Compiles a loop that Python calls."""
loop: Any = numba.njit(cache=CACHED, nogil=True, **_OPTIONS, **_NO_REFERENCES)
"""The same if it allocates no array. It counts no references, so it is quicker to call."""
intrinsic: Any = numba.extending.intrinsic
"""Defines a function for kernels by the instructions that it emits."""


class _Inner(CPUDispatcher):
    """Has no compiled entry for Python, which would take long to make. Python runs its source."""

    def __call__(self, *arguments: Any) -> Any:
        return self.py_func(*arguments)


def subroutine(function: Callable[..., Any], **options: Any) -> Any:
    """Compile a function for kernels to call. It allocates no array either."""
    options |= _OPTIONS | _NO_REFERENCES | {"nopython": True, "no_cpython_wrapper": True}
    return _Inner(function, targetoptions=options)


def step(function: Callable[..., Any]) -> Any:
    """The same, but inlined: for all but long functions that are seldom reached."""
    return subroutine(function, forceinline=True)


def record(**fields: Any) -> np.dtype:
    """Describe a row: `record(bias="f4", factors=("f4", 16))`. Every field starts at zero."""
    return np.dtype(list(fields.items()), align=True)


@step
def clip(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)


@step
def mark(flags: np.ndarray, row: int) -> None:
    """Set a flag. Writing one that is set would take its cache line from the other core."""
    if not flags[row]:
        flags[row] = True


@step
def fade(age: float, half_life: float) -> float:
    """The share of evidence that is left after `age`."""
    return math.exp(np.float32(-0.6931472 * age / half_life))


@step
def sigmoid(logit: float) -> float:
    return f32(1) / (f32(1) + math.exp(-f32(logit)))


@step
def scramble(key: np.uint64) -> np.uint64:
    """Spread the bits of a number evenly (the SplitMix64 finalizer)."""
    key = (key ^ (key >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    key = (key ^ (key >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return key ^ (key >> np.uint64(31))


@step
def uniform(seed: int, draw: int) -> float:
    """The `draw`-th random number in [0, 1) of a seed. It has no state to store."""
    bits = scramble(np.uint64(seed) + np.uint64(draw + 1) * np.uint64(0x9E3779B97F4A7C15))
    return float(bits >> np.uint64(11)) / 2.0**53
