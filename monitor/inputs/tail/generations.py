"""The files of a rotated log."""

import hashlib
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from weakref import finalize

from monitor.inputs.files.source import BLOCK, MAX_LINE, inflated
from monitor.inputs.tail.position import Position

HEAD = 4096


class Generation:
    """One open file, plain or gzip, which is closed when it is dropped."""

    def __init__(self, path: Path) -> None:
        self.path, self._raw = path, path.open("rb")
        finalize(self, self._raw.close)
        self._content = inflated(self._raw)
        self.is_plain = self._content is self._raw

    def stat(self) -> os.stat_result:
        return os.fstat(self._raw.fileno())

    def head(self, most: int = HEAD) -> tuple[int, bytes]:
        """Return the size and the digest of the first bytes, by which the content is known."""
        if self.is_plain:  # past the buffer, which may be from before a truncation
            first = os.pread(self._raw.fileno(), most, 0)
        else:
            self._content.seek(0)
            first = self._content.read(most)
        return len(first), hashlib.sha256(first).digest()

    def holds(self, position: Position) -> bool:
        """Tell whether this is the content that the position was taken in."""
        if self.is_plain and self.stat().st_size < position.offset:
            return False
        return position.head[0] > 0 and self.head(position.head[0]) == position.head

    def read(self, offset: int, is_finished: bool) -> bytes:
        """Read whole lines. One that has no end yet is left, unless none will come."""
        self._content.seek(offset)
        text = self._content.read(BLOCK) + self._content.readline(MAX_LINE)
        return text if is_finished or len(text) > MAX_LINE else text[: text.rfind(b"\n") + 1]


def generations(log: Path) -> Iterator[Generation]:
    """Open the log and its rotated files that have content, from the newest to the oldest.

    Names give the order, since compressing a file may change its time: `.2` is older than `.1`,
    and `-20260102` is newer than `-20260101`.
    """
    rotated = re.compile(re.escape(log.name) + r"[-._]([0-9][-._0-9T]*)(\.gz)?")
    by_age: dict[int, Path] = {}
    for path in sorted(log.parent.iterdir()):  # while both exist, the plain file comes first
        if found := rotated.fullmatch(path.name):
            digits = re.sub(r"\D", "", found[1])
            by_age.setdefault(-int(digits) if len(digits) >= 6 else int(digits), path)
    for path in [log, *(by_age[age] for age in sorted(by_age))]:
        with suppress(FileNotFoundError, EOFError):  # a rotation is under way
            if (file := Generation(path)).head()[0]:
                yield file
