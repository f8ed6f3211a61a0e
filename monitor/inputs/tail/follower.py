"""The lines of a log as they are written, across rotations and restarts."""

import logging
import os
import time
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from monitor.errors import InputError
from monitor.inputs.files.source import BLOCK, MAX_LINE
from monitor.inputs.tail.generations import HEAD, Generation, generations
from monitor.inputs.tail.position import Position, load, save

POLL = 0.25
GRACE = 2.0
"""Seconds for which a renamed log must stay quiet, since its writers move over one by one."""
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


class Follower:
    """Iterates over a log's new lines. Asking for more confirms those before, and saves that."""

    def __init__(self, log: Path, saved: Path, once: bool = False, from_end: bool = False) -> None:
        self._log, self._saved, self._once, self._from_end = log, saved, once, from_end
        self._file: Generation | None = None

    def __iter__(self) -> Iterator[Lines]:
        try:
            self._start()
            while True:
                yield from self._drain(False)
                if self._file and self._file.is_plain and not self._file.holds(self._position):
                    self._file = self._find()  # truncated in place, maybe after a copy was made
                elif successor := self._successor():
                    yield from self._drain(True)
                    self._begin(successor)
                elif self._once:
                    return
                else:
                    time.sleep(POLL)
        except (OSError, EOFError, zlib.error) as error:
            reason = getattr(error, "strerror", None) or error
            raise InputError(f"cannot read {self._log}: {reason}") from None

    def head(self) -> bytes:
        """Give the first lines of the file that is being read, where any header row is."""
        return self._file.read(0, False) if self._file else b""

    def _start(self) -> None:
        if position := load(self._saved):
            self._position: Position = position
            self._file = self._find()
            return
        self._log.open("rb").close()  # a wrong name is an error, and no empty log
        newest = next(generations(self._log), None)
        self._begin(newest)
        # While the log is empty, the end of the file before it marks where the new lines begin.
        if newest and (self._from_end or newest.path != self._log):
            for _ in self._drain(newest.path != self._log):
                pass

    def _begin(self, file: Generation | None) -> None:
        self._file = file
        self._position = Position(file.stat().st_ino, file.head()) if file else Position()
        save(self._position, self._saved)  # so that the ids are the same after a crash

    def _drain(self, is_finished: bool) -> Iterator[Lines]:
        file, position = self._file, self._position
        while file and (text := file.read(position.offset, is_finished or not file.is_plain)):
            head = file.head() if position.head[0] < HEAD else position.head
            if file.is_plain and not file.holds(position):
                return
            yield Lines(text, position.line + 1, position.prefix)
            position.head = head
            position.offset += len(text)
            position.line += text.count(b"\n") or 1
            save(position, self._saved)

    def _find(self) -> Generation | None:
        """Open the file that the position is in, wherever rotation has put it."""
        position = self._position
        if files := [file for file in generations(self._log) if file.holds(position)]:
            return min(files, key=lambda file: file.stat().st_ino != position.inode)
        if position.head[0]:
            _LOG.warning("%s was replaced and the old file is gone, with any rest of it", self._log)
        return None

    def _successor(self) -> Generation | None:
        """Open the next file, once the log's writers have moved on to it."""
        own = self._file and self._file.stat()
        if own:
            with suppress(FileNotFoundError):
                if os.path.samestat(own, self._log.stat()):
                    return None
            if not self._once and 0 <= time.time() - own.st_mtime < GRACE:
                return None
        newer: list[Generation] = []
        for file in generations(self._log):
            if own and file.path != self._log and file.holds(self._position):
                break
            newer.append(file)
        else:
            if self._position.head[0]:  # with our own file gone, the others may be older than it
                newer = [file for file in newer if file.path == self._log]
        return newer[-1] if newer else None
