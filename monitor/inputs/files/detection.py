"""Tell a text file's format from its first lines, which may include a proxy's own messages."""

import re
from collections.abc import Mapping
from typing import Any

from monitor.errors import InputError
from monitor.inputs.file_options import FileFormat
from monitor.inputs.files.fields import FieldReader
from monitor.inputs.files.header_row import SEPARATORS, TITLE_LINES
from monitor.inputs.files.needs import Need, OptionsNeededError
from monitor.inputs.logs.catalog import LOG_FORMAT
from monitor.inputs.logs.objects import has_keys
from monitor.inputs.names import bare
from monitor.inputs.otlp.messages import JSON_KEY
from monitor.inputs.rows import decode_json
from monitor.settings.log_formats import LogFormat

_LINES = 1000
_CELLS = re.compile(f"[{SEPARATORS}]")
_COMBINED_LOG = re.compile(r'\S+ \S+ \S+ \[\d\d/\w{3}/\d{4}:[^\]]+\] "')
_TRAEFIK_TEXT = re.compile(r'.*" "[^"]*" \d+ms|.*" - \d+ms')


def text_format(block: bytes, reader: FieldReader) -> str:
    """Give a `FileFormat`, or the name of a log format."""
    _refuse_what_is_no_text(block)
    if re.match(rb"\s*(\[\s*[{\]]|\{\s*\n)", block):
        return FileFormat.JSON
    lines = [line.strip() for line in block.split(b"\n", _LINES)[:_LINES]]
    texts = [line[:65536].decode(errors="replace") for line in lines]
    for number, (line, text) in enumerate(zip(lines, texts, strict=True)):
        if line.startswith(b"{") and isinstance(keys := decode_json(line), dict):
            kind = _of_object(keys, reader)
        else:
            kind = _of_text(text, reader.formats, number < TITLE_LINES)
        if kind:
            return kind
    for text in filter(_COMBINED_LOG.match, texts):
        if _TRAEFIK_TEXT.fullmatch(text):
            raise InputError("Traefik's text log is not read: set its accessLog.format to json")
        raise InputError(
            "a log in the combined format names no upstream server and no response time: "
            f"add this to nginx's http block, reload, and read the new log\n\n{LOG_FORMAT}"
        )
    is_json = re.search(rb'^\s{0,9}\{\s*"', block[:65536], re.M)
    return FileFormat.JSONL if is_json else FileFormat.CSV


def _refuse_what_is_no_text(block: bytes) -> None:
    if block.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise InputError("this is a spreadsheet or a zip archive: save or unpack it as CSV")
    if b"\0" in block[:8]:
        message = "this is not UTF-8 text: if it is UTF-16, pass --encoding utf-16"
        raise OptionsNeededError([Need(message, {"encoding": "utf-16"})])
    if block.startswith(b"<?xml") and b"<testResults" in block[:1000]:
        raise InputError("JMeter's XML is not read: set jmeter.save.saveservice.output_format=csv")


def _of_object(keys: dict[str, Any], reader: FieldReader) -> str | None:
    for name, format in reader.formats.items():
        is_candidate = name in reader.settings.formats or "service" not in keys
        if is_candidate and format.keys and has_keys(keys, format.keys):
            return name
    if "service" in keys:
        return FileFormat.JSONL
    if JSON_KEY in keys:
        return FileFormat.OTLP
    is_document = any(isinstance(keys.get(key), list) for key in ("calls", "invocations"))
    return FileFormat.JSON if is_document else None


def _of_text(line: str, formats: Mapping[str, LogFormat], may_be_header: bool) -> str | None:
    cells = set(map(bare, _CELLS.split(line, 1000))) if may_be_header else set()
    for name, format in formats.items():
        if format.pattern and format.pattern.fullmatch(line):
            return name
        if format.columns and cells.issuperset(map(bare, format.columns)):
            return name
    return None
