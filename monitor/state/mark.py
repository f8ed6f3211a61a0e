"""A note beside a database of how far it was written, by which a later loss shows."""

import os
from contextlib import suppress
from pathlib import Path

_DIGITS = 20


class Mark:
    """Written after each commit and never synced: it may lag the database, but cannot lead it."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def read(self) -> int:
        try:
            return int(self.path.read_bytes())
        except (FileNotFoundError, ValueError):  # a power cut may leave it blank
            return 0

    def write(self, number: int) -> None:
        """Overwrite it in place, so that a kill never finds it empty."""
        with suppress(OSError):  # the commit stands
            file = os.open(self.path, os.O_WRONLY | os.O_CREAT, 0o600)
            try:
                os.write(file, b"%0*d" % (_DIGITS, number))
            finally:
                os.close(file)
