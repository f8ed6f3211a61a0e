"""Read a log's lines as they come, which may be from its middle."""

from collections.abc import Callable
from dataclasses import replace

from monitor.errors import InputError
from monitor.inputs.calls import Batch
from monitor.inputs.file_options import WHOLE_FORMATS, FileFormat
from monitor.inputs.files.delimited import LogTable
from monitor.inputs.files.detection import text_format
from monitor.inputs.files.fields import FieldReader
from monitor.inputs.files.lines import ReadLines, line_reader

_UNRECOGNIZED = 100
_UNCLEAR = "the format is not clear yet; --format states it"


class Parser:
    """Tells the format from the first lines that show it, as a proxy starts with other output.

    `head` gives the first lines of the file that is being read.
    """

    def __init__(self, reader: FieldReader, head: Callable[[], bytes]) -> None:
        self._reader, self._head, self._kind = reader, head, reader.options.format
        self._lines: ReadLines | None = None
        self._table: LogTable | None = None
        self._unrecognized = 0

    def read(self, text: bytes, first: int) -> tuple[Batch, list[int]]:
        """Return the calls and the line of each. A rejection's row is its line too."""
        reader, text = self._reader, _whole(text)
        if not (kind := self._kind or self._recognize(text, first)):
            batch, numbers = line_reader(FileFormat.JSONL, reader)(text.split(b"\n")[:-1], first)
            return replace(batch, warnings=(_UNCLEAR,)), numbers
        self._kind = kind
        if reader.is_table(kind):
            return self._rows(kind, text, first)
        checks_keys = first == 1 and not reader.options.format
        self._lines = self._lines or line_reader(kind, reader, checks_keys)
        batch, numbers = self._lines(text.split(b"\n")[:-1], first)
        if reader.unread.need:  # a file would be refused, but a log has no end to wait for
            batch = replace(batch, warnings=(*batch.warnings, reader.unread.need.message))
        return batch, numbers

    def _recognize(self, text: bytes, first: int) -> str | None:
        kind = text_format(text, self._reader)
        if kind == FileFormat.CSV and first > 1 and (head := self._head()):
            kind = text_format(_whole(head), self._reader)
        if kind not in WHOLE_FORMATS:
            return kind if kind != FileFormat.JSONL or self._names_a_service(text) else None
        self._unrecognized += text.count(b"\n")
        if self._unrecognized > _UNRECOGNIZED:
            raise InputError(
                f"the format is not one of jsonl, otlp, {', '.join(self._reader.formats)}: pass "
                "--format, or send another kind of file with `trustmon replay FILE --to URL`"
            )
        return None

    def _names_a_service(self, text: bytes) -> bool:
        key = self._reader.options.columns.get("service", "service")
        return f'"{key.lower()}'.encode() in text.lower()

    def _rows(self, kind: str, text: bytes, first: int) -> tuple[Batch, list[int]]:
        """Each file of a rotated log has its own header."""
        if first == 1 or not self._table:
            head = text if first == 1 else _whole(self._head() or text)
            self._table = LogTable(head, kind, self._reader)
        above = max(self._table.header.line - first + 1, 0)
        return self._table.read(text.split(b"\n", above)[-1] or b"\n", first + above)


def _whole(text: bytes) -> bytes:
    return text.removeprefix(b"\xef\xbb\xbf").removesuffix(b"\n") + b"\n"
