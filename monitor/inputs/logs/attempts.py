"""Make a row of each server that a request tried, so that a failure hidden by a retry counts."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from monitor.inputs.logs.fields import Fields
from monitor.inputs.matching import NOTHING
from monitor.settings.log_formats import Attempts

LATER = "later_attempts"
"""The field that holds what follows an attempt in the first of the listing fields."""


def split_attempts(fields: Fields, attempts: Attempts) -> tuple[Fields, np.ndarray]:
    """Give the attempts, and the row that each came from. A row whose lists differ has none."""
    separator, none_later = attempts.separator, pa.repeat(NOTHING, fields.count)
    leading = (fields.raw(attempts.fields[0]) or none_later).fill_null(NOTHING).dictionary_encode()
    later = [
        [value[between.start() :] for between in separator.finditer(value)] + [""]
        for value in leading.dictionary.to_pylist()
    ]
    index = leading.indices.to_numpy()
    counts = np.array(list(map(len, later)), np.int64).take(index)
    # Only these lines are split, so a lone attempt's value stays whole.
    if not len(retried := np.flatnonzero(counts > 1)):
        return fields.with_columns({LATER: none_later}), np.arange(fields.count)

    parts = {LATER: (none_later, *_joined(map(later.__getitem__, index[retried].tolist())))}
    for name in attempts.fields:
        if column := fields.raw(name):
            parts[name] = column, *_joined(_split(column.take(retried), separator, counts[retried]))
    even = np.all([lengths == counts[retried] for *_, lengths in parts.values()], axis=0)
    counts[retried[~even]] = 0
    rows = np.repeat(np.arange(fields.count), counts)
    # The parts are put after their column, and taken from there.
    sources, is_part = rows.copy(), counts[rows] > 1
    sources[is_part] = fields.count + np.arange(np.count_nonzero(is_part))
    replaced = {
        name: pa.concat_arrays([column, items.filter(even.repeat(lengths))]).take(sources)
        for name, (column, items, lengths) in parts.items()
    }
    return fields.take(rows).with_columns(replaced), rows


def seconds_after(rows: np.ndarray, seconds: np.ndarray) -> np.ndarray:
    """Sum, for each attempt, the durations of the later ones of its line."""
    after = np.zeros(len(rows))
    earlier = np.flatnonzero(rows[1:] == rows[:-1])[::-1]
    sums: dict[int, float] = {}
    for index, next_took in zip(earlier.tolist(), seconds[earlier + 1].tolist(), strict=True):
        sums[index] = sums.get(index + 1, 0.0) + next_took
    after[earlier] = list(sums.values())
    return after


def _split(column: pa.Array, separator: re.Pattern[str], counts: np.ndarray) -> Iterator[list[Any]]:
    """A line that lacks the field lacks it for each of its attempts."""
    for value, count in zip(column.to_pylist(), counts.tolist(), strict=True):
        yield [None] * count if value is None else separator.split(value)


def _joined(lists: Iterable[list[Any]]) -> tuple[pa.Array, np.ndarray]:
    """Give all the items, and how many each list had."""
    items, lengths = list[Any](), []
    for each in lists:
        items += each
        lengths.append(len(each))
    return pa.array(items, pa.string()), np.array(lengths)
