"""The bytes of a file, a gzip file or standard input."""

import gzip
import io
import shutil
import tempfile
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from monitor.errors import TooLargeError

BLOCK = 1 << 21
MAX_LINE = 1 << 26
GZIP = b"\x1f\x8b"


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
    try:
        while block := text.read(BLOCK):
            rest = text.readline(MAX_LINE)
            if len(rest) == MAX_LINE:
                raise TooLargeError(f"a line is over {MAX_LINE >> 20} MiB long")
            block = (block + rest).removeprefix("\ufeff")
            block += "" if block.endswith("\n") else "\n"
            yield unicodedata.normalize("NFC", block).encode("utf-8", "surrogateescape")
    finally:
        with suppress(ValueError):  # the file is closed already
            text.detach()  # or it would close a file that may be read again
