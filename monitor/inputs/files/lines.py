"""Formats that hold an entry a line: JSON lines of calls, access logs and exported traces."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from monitor.errors import InputError
from monitor.inputs.calls import Batch
from monitor.inputs.columns import nested_context
from monitor.inputs.file_options import FileFormat
from monitor.inputs.files.fields import FieldReader
from monitor.inputs.files.headers import ignored, match_headers, require_fields
from monitor.inputs.logs import envoy, nginx
from monitor.inputs.mapping import Mapper
from monitor.inputs.otlp.messages import from_json
from monitor.inputs.otlp.spans import span_rows
from monitor.inputs.rows import (
    Malformed,
    Skipped,
    decode_json_lines,
    explain_malformed,
    line_numbers,
)


def _export_rows(line: bytes, mapper: Mapper) -> list[Any]:
    try:
        return span_rows(from_json(line), mapper)
    except InputError as error:
        return [Malformed(str(error))]


PARSERS: dict[FileFormat, Callable[[bytes, Mapper], list[Any]]] = {
    FileFormat.ENVOY: envoy.line_rows,
    FileFormat.NGINX: nginx.line_rows,
    FileFormat.OTLP: _export_rows,
}


class LineReader:
    """Validates lines. With `checks_keys`, it raises if the first ones all lack a needed key."""

    def __init__(self, kind: FileFormat, reader: FieldReader, checks_keys: bool = False) -> None:
        self._kind, self._reader = kind, reader
        self._mapper = reader.mapper
        self._checks_keys = checks_keys

    def read(self, lines: list[bytes], first: int) -> tuple[Batch, list[int]]:
        """Return the calls, and the line of each row. A rejection's row is its line too."""
        if parse := PARSERS.get(self._kind):
            parsed = {n: parse(lines[n - first], self._mapper) for n in line_numbers(lines, first)}
            numbers = [n for n, rows in parsed.items() for row in rows if type(row) is not Skipped]
            batch = self._reader.validate_rows([row for rows in parsed.values() for row in rows])
        else:
            rows = decode_json_lines(lines)
            every = len(rows) == len(lines)
            numbers = list(range(first, first + len(rows))) if every else line_numbers(lines, first)
            batch = self.read_objects(rows)
        rejections = [replace(r, row=numbers[r.row]) for r in batch.rejections]
        refused = {r.row for r in batch.rejections}
        kept = [n for row, n in enumerate(numbers) if row not in refused] if refused else numbers
        return replace(batch, rejections=rejections), kept

    def read_objects(self, rows: list[Any]) -> Batch:
        """Validate JSON objects, whose keys are matched as a table's headers are."""
        objects = [row if type(row) is dict else {} for row in rows]
        keys = sorted(set().union(*objects))
        chosen = self._reader.options.columns
        matches = match_headers(keys, chosen)
        columns = {
            name: _first_given(objects, spellings)
            for name, spellings in matches.items()
            if "." not in name or name in chosen
        }
        if len(columns) < len(matches):
            columns["context"] = list(map(nested_context, objects))
        batch = self._reader.validate({"service": [None] * len(rows)} | columns)
        batch = explain_malformed(batch, rows)
        if self._checks_keys and keys:
            self._checks_keys = False
            if chosen or any(r.reason.startswith("missing") for r in batch.rejections):
                require_fields(columns, keys, chosen)
        unread = ignored(keys, [key for spellings in matches.values() for key in spellings])
        return replace(batch, warnings=batch.warnings + unread)


def _first_given(objects: list[dict[str, Any]], spellings: list[str]) -> list[Any]:
    if len(spellings) == 1:
        key = spellings[0]
        return [row.get(key) for row in objects]
    keys = set(spellings)
    return [
        next((value for key, value in row.items() if key in keys and value is not None), None)
        for row in objects
    ]
