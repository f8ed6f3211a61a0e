"""The step that all file formats share: from columns named as fields to valid calls."""

import time
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from monitor.errors import SettingsError
from monitor.inputs.calls import MAX_NAME_BYTES, Batch
from monitor.inputs.columns import Column, text
from monitor.inputs.file_options import FileFormat, FileOptions
from monitor.inputs.files.dates import Dates
from monitor.inputs.files.headers import check_choices
from monitor.inputs.files.misfits import doubts
from monitor.inputs.files.unread import UnreadColumns
from monitor.inputs.logs.catalog import log_formats
from monitor.inputs.mapping import Mapper
from monitor.inputs.rows import validate_rows
from monitor.inputs.validation import validate
from monitor.settings.inputs import InputsSettings


class FieldReader:
    """Validates the parts of one file under its options."""

    def __init__(self, settings: InputsSettings, options: FileOptions) -> None:
        check_choices(options.columns)
        if options.user and not 0 < len((text(options.user) or "").encode()) <= MAX_NAME_BYTES:
            raise SettingsError(f"--user must be text of at most {MAX_NAME_BYTES} bytes")
        self.formats = log_formats(settings.formats)
        if options.format and options.format not in (known := [*FileFormat, *self.formats]):
            raise SettingsError(f"--format must be one of {', '.join(known)}")
        self.settings, self.options, self.arrival = settings, options, time.time()
        self.mapper = Mapper(settings.rules)
        self.unread = UnreadColumns()
        self.headers: dict[str, str] = {}
        """The file's own name for each field, if it is a file of calls."""
        self._dates = Dates(options.time_format)

    def is_table(self, kind: str) -> bool:
        """Tell whether a format is CSV, of calls or of a log."""
        return kind == FileFormat.CSV or bool(kind in self.formats and self.formats[kind].columns)

    def validate(self, columns: dict[str, Column], unread: Mapping[str, Column]) -> Batch:
        """Validate a table's columns. The others are needed only while `unread` is looking."""
        times = {n: self._dates.read(columns[n]) for n in ("time", "timestamp") if n in columns}
        batch = validate(columns | times, self.settings, self.arrival, self.options.user)
        self.unread.note(batch, unread)
        return replace(batch, warnings=(*batch.warnings, *doubts(columns)))

    def validate_rows(self, rows: list[Any]) -> Batch:
        """Validate what a parser of telemetry gave."""
        return validate_rows(rows, self.settings, self.arrival, self.options.user)
