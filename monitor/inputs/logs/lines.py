"""From lines of text or JSON to their fields."""

import re
from collections.abc import Callable, Collection
from functools import partial
from itertools import compress, repeat
from operator import itemgetter

import numpy as np
import pyarrow as pa

from monitor.inputs.logs.fields import Fields
from monitor.inputs.logs.objects import Objects
from monitor.settings.log_formats import LogFormat

Split = Callable[[list[bytes]], tuple[Fields, np.ndarray]]
"""Gives the fields of the lines that are in a format, and marks those lines.

The lines are stripped, and none is blank.
"""


def splitter(format: LogFormat, wanted: Collection[str]) -> Split:
    """Of JSON, only the `wanted` fields can be read."""
    if not format.pattern:
        return Objects(format.keys, wanted).split
    of_text = partial(_of_text, format.pattern)
    return partial(_mixed, Objects(format.keys, wanted).split, of_text) if format.keys else of_text


def _of_text(pattern: re.Pattern[str], lines: list[bytes]) -> tuple[Fields, np.ndarray]:
    # Python's engine captures groups in a third of the time of Arrow's RE2. They are joined at
    # once, since to keep a block's matches or strings costs as much again.
    texts = map(bytes.decode, lines, repeat("utf-8"), repeat("replace"))
    rows = [m and "\n".join(m.groups("")) + "\n" for m in map(pattern.fullmatch, texts)]
    fits = np.frombuffer(bytes(map(bool, rows)), bool)
    cells = _cut("".join(filter(None, rows)).encode())

    def read(name: str) -> pa.Array | None:
        if (group := pattern.groupindex.get(name)) is None:
            return None
        return cells.take(np.arange(2 * (group - 1), len(cells), 2 * pattern.groups))

    return Fields(int(fits.sum()), read), fits


def _cut(text: bytes) -> pa.Array:
    """Give each line and then its line feed, without a copy."""
    ends = np.flatnonzero(np.frombuffer(text, np.uint8) == ord("\n"))
    offsets = np.zeros(2 * len(ends) + 1, np.int32)
    offsets[1::2], offsets[2::2] = ends, ends + 1
    return pa.StringArray.from_buffers(2 * len(ends), pa.py_buffer(offsets), pa.py_buffer(text))


def _mixed(of_json: Split, of_text: Split, lines: list[bytes]) -> tuple[Fields, np.ndarray]:
    is_json = np.frombuffer(bytes(map(itemgetter(0), lines)), np.uint8) == ord("{")
    if is_json.all() or not is_json.any():
        return (of_json if is_json.all() else of_text)(lines)
    fits = np.empty(len(lines), bool)
    objects, fits[is_json] = of_json(list(compress(lines, is_json.tolist())))
    texts, fits[~is_json] = of_text(list(compress(lines, (~is_json).tolist())))
    return _merged(objects, texts, is_json[fits]), fits


def _merged(first: Fields, second: Fields, is_first: np.ndarray) -> Fields:
    if not (first.count and second.count):
        return first if first.count else second
    order = np.where(is_first, is_first.cumsum(), first.count + (~is_first).cumsum()) - 1

    def read(name: str) -> pa.Array:
        columns = [f.raw(name) or pa.nulls(f.count, pa.string()) for f in (first, second)]
        return pa.concat_arrays(columns).take(order)

    return Fields(len(order), read)
