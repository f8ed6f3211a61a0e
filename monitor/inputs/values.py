"""Arithmetic on a column that may be one value for all of its rows.

An absent field is one such value, and so is each field of a single call. NumPy's operators take
both forms, and are twenty times as quick on a scalar as on an array of one. So are these.
"""

from typing import Any

import numpy as np

Values = Any
"""An array, or a NumPy scalar. Never a Python one, whose `~` is no negation."""

NAN, YES, NO = np.float64(np.nan), np.True_, np.False_


def is_array(values: Any) -> bool:
    return type(values) is np.ndarray


def lone(values: np.ndarray) -> Values:
    """The value itself, if there is only one."""
    return values[0] if len(values) == 1 else values


def missing(values: Values) -> Values:
    return values != values


def some(marks: Values) -> Any:
    """Whether any is set."""
    return np.count_nonzero(marks) if type(marks) is np.ndarray else marks


def where(marks: Values, marked: Values, other: Values) -> Values:
    if type(marks) is np.ndarray:
        return np.where(marks, marked, other)
    return marked if marks else other


def spread(values: Values, count: int) -> np.ndarray:
    """One value for each row."""
    return values if is_array(values) else np.full(count, values)
