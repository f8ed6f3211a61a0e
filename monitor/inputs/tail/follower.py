"""The lines of a log as they are written, across rotations and restarts."""

import hashlib
import logging
import os
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from monitor.errors import InputError
from monitor.inputs.files.source import BLOCK, MAX_LINE, inflated
from monitor.inputs.tail.position import Position, load, save

POLL = 0.25
GRACE = 2.0
"""Seconds for which a renamed log must stay quiet, since its writers move over one by one."""
_HEAD = 4096
_LOG = logging.getLogger(__name__)


class Lines(NamedTuple):
    """Whole lines, the number of the first, and the prefix of their calls' ids."""

    text: bytes
    first: int
    prefix: str


def follow_pipe(descriptor: int) -> Iterator[Lines]:
    """Give a pipe's lines as soon as they are whole."""
    position, rest = Position(), bytearray()
    while chunk := os.read(descriptor, BLOCK):
        rest += chunk
        if b"\n" in chunk or len(rest) > MAX_LINE:
            end = rest.rfind(b"\n") + 1 or len(rest)
            yield Lines(bytes(rest[:end]), position.line + 1, position.prefix)
            position.line += rest.count(b"\n") or 1
            del rest[:end]
    if rest:
        yield Lines(bytes(rest), position.line + 1, position.prefix)


class _File:
    """One generation of the log."""

    def __init__(self, path: Path) -> None:
        self._raw = path.open("rb")
        self._content = inflated(self._raw)
        self.is_plain = self._content is self._raw

    def stat(self) -> os.stat_result:
        return os.fstat(self._raw.fileno())

    def head(self, offset: int) -> bytes:
        size = min(offset, _HEAD)
        if self.is_plain:  # past the buffer, which may be from before a truncation
            return hashlib.sha256(os.pread(self._raw.fileno(), size, 0)).digest()
        self._content.seek(0)
        return hashlib.sha256(self._content.read(size)).digest()

    def holds(self, position: Position) -> bool:
        """Tell whether this is the content that the position was taken in."""
        if self.is_plain and self.stat().st_size < position.offset:
            return False
        return not position.offset or self.head(position.offset) == position.head

    def read(self, offset: int, is_finished: bool) -> bytes:
        """Read whole lines. One that has no end yet is left, unless none will come."""
        self._content.seek(offset)
        text = self._content.read(BLOCK) + self._content.readline(MAX_LINE)
        return text if is_finished or len(text) > MAX_LINE else text[: text.rfind(b"\n") + 1]

    def close(self) -> None:
        self._raw.close()


class Follower:
    """Iterates over a log's new lines. Asking for more confirms those before, and saves that."""

    def __init__(self, log: Path, saved: Path, once: bool = False, from_end: bool = False) -> None:
        self._log, self._saved, self._once, self._from_end = log, saved, once, from_end

    def __iter__(self) -> Iterator[Lines]:
        try:
            position = load(self._saved)
            file = self._find(position) if position else None
            if file and position:
                self._file, self._position = file, position
            else:
                self._begin(_File(self._log))
                if self._from_end and not position:
                    for _ in self._drain(False):
                        pass
            try:
                yield from self._follow()
            finally:
                self._file.close()
        except (OSError, EOFError) as error:
            reason = getattr(error, "strerror", None) or error
            raise InputError(f"cannot read {self._log}: {reason}") from None

    def _follow(self) -> Iterator[Lines]:
        while True:
            if self._file.is_plain and not self._file.holds(self._position):  # truncated in place
                self._file.close()
                if copy := self._find(self._position):
                    self._file = copy
                else:
                    self._begin(_File(self._log))
            yield from self._drain(not self._file.is_plain)
            if successor := self._successor():
                yield from self._drain(True)
                self._file.close()
                self._begin(successor)
            elif self._once:
                return
            else:
                time.sleep(POLL)

    def _drain(self, is_finished: bool) -> Iterator[Lines]:
        file, position = self._file, self._position
        while text := file.read(position.offset, is_finished):
            if file.is_plain and not file.holds(position):
                return
            end = position.offset + len(text)
            head = file.head(end) if position.offset < _HEAD else position.head
            yield Lines(text, position.line + 1, position.prefix)
            position.head, position.offset = head, end
            position.line += text.count(b"\n") or 1
            save(position, self._saved)

    def _begin(self, file: _File) -> None:
        self._file, self._position = file, Position(file.stat().st_ino)
        save(self._position, self._saved)  # so that the ids are the same after a crash

    def _find(self, position: Position) -> _File | None:
        """Open the file that a position is in, wherever rotation has put it."""
        generations = self._generations()
        for path, _ in sorted(generations, key=lambda found: found[1].st_ino != position.inode):
            with suppress(FileNotFoundError, EOFError):
                if (file := _File(path)).holds(position):
                    return file
                file.close()
        _LOG.warning("%s was replaced and the old file is gone: any rest of it is lost", self._log)
        return None

    def _successor(self) -> _File | None:
        """Open the next generation, once the log's writers have moved on."""
        own = self._file.stat()
        with suppress(FileNotFoundError):
            if os.path.samestat(own, self._log.stat()):
                return None
        if not self._once and 0 <= time.time() - own.st_mtime < GRACE:
            return None
        for path, stat in reversed(self._generations()):
            is_later = path == self._log or stat.st_mtime_ns > own.st_mtime_ns
            if is_later and stat.st_size and not os.path.samestat(own, stat):
                with suppress(FileNotFoundError):
                    file = _File(path)
                    is_copy = self._position.offset and file.holds(self._position)
                    if path == self._log or not is_copy:
                        return file
                    file.close()
        return None

    def _generations(self) -> list[tuple[Path, os.stat_result]]:
        """List the log and its rotated files, such as `.1` or `-20260101.gz`, the newest first."""
        rotated = re.compile(re.escape(self._log.name) + r"([-._]\d[-._\dT]*(\.gz)?)?")
        found = []
        for path in self._log.parent.iterdir():
            if rotated.fullmatch(path.name):
                with suppress(FileNotFoundError):
                    found.append((path, path.stat()))
        return sorted(found, key=lambda f: (f[0] == self._log, f[1].st_mtime_ns), reverse=True)
