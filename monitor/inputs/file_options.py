"""What a person can say about a file that the file cannot say itself."""

import codecs
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from monitor.errors import SettingsError


class FileFormat(StrEnum):
    """The formats of calls and traces. Those of logs are declared, and go by their names."""

    CSV = "csv"
    JSON = "json"
    JSONL = "jsonl"
    PARQUET = "parquet"
    OTLP = "otlp"


WHOLE_FORMATS = (FileFormat.CSV, FileFormat.JSON, FileFormat.PARQUET)
"""Those that cannot be followed line by line."""


@dataclass(frozen=True, slots=True)
class FileOptions:
    """How to read a file. What is unset is told from its content."""

    format: str | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    """For each field, the file's header or its position from 1: `{"duration_ms": "Elapsed"}`."""
    user: str | None = None
    """The user of the calls that name none."""
    time_format: str | None = None
    """As for `strptime`."""
    decimal: str | None = None
    """The decimal mark in a CSV file."""
    encoding: str = "utf-8"
    ignored: tuple[str, ...] = ()
    """Headers that are no fields, whatever they seem."""

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise SettingsError("--decimal is a point or a comma")
        try:
            "".encode(codecs.lookup(self.encoding).name)
        except LookupError:
            raise SettingsError(f"--encoding: there is no encoding {self.encoding!r}") from None
