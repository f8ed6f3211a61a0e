"""What a person can say about a file that the file cannot say itself."""

import codecs
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from monitor.errors import SettingsError


class FileFormat(StrEnum):
    CSV = "csv"
    JSON = "json"
    JSONL = "jsonl"
    PARQUET = "parquet"
    ENVOY = "envoy"
    NGINX = "nginx"
    OTLP = "otlp"


LINE_FORMATS = (FileFormat.ENVOY, FileFormat.NGINX, FileFormat.JSONL, FileFormat.OTLP)
"""Those in which each line stands alone."""


@dataclass(frozen=True, slots=True)
class FileOptions:
    """How to read a file. What is unset is told from its content."""

    format: FileFormat | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    """The file's own header for each field: `{"duration_ms": "Elapsed"}`."""
    user: str | None = None
    """The user of the calls that name none."""
    time_format: str | None = None
    """As for `strptime`."""
    decimal: str | None = None
    """The decimal mark in a CSV file."""
    encoding: str = "utf-8"

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise SettingsError("--decimal is a point or a comma")
        try:
            "".encode(codecs.lookup(self.encoding).name)
        except LookupError:
            raise SettingsError(f"--encoding: there is no encoding {self.encoding!r}") from None
