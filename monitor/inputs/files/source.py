"""The bytes of a file, a gzip file or standard input, and the format that they are in."""

import gzip
import io
import re
import shutil
import tempfile
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from monitor.errors import InputError, TooLargeError
from monitor.inputs.file_options import FileFormat
from monitor.inputs.logs.envoy import DEFAULT_FORMAT
from monitor.inputs.logs.nginx import LOG_FORMAT
from monitor.inputs.otlp.messages import JSON_KEY
from monitor.inputs.rows import decode_json

BLOCK = 1 << 21
MAX_LINE = 1 << 26
GZIP = b"\x1f\x8b"
_COMBINED_LOG = re.compile(rb'\S+ \S+ \S+ \[\d\d/\w{3}/\d{4}:[^\]]+\] "')


@contextmanager
def open_file(path: Path) -> Iterator[IO[bytes]]:
    """Open a file that can be read twice. A pipe, or `-` for standard input, is copied to disk."""
    with open(0, "rb", closefd=False) if str(path) == "-" else path.open("rb") as file:
        if file.seekable() and not file.tell():
            yield file
            return
        with tempfile.TemporaryFile() as copy:
            shutil.copyfileobj(file, copy)
            copy.seek(0)
            yield copy


def inflated(file: IO[bytes]) -> Any:
    """Return the file's content, which for gzip is what it holds."""
    is_gzip = file.read(2) == GZIP
    file.seek(0)
    return gzip.GzipFile(fileobj=file, mode="rb") if is_gzip else file


def text_blocks(content: IO[bytes], encoding: str) -> Iterator[bytes]:
    """Give the text as blocks of whole lines, in composed UTF-8 and with line feeds."""
    text = io.TextIOWrapper(content, encoding, "surrogateescape")
    while block := text.read(BLOCK):
        rest = text.readline(MAX_LINE)
        if len(rest) == MAX_LINE:
            raise TooLargeError(f"a line is over {MAX_LINE >> 20} MiB long")
        block = (block + rest).removeprefix("\ufeff").removesuffix("\n") + "\n"
        yield unicodedata.normalize("NFC", block).encode("utf-8", "surrogateescape")
    text.detach()


def text_format(block: bytes) -> FileFormat:
    """Tell a format from its first lines, which may include a proxy's own messages."""
    if block.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise InputError("this is a spreadsheet or a zip archive: save or unpack it as CSV")
    if b"\0" in block[:8]:
        raise InputError("this is not UTF-8 text: if it is UTF-16, pass --encoding utf-16")
    if re.match(rb"\s*(\[\s*[{\]]|\{\s*\n)", block):
        return FileFormat.JSON
    for line in block.split(b"\n", 1000)[:1000]:
        if DEFAULT_FORMAT.fullmatch(line.decode(errors="replace")):
            return FileFormat.ENVOY
        if _COMBINED_LOG.match(line):
            raise InputError(
                "a log in the combined format names no upstream server and no response time: "
                f"add this to nginx's http block, reload, and read the new log\n\n{LOG_FORMAT}"
            )
        if line.lstrip().startswith(b"{") and isinstance(keys := decode_json(line), dict):
            if "service" in keys:
                break
            for key, kind in _TELLING_KEYS.items():
                if key in keys and (kind != FileFormat.JSON or isinstance(keys[key], list)):
                    return kind
    return (
        FileFormat.JSONL if re.search(rb'^\s{0,9}\{\s*"', block[:65536], re.M) else FileFormat.CSV
    )


_TELLING_KEYS = {
    "upstream_addr": FileFormat.NGINX,
    "upstream_host": FileFormat.ENVOY,
    JSON_KEY: FileFormat.OTLP,
    "calls": FileFormat.JSON,
    "invocations": FileFormat.JSON,
}
