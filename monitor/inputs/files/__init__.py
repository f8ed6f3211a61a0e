"""Files of calls, access logs and exported traces."""

from pathlib import Path

from monitor.errors import InputError
from monitor.inputs.file_options import FileOptions
from monitor.inputs.files.fields import FieldReader
from monitor.inputs.files.formats import Progress, scan_calls
from monitor.inputs.files.recording import Recording
from monitor.settings.inputs import InputsSettings

__all__ = ["FieldReader", "FileOptions", "Recording", "read_calls", "scan_calls"]

_SPREADSHEET_DAYS = (40_000, 55_000)
"""The years 2009 to 2050, as spreadsheets count them."""


def read_calls(
    path: Path | str,
    settings: InputsSettings,
    options: FileOptions | None = None,
    progress: Progress | None = None,
) -> Recording:
    """Read and validate a whole file, or `-` for standard input, in bounded memory.

    Whatever makes the file unreadable is raised here, before any of its calls is used.
    """
    reader = FieldReader(settings, options or FileOptions())
    recording = Recording(lambda: reader.arrival)
    try:
        recording.record(scan_calls(Path(path), reader, progress))
        first, last = _SPREADSHEET_DAYS
        in_days = first < recording.start and recording.end < min(last, recording.start + 400)
        if in_days and "time_s" not in reader.options.columns:
            raise InputError(
                f"{Path(path).name}: times such as {recording.start:g} look like a spreadsheet's "
                "days: save them as dates, or pass --column time_s=time if they are seconds"
            )
    except BaseException:
        recording.close()
        raise
    return recording
