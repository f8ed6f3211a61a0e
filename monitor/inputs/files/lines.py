"""Formats that hold an entry a line: JSON lines of calls, access logs and exported traces."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from monitor.errors import InputError
from monitor.inputs.calls import Batch
from monitor.inputs.columns import Column, nested_context
from monitor.inputs.file_options import FileFormat
from monitor.inputs.files.fields import FieldReader
from monitor.inputs.files.headers import (
    IN_EVERY_CALL,
    ignored,
    match_headers,
    require_fields,
    unread_headers,
)
from monitor.inputs.files.logs import LogReader, by_line
from monitor.inputs.otlp.messages import from_json
from monitor.inputs.otlp.spans import unruled_rows, with_rules
from monitor.inputs.rows import (
    Malformed,
    Skipped,
    decode_json_lines,
    explain_malformed,
    line_numbers,
)
from monitor.inputs.units import quantity

_MOST_WATCHED = 200
"""As columns, the keys of all objects could outnumber the objects."""

ReadLines = Callable[[list[bytes], int], tuple[Batch, list[int]]]
"""From lines and the first one's number to calls and the line of each.

A rejection's row is its line too.
"""


def line_reader(kind: str, reader: FieldReader, checks_keys: bool = False) -> ReadLines:
    """With `checks_keys`, it raises if the first JSON lines of calls all lack a needed key."""
    if kind == FileFormat.JSONL:
        return ObjectReader(reader, checks_keys).read
    return partial(_exports, reader) if kind == FileFormat.OTLP else LogReader(kind, reader).read


def _exports(reader: FieldReader, lines: list[bytes], first: int) -> tuple[Batch, list[int]]:
    numbers, exports = line_numbers(lines, first), list[list[Any]]()
    for number in numbers:
        try:
            exports.append(unruled_rows(from_json(lines[number - first]), reader.mapper))
        except InputError as error:
            exports.append([Malformed(str(error))])
    exports = with_rules(exports, reader.mapper)
    counts = [sum(type(row) is not Skipped for row in rows) for rows in exports]
    batch = reader.validate_rows([row for rows in exports for row in rows])
    return by_line(batch, np.array(numbers, int).repeat(np.array(counts, int)))


class ObjectReader:
    """Validates calls that are JSON objects."""

    def __init__(self, reader: FieldReader, checks_keys: bool) -> None:
        self._reader, self._checks_keys = reader, checks_keys

    def read(self, lines: list[bytes], first: int) -> tuple[Batch, list[int]]:
        """Read one from each line."""
        rows = decode_json_lines(lines)
        every = len(rows) == len(lines)
        numbers = (
            first + np.arange(len(rows)) if every else np.array(line_numbers(lines, first), int)
        )
        return by_line(self.read_objects(rows), numbers)

    def read_objects(self, rows: list[Any]) -> Batch:
        """Validate JSON objects, whose keys are matched as a table's headers are."""
        objects = [row if type(row) is dict else {} for row in rows]
        keys = sorted(set().union(*objects))
        reader, chosen = self._reader, self._reader.options.columns
        matches = match_headers(keys, reader.options)
        reader.headers |= {name: spellings[0] for name, spellings in matches.items()}
        columns: dict[str, Column] = {
            name: _first_given(objects, spellings)
            for name, spellings in matches.items()
            if "." not in name or name in chosen
        }
        if len(columns) < len(matches):
            columns["context"] = list(map(nested_context, objects))
        used = [key for spellings in matches.values() for key in spellings]
        unread = unread_headers(keys, used, reader.options)
        watched = unread[:_MOST_WATCHED] if reader.unread.is_looking else []
        batch = reader.validate(
            {"service": [None] * len(rows), **columns},
            {key: _first_given(objects, [key]) for key in watched},
        )
        batch = explain_malformed(batch, rows)
        if self._checks_keys and keys:
            self._checks_keys = False
            if chosen or any(r.reason.startswith("missing") for r in batch.rejections):
                # Any other key, such as an error's, may first appear much later.
                needed = {n: key for n, key in chosen.items() if quantity(n) in IN_EVERY_CALL}
                require_fields(reader.headers, keys, replace(reader.options, columns=needed))
        return replace(batch, warnings=batch.warnings + ignored(unread))


def _first_given(objects: list[dict[str, Any]], spellings: list[str]) -> list[Any]:
    if len(spellings) == 1:
        key = spellings[0]
        return [row.get(key) for row in objects]
    keys = set(spellings)
    return [
        next((value for key, value in row.items() if key in keys and value is not None), None)
        for row in objects
    ]
