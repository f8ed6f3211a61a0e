"""The step that all file formats share: from columns named as fields to valid calls."""

import time
from typing import Any

from monitor.errors import SettingsError
from monitor.inputs.calls import MAX_NAME_BYTES, Batch
from monitor.inputs.columns import Column, text
from monitor.inputs.file_options import FileOptions
from monitor.inputs.files.dates import Dates
from monitor.inputs.files.headers import check_choices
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
        self.settings, self.options, self.arrival = settings, options, time.time()
        self.mapper = Mapper(settings.rules)
        self._dates = Dates(options.time_format)

    def validate(self, columns: dict[str, Column]) -> Batch:
        """Validate a table's columns."""
        times = {n: self._dates.read(columns[n]) for n in ("time", "timestamp") if n in columns}
        return validate(columns | times, self.settings, self.arrival, self.options.user)

    def validate_rows(self, rows: list[Any]) -> Batch:
        """Validate what a parser of telemetry gave."""
        return validate_rows(rows, self.settings, self.arrival, self.options.user)
