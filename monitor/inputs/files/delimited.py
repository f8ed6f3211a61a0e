"""CSV as people save it. Arrow parses it, once the header row and the separator are known."""

import csv
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from monitor.errors import InputError
from monitor.inputs.calls import CONTEXT_PREFIX, Batch, Rejection
from monitor.inputs.columns import text
from monitor.inputs.files.decimals import Decimals
from monitor.inputs.files.fields import FieldReader
from monitor.inputs.files.headers import ignored, match_headers, table_columns

_SEPARATORS = ",;\t|"
_TITLE_LINES = 100
_LINES_IN_A_CELL = 1000
_TEXT = ("service", "user", "group", "id", "context")
_MISSING = pa.array(["", "-", "NA", "N/A", "n/a", "#N/A", "null", "NULL", "None", "\\N"])


def read_csv(blocks: Iterator[bytes], reader: FieldReader) -> Iterator[Batch]:
    """Validate each block of lines. A rejection's row is its line, from 1."""
    *titles, rest = next(blocks).split(b"\n", _TITLE_LINES)
    line, separator, headers = _find_header(titles, reader)
    positions = table_columns(headers, reader.options.columns)
    warnings = ignored(headers, [headers[position] for position in positions.values()])
    layout, decimals = _Layout(separator, len(headers)), Decimals(reader.options.decimal, separator)
    for block in layout.whole_rows(chain([b"\n".join([*titles[line:], rest])], blocks)):
        cells, lines, broken = layout.parse(block, sorted(set(positions.values())))
        columns = {name: cells[str(position)] for name, position in positions.items()}
        numeric = {
            name: _without_placeholders(column)
            for name, column in columns.items()
            if name not in _TEXT and not name.startswith(CONTEXT_PREFIX)
        }
        batch = reader.validate(columns | decimals.read(numeric))
        rejections = [replace(r, row=line + int(lines[r.row])) for r in batch.rejections]
        rejections += [Rejection(line + at, "malformed", why) for at, why in broken.items()]
        yield Batch(batch.calls, sorted(rejections, key=lambda r: r.row), batch.warnings + warnings)
        line += block.count(b"\n")


def _find_header(lines: list[bytes], reader: FieldReader) -> tuple[int, str, list[str]]:
    """Take the line and the separator that name the most fields, and then give the most cells."""

    def merit(candidate: tuple[int, str, list[str]]) -> tuple[int, int]:
        cells = candidate[2]
        return len(match_headers(cells[:1000], reader.options.columns)), len(cells)

    texts = [line[:65536].decode(errors="replace") for line in lines]
    candidates = [
        (number, separator, next(csv.reader([title], delimiter=separator, skipinitialspace=True)))
        for number, title in enumerate(texts, 1)
        for separator in _SEPARATORS
    ]
    return max(candidates, key=merit)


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
        self, block: bytes, wanted: list[int]
    ) -> tuple[dict[str, pa.Array], np.ndarray, dict[int, str]]:
        """Return the wanted columns, the line of each row, and why other lines are no rows."""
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
        cells = {
            name: pc.utf8_trim_whitespace(table[name].combine_chunks())
            for name in table.column_names
        }
        filled = sum(pc.binary_length(column).to_numpy() for column in cells.values()) > 0
        if not np.all(filled):
            cells, lines = {name: c.filter(filled) for name, c in cells.items()}, lines[filled]
        return cells, lines, broken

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
