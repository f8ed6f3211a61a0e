"""Read a file of any format, in the file's own order."""

import time
import zlib
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import reduce
from itertools import chain, islice
from pathlib import Path
from typing import IO

import pyarrow as pa
import pyarrow.parquet as pq

from monitor.errors import InputError, TooLargeError
from monitor.inputs.calls import Batch, Rejection
from monitor.inputs.file_options import FileFormat
from monitor.inputs.files.delimited import read_csv
from monitor.inputs.files.detection import text_format
from monitor.inputs.files.fields import FieldReader
from monitor.inputs.files.headers import ignored, table_columns, unread_headers
from monitor.inputs.files.lines import ObjectReader, line_reader
from monitor.inputs.files.misfits import refuse_misfits
from monitor.inputs.files.needs import OptionsNeededError
from monitor.inputs.files.source import MAX_LINE, inflated, open_file, text_blocks
from monitor.inputs.files.unread import can_tell
from monitor.inputs.otlp.messages import JSON_KEY, from_json
from monitor.inputs.otlp.spans import span_rows
from monitor.inputs.records import listed_calls
from monitor.inputs.rows import Malformed, decode_json

Progress = Callable[[int, int], object]
"""Is told the bytes read so far, and the bytes in all."""

_PARQUET_ROWS = 1 << 16
_PROBED_BLOCKS = 4
_UNREADABLE = (OSError, EOFError, zlib.error, UnicodeError, pa.ArrowException)


def scan_calls(
    path: Path, reader: FieldReader, progress: Progress | None = None
) -> Iterator[Batch]:
    """Give a file's calls as they come. A rejection's row is its place's number, less 1."""
    name = "standard input" if str(path) == "-" else path.name
    try:
        with open_file(path) as file:
            try:
                for unit, batch, done, size in _checked(file, reader):
                    placed = [
                        Rejection(r.row - 1, r.reason, r.message, f"{name} {unit} {r.row}")
                        for r in batch.rejections
                    ]
                    if progress:
                        progress(done, size)
                    yield replace(batch, rejections=placed)
            except OptionsNeededError as error:
                raise InputError(str(_all_needs(error, file, reader))) from None
    except InputError as error:
        raise type(error)(f"{name}: {error}") from None
    except _UNREADABLE as error:
        raise InputError(f"cannot read {path}: {getattr(error, 'strerror', 0) or error}") from None


def _checked(file: IO[bytes], reader: FieldReader) -> Iterator[tuple[str, Batch, int, int]]:
    """Give each batch with what its places count, the bytes read by then, and the bytes in all."""
    size = file.seek(0, 2)
    file.seek(0)
    unit, batches = _read(file, size, reader)
    for index, (batch, done) in enumerate(batches):
        if not index:
            refuse_misfits(batch, reader.headers)
        yield unit, batch, done, size
    for field, key in reader.options.columns.items():
        if reader.headers and field not in reader.headers:
            raise InputError(f"--column {field}: no call has the key {key!r}")
    if reader.unread.need:
        raise OptionsNeededError([reader.unread.need])


def _all_needs(error: OptionsNeededError, file: IO[bytes], reader: FieldReader) -> InputError:
    """Read the file's start again with guesses for the options, to meet every other need too."""
    needs, remark = list(error.needs), error.remark
    while all(need.guess for need in needs):
        options = reduce(lambda so_far, need: need.tried(so_far), needs, reader.options)
        try:
            list(islice(_checked(file, FieldReader(reader.settings, options)), _PROBED_BLOCKS))
        except OptionsNeededError as more:
            if new := [need for need in more.needs if need not in needs]:
                needs, remark = needs + new, remark or more.remark
                continue
        except (InputError, *_UNREADABLE):
            pass  # a guess may be to blame
        break
    return OptionsNeededError(needs, remark)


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
    kind, blocks = kind or text_format(first, reader), chain([first], blocks)
    if kind == FileFormat.JSON:
        return "call", iter([(_read_document(blocks, reader), size)])
    batches = (read_csv if reader.is_table(kind) else _lines)(blocks, kind, reader)
    return "line", ((batch, file.tell()) for batch in batches)


def _lines(blocks: Iterator[bytes], kind: str, reader: FieldReader) -> Iterator[Batch]:
    read, first = line_reader(kind, reader, checks_keys=True), 1
    for block in blocks:
        reader.arrival = time.time()  # a log grows while it is read
        lines = block.split(b"\n")[:-1]
        yield read(lines, first)[0]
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
    objects = ObjectReader(reader, checks_keys=True)
    return _numbered(objects.read_objects(listed_calls(value)), 1)


def _read_parquet(
    content: IO[bytes], size: int, reader: FieldReader
) -> Iterator[tuple[Batch, int]]:
    headers = pq.read_schema(content).names
    fields = {n: headers[i] for n, i in table_columns(headers, reader.options).items()}
    reader.headers, unread = fields, unread_headers(headers, fields.values(), reader.options)
    names = [fields[name] for name in ("service", "user", "group") if name in fields]
    table = pq.ParquetFile(content, read_dictionary=names, pre_buffer=False, buffer_size=1 << 20)
    warnings, done = ignored(unread), 0
    watched = [f.name for f in table.schema_arrow if f.name in unread and can_tell(f)]
    wanted = [*{*fields.values(), *watched}]
    for rows in table.iter_batches(_PARQUET_ROWS, columns=wanted, use_threads=False):
        columns = {name: rows[header] for name, header in fields.items()}
        batch = reader.validate(columns, {header: rows[header] for header in watched})
        batch = _numbered(replace(batch, warnings=batch.warnings + warnings), done + 1)
        done += len(rows)
        yield batch, size * done // table.metadata.num_rows


def _numbered(batch: Batch, first: int) -> Batch:
    return replace(batch, rejections=[replace(r, row=first + r.row) for r in batch.rejections])
