"""A note beside a database of how far it was written, by which a later loss shows."""

import os
from contextlib import suppress
from pathlib import Path

_DIGITS = 20


class Mark:
    """Written after each commit and never synced: it may lag the database, but cannot lead it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._file: int | None = None

    def read(self) -> int:
        try:
            return int(self.path.read_bytes())
        except (FileNotFoundError, ValueError):  # a power cut may leave it blank
            return 0

    def write(self, number: int) -> None:
        """Overwrite it in place, so that a kill never finds it empty."""
        with suppress(OSError):  # the commit stands
            if self._file is None:
                self._file = os.open(self.path, os.O_WRONLY | os.O_CREAT, 0o600)
            os.lseek(self._file, 0, os.SEEK_SET)
            os.write(self._file, b"%0*d" % (_DIGITS, number))

    def close(self) -> None:
        if self._file is not None:
            os.close(self._file)
            self._file = None
