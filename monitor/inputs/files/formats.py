"""Read a file of any format, in the file's own order."""

import time
import zlib
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import IO

import pyarrow as pa
import pyarrow.parquet as pq

from monitor.errors import InputError, TooLargeError
from monitor.inputs.calls import Batch, Rejection
from monitor.inputs.file_options import FileFormat
from monitor.inputs.files.delimited import read_csv
from monitor.inputs.files.fields import FieldReader
from monitor.inputs.files.headers import ignored, table_columns
from monitor.inputs.files.lines import LineReader
from monitor.inputs.files.source import MAX_LINE, inflated, open_file, text_blocks, text_format
from monitor.inputs.otlp.messages import JSON_KEY, from_json
from monitor.inputs.otlp.spans import span_rows
from monitor.inputs.records import listed_calls
from monitor.inputs.rows import Malformed, decode_json
from monitor.inputs.units import IN_MILLISECONDS

Progress = Callable[[int, int], object]
"""Is told the bytes read so far, and the bytes in all."""

_PARQUET_ROWS = 1 << 16


def scan_calls(
    path: Path, reader: FieldReader, progress: Progress | None = None
) -> Iterator[Batch]:
    """Give a file's calls as they come. A rejection's row is its place's number, less 1."""
    name = "standard input" if str(path) == "-" else path.name
    try:
        with open_file(path) as file:
            size = file.seek(0, 2)
            file.seek(0)
            unit, batches = _read(file, size, reader)
            for index, (batch, done) in enumerate(batches):
                if IN_MILLISECONDS in batch.warnings and not index:
                    raise InputError(
                        "response_time is in seconds, but these look like milliseconds: pass "
                        "--column response_time_ms=response_time, or "
                        "--column response_time_s=response_time if they are seconds"
                    )
                placed = [
                    Rejection(r.row - 1, r.reason, r.message, f"{name} {unit} {r.row}")
                    for r in batch.rejections
                ]
                if progress:
                    progress(done, size)
                yield replace(batch, rejections=placed)
    except InputError as error:
        raise type(error)(f"{name}: {error}") from None
    except (OSError, EOFError, zlib.error, UnicodeError, pa.ArrowException) as error:
        raise InputError(f"cannot read {path}: {getattr(error, 'strerror', 0) or error}") from None


def _read(
    file: IO[bytes], size: int, reader: FieldReader
) -> tuple[str, Iterator[tuple[Batch, int]]]:
    """Return what the format's places count, and its batches with the bytes read by then."""
    content, kind = inflated(file), reader.options.format
    is_parquet = content.read(4) == b"PAR1"
    content.seek(0)
    if kind == FileFormat.PARQUET or (is_parquet and not kind):
        return "row", _read_parquet(content, size, reader)
    blocks = text_blocks(content, reader.options.encoding)
    first = next(blocks, b"")
    if not first.strip():
        raise InputError("it is empty")
    kind, blocks = kind or text_format(first), chain([first], blocks)
    if kind == FileFormat.JSON:
        return "call", iter([(_read_document(blocks, reader), size)])
    batches = read_csv(blocks, reader) if kind == FileFormat.CSV else _lines(blocks, kind, reader)
    return "line", ((batch, file.tell()) for batch in batches)


def _lines(blocks: Iterator[bytes], kind: FileFormat, reader: FieldReader) -> Iterator[Batch]:
    line_reader, first = LineReader(kind, reader, checks_keys=True), 1
    for block in blocks:
        reader.arrival = time.time()  # a log grows while it is read
        lines = block.split(b"\n")[:-1]
        yield line_reader.read(lines, first)[0]
        first += len(lines)


def _read_document(blocks: Iterator[bytes], reader: FieldReader) -> Batch:
    text = bytearray()
    for block in blocks:
        text += block
        if len(text) > MAX_LINE:
            raise TooLargeError(f"one JSON document is over {MAX_LINE >> 20} MiB: use JSON lines")
    value = decode_json(bytes(text))
    if isinstance(value, Malformed):
        raise InputError(value.message)
    if isinstance(value, dict) and JSON_KEY in value:
        return _numbered(reader.validate_rows(span_rows(from_json(value), reader.mapper)), 1)
    objects = LineReader(FileFormat.JSON, reader, checks_keys=True)
    return _numbered(objects.read_objects(listed_calls(value)), 1)


def _read_parquet(
    content: IO[bytes], size: int, reader: FieldReader
) -> Iterator[tuple[Batch, int]]:
    headers = pq.read_schema(content).names
    fields = {n: headers[i] for n, i in table_columns(headers, reader.options.columns).items()}
    names = [fields[name] for name in ("service", "user", "group") if name in fields]
    table = pq.ParquetFile(content, read_dictionary=names, pre_buffer=False, buffer_size=1 << 20)
    warnings, done = ignored(headers, fields.values()), 0
    for rows in table.iter_batches(_PARQUET_ROWS, columns=[*{*fields.values()}], use_threads=False):
        batch = reader.validate({name: rows[header] for name, header in fields.items()})
        batch = _numbered(replace(batch, warnings=batch.warnings + warnings), done + 1)
        done += len(rows)
        yield batch, size * done // table.metadata.num_rows


def _numbered(batch: Batch, first: int) -> Batch:
    return replace(batch, rejections=[replace(r, row=first + r.row) for r in batch.rejections])
