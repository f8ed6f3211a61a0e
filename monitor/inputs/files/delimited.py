"""CSV as people save it. Arrow parses it, once the header row and the separator are known."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from monitor.errors import InputError
from monitor.inputs.calls import CONTEXT_PREFIX, Batch
from monitor.inputs.columns import text
from monitor.inputs.file_options import FileFormat
from monitor.inputs.files.decimals import Decimals
from monitor.inputs.files.fields import FieldReader
from monitor.inputs.files.header_row import TITLE_LINES, find_declared_header, find_header
from monitor.inputs.files.headers import ignored, table_columns, unread_headers
from monitor.inputs.files.logs import LogReader, by_line, with_malformed
from monitor.inputs.logs.catalog import source_fields
from monitor.inputs.logs.fields import Fields
from monitor.inputs.names import bare

_LINES_IN_A_CELL = 1000
_TEXT = ("service", "user", "group", "id", "operation", "error", "context")
_MISSING = pa.array(["", "-", "NA", "N/A", "n/a", "#N/A", "null", "NULL", "None", "\\N"])


def read_csv(blocks: Iterator[bytes], kind: str, reader: FieldReader) -> Iterator[Batch]:
    """Validate each block of lines. A rejection's row is its line, from 1."""
    head = next(blocks)
    table = CallTable(head, reader) if kind == FileFormat.CSV else LogTable(head, kind, reader)
    line = table.header.line
    for block in table.layout.whole_rows(chain([head.split(b"\n", line)[-1]], blocks)):
        yield table.read(block, line + 1)[0]
        line += block.count(b"\n")


class CallTable:
    """Reads the rows of a file of calls, given its first lines."""

    def __init__(self, head: bytes, reader: FieldReader) -> None:
        self.header = find_header(head.split(b"\n", TITLE_LINES)[:-1], reader.options)
        _, separator, headers = self.header
        self.layout, self._reader = _Layout(separator, len(headers)), reader
        self._decimals = Decimals(reader.options.decimal, separator)
        self._positions = table_columns(headers, reader.options)
        reader.headers = {name: headers[at] for name, at in self._positions.items()}
        unread = unread_headers(headers, reader.headers.values(), reader.options)
        self._unread = {header: headers.index(header) for header in unread}

    def read(self, block: bytes, first: int) -> tuple[Batch, list[int]]:
        """Return the calls of whole rows, and the line of each."""
        watched = self._unread if self._reader.unread.is_looking else {}
        cells, lines, broken = self.layout.parse(
            block, first, set(self._positions.values()), set(watched.values())
        )
        columns = {name: cells[at] for name, at in self._positions.items()}
        numeric = {
            name: _without_placeholders(column)
            for name, column in columns.items()
            if name not in _TEXT and not name.startswith(CONTEXT_PREFIX)
        }
        batch = self._reader.validate(
            columns | self._decimals.read(numeric),
            {header: _without_placeholders(cells[at]) for header, at in watched.items()},
        )
        batch, kept = by_line(
            replace(batch, warnings=batch.warnings + ignored(self._unread)), lines
        )
        return with_malformed(batch, broken), kept


class LogTable:
    """Reads the rows of a log that is CSV, given its first lines."""

    def __init__(self, head: bytes, kind: str, reader: FieldReader) -> None:
        self._log = LogReader(kind, reader)
        format = self._log.format
        self.header = find_declared_header(head.split(b"\n", TITLE_LINES)[:-1], format.columns)
        _, separator, headers = self.header
        self.layout = _Layout(separator, len(headers))
        self._decimals = Decimals(reader.options.decimal, separator)
        known = {bare(header): at for at, header in reversed(list(enumerate(headers)))}
        wanted = source_fields(format, reader.mapper.fields)
        self._positions = {name: known[bare(name)] for name in wanted if bare(name) in known}

    def read(self, block: bytes, first: int) -> tuple[Batch, list[int]]:
        """Return the calls of whole rows, and the line of each."""
        cells, lines, broken = self.layout.parse(block, first, set(self._positions.values()), set())
        columns = {name: cells[at] for name, at in self._positions.items()}
        fields = Fields(len(lines), columns.get)
        batch, kept = self._log.read_fields(fields, lines, self._decimals.read)
        return with_malformed(batch, broken), kept


class _Layout:
    """Cuts text into cells, and keeps each row's line."""

    def __init__(self, separator: str, width: int) -> None:
        self._separator, self._width = separator, width
        start = re.escape(separator).encode()
        self._opens_a_quote = re.compile(rb'(?:^|%b)"(?:[^"]|"")*+$' % start).search

    def whole_rows(self, blocks: Iterator[bytes]) -> Iterator[bytes]:
        """Move a quoted cell that a block's end cuts in two into the next block."""
        carried = b""
        for block in blocks:
            block, carried = carried + block, b""
            if block.count(b'"') % 2:
                lines = block.rsplit(b"\n", _LINES_IN_A_CELL)
                odd = [i for i, line in enumerate(lines) if i and line.count(b'"') % 2]
                if odd and self._opens_a_quote(lines[odd[-1]]):
                    carried = b"\n".join(lines[odd[-1] :])
            if len(block) > len(carried):
                yield block[: len(block) - len(carried)]
        if carried:
            yield carried

    def parse(
        self, block: bytes, first: int, needed: set[int], extra: set[int]
    ) -> tuple[dict[int, pa.Array], np.ndarray, dict[int, str]]:
        """Return the columns asked for, the line of each row, and why other lines are no rows.

        A row in which all the needed columns are empty is left out.
        """
        wanted = sorted(needed | extra)
        block, broken = _only_text(block)
        lines = np.arange(1, block.count(b"\n") + 1)
        table, uneven = self._cut(block, wanted)
        last_line = block[block.rfind(b"\n", 0, -1) + 1 :]
        if len(table) + len(uneven) != len(lines) or last_line.count(b'"') % 2:
            block, lines, unclosed = self._follow_quotes(block)
            broken |= unclosed
            table, uneven = self._cut(block, wanted)
            if len(table) + len(uneven) != len(lines):
                raise InputError("its quotes do not pair up, so its rows cannot be told apart")
        for row in uneven:
            if row.text.strip(f" \t{self._separator}"):
                message = f"the row has {row.actual_columns} cells, and the header {self._width}"
                broken[int(lines[row.number - 1])] = message
        lines = np.delete(lines, [row.number - 1 for row in uneven])
        cells = {at: pc.utf8_trim_whitespace(table[str(at)].combine_chunks()) for at in wanted}
        filled = sum(pc.binary_length(cells[at]).to_numpy() for at in needed) > 0
        if not np.all(filled):
            cells, lines = {name: c.filter(filled) for name, c in cells.items()}, lines[filled]
        return cells, lines + first - 1, {at + first - 1: why for at, why in broken.items()}

    def _cut(self, block: bytes, wanted: list[int]) -> tuple[pa.Table, list[pa.csv.InvalidRow]]:
        uneven: list[pa.csv.InvalidRow] = []

        def skip(row: pa.csv.InvalidRow) -> str:
            uneven.append(row)
            return "skip"

        names = [str(position) for position in range(self._width)]
        table = pa.csv.read_csv(
            pa.BufferReader(block),
            pa.csv.ReadOptions(use_threads=False, block_size=len(block) + 1, column_names=names),
            pa.csv.ParseOptions(
                delimiter=self._separator, ignore_empty_lines=False, invalid_row_handler=skip
            ),
            pa.csv.ConvertOptions(
                include_columns=[names[position] for position in wanted],
                column_types=dict.fromkeys(names, pa.string()),
            ),
        )
        return table, uneven

    def _follow_quotes(self, block: bytes) -> tuple[bytes, np.ndarray, dict[int, str]]:
        """Find each row's first line, and blank a line whose quote would swallow other rows."""
        lines, separator = block.split(b"\n")[:-1], self._separator.encode()
        odd = [i for i, line in enumerate(lines) if line.count(b'"') % 2]
        starts, broken = np.ones(len(lines), bool), {}
        for first, last in zip(odd, [*odd[1:], None], strict=False):
            if not starts[first] or not self._opens_a_quote(lines[first]):
                continue
            if last is None or all(
                lines[i].count(separator) >= self._width - 1 for i in (first, first + 1, last)
            ):
                lines[first], broken[first + 1] = b"", "a quote is not closed"
            else:
                starts[first + 1 : last + 1] = False
        return b"\n".join([*lines, b""]), np.flatnonzero(starts) + 1, broken


def _only_text(block: bytes) -> tuple[bytes, dict[int, str]]:
    """Blank the lines that are not text."""
    if block.isascii() or text(block) is not None:
        return block, {}
    lines = block.split(b"\n")
    why = "the line is not UTF-8: pass the file's --encoding, such as cp1252"
    broken = {number: why for number, line in enumerate(lines, 1) if text(line) is None}
    return b"\n".join(b"" if n in broken else line for n, line in enumerate(lines, 1)), broken


def _without_placeholders(column: pa.Array) -> pa.Array:
    missing = pc.is_in(column, _MISSING)
    return pc.if_else(missing, None, column) if missing.true_count else column
