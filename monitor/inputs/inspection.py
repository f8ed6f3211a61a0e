"""Read the fields of some rows, and note the first fault of each row."""

import reprlib
from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa

from monitor.inputs.calls import MAX_NAME_BYTES, Rejection
from monitor.inputs.columns import (
    Column,
    Names,
    byte_lengths,
    names_in,
    numbers,
    per_row,
    truths,
    value_at,
)
from monitor.inputs.units import SPELLINGS
from monitor.inputs.values import NAN, NO, YES, Values, lone, missing, some, spread, where

_QUOTED = 10_000  # rows of a batch with one fault; quoting a value costs more than learning a call


class Inspection:
    """The columns under inspection, and the rows that were refused."""

    def __init__(self, columns: dict[str, Column], count: int) -> None:
        self.columns = columns
        self.count = count
        self.rejections: list[Rejection] = []
        self.kept: Values = YES
        self.warnings: dict[str, None] = {}
        self.failed: Values = NO
        """Marks the calls that failed or were given up, since to reject one would raise trust."""

    def reject(self, wrong: Values, reason: str, message: str, shown: str = "") -> None:
        """Refuse the marked rows. The message ends with their value in the column `shown`."""
        if not some(wrong):
            return
        wrong = spread(wrong, self.count)
        rows = np.flatnonzero(wrong & self.kept).tolist()
        self.kept = self.kept & ~wrong
        quoted = rows[:_QUOTED] if shown else []
        for row in quoted:
            value = _quote(value_at(self.columns[shown], row))
            self.rejections.append(Rejection(row, reason, f"{message}, not {value}"))
        self.rejections += [Rejection(row, reason, message) for row in rows[len(quoted) :]]

    def doubt(self, wrong: Values, field: str, message: str, shown: str = "") -> None:
        """Refuse the rows with a wrong detail, but for failed calls, which do without it."""
        if some(wrong & self.failed):
            self.warnings[f"failed calls are kept without their {field} if it is unusable"] = None
        self.reject(wrong & ~self.failed, f"bad_{field}", message, shown or field)

    def names(self, field: str) -> Names:
        """Read a column of names, in which an empty one is missing."""
        if field not in self.columns:
            return None
        names, wrong = names_in(self.columns[field])
        if wrong is not None:
            self.reject(wrong, f"bad_{field}", f"{field} must be text", field)
        encoded: Any = names if isinstance(names, pa.DictionaryArray) else None
        sizes = byte_lengths(names if encoded is None else encoded.dictionary)
        if not some((sizes == 0) | (sizes > MAX_NAME_BYTES)):
            return names
        if encoded is not None:
            sizes = per_row(encoded, sizes)
        self.reject(
            sizes > MAX_NAME_BYTES, "name_too_long", f"{field} is over {MAX_NAME_BYTES} bytes long"
        )
        if not isinstance(names, pa.Array):
            return None
        # Decoded only now, so that one huge entry is never copied to many rows.
        usable = (sizes > 0) & (sizes <= MAX_NAME_BYTES)
        return names.take(pa.array(np.arange(self.count), mask=~usable)).cast(pa.string())

    def between(self, field: str, low: float, high: float) -> Values:
        """Read a column of numbers within a range."""
        if field not in self.columns:
            return NAN
        values = lone(numbers(self.columns[field]))
        wrong = (values < low) | (values > high)
        if not some(wrong):
            return values
        self.doubt(wrong, field, f"{field} must be from {low:g} to {high:g}")
        return where(wrong, NAN, values)

    def flag(self, field: str) -> Values:
        """Read a column of truths, in which a missing one is false."""
        if field not in self.columns:
            return NO
        stated = lone(truths(self.columns[field]))
        self.reject(stated < 0, f"bad_{field}", f"{field} must be true or false", field)
        return stated > 0

    def has(self, field: str) -> bool:
        """Whether there is any spelling of a field that is in seconds."""
        return not SPELLINGS[field].keys().isdisjoint(self.columns.keys())

    def seconds(
        self,
        field: str,
        read: Callable[[Column], np.ndarray],
        most: float,
        expected: str,
        unread: Values = NO,
        capped: Values = NO,
    ) -> Values:
        """Read a field from the first of its spellings that each row has, in seconds.

        The rows marked `unread` get none, and those that are `capped` get at most `most`.
        """
        merged, spellings = NAN, SPELLINGS[field]
        for name in filter(self.columns.__contains__, spellings):
            column = self.columns[name]
            values = lone(read(column))
            if spellings[name] != 1 and not _has_own_unit(column):
                values = values / spellings[name]
            values = where(unread, NAN, values)
            if some(capped):
                values = where(capped, np.minimum(values, most), values)
            wrong = ((values < 0) | (values > most)) & missing(merged)
            if some(wrong):
                message = f"{field} must be {expected.format(most)} (milliseconds go in {field}_ms)"
                self.doubt(wrong, field, message, name)
                values = where(wrong, NAN, values)
            merged = where(missing(merged), values, merged)
        return merged


def _has_own_unit(column: Column) -> bool:
    return isinstance(column, pa.TimestampArray | pa.DurationArray)


def _quote(value: Any) -> str:
    try:
        return reprlib.repr(value)
    except ValueError:  # an integer of thousands of digits
        return "a huge number"
