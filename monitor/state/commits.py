"""The stored form of a commit."""

import struct
import zlib
from typing import Any

import msgspec

from monitor.errors import StateError

FORMAT = 1
_MAGIC = b"trustmon"
_PREFIX = struct.Struct("<8sII")  # magic, format, CRC-32 of the rest


class Header(msgspec.Struct, frozen=True):
    """What a commit records beside the engine's rows."""

    position: dict[str, Any] = {}
    """How far the input has been read. Its meaning is the writer's own."""
    time: float = 0.0
    """When the commit was made, by the writer's wall clock."""
    last_call: float = 0.0
    """When the latest commit with new calls was made, by the same clock."""
    commits: int = 0
    """How many commits there have been."""
    commit_seconds: float = 0.0
    """How long they took together."""


class Commit(msgspec.Struct, frozen=True):
    """A snapshot of the engine, or its changes since the commit before."""

    header: Header
    is_snapshot: bool
    rows: bytes

    def encode(self) -> bytes:
        body = msgspec.msgpack.encode(self)
        return _PREFIX.pack(_MAGIC, FORMAT, zlib.crc32(body)) + body

    @classmethod
    def decode(cls, data: bytes) -> "Commit":
        """Read a commit, refusing one that is foreign, damaged or of a newer format."""
        if len(data) < _PREFIX.size or not data.startswith(_MAGIC):
            raise StateError("the stored state is not trustmon's")
        _, version, checksum = _PREFIX.unpack_from(data)
        if version > FORMAT:
            raise StateError(
                f"the stored state has format {version}, and this trustmon reads up to {FORMAT}: "
                "upgrade trustmon"
            )
        body = memoryview(data)[_PREFIX.size :]
        if zlib.crc32(body) != checksum:
            raise StateError("the stored state is damaged: restore it with `trustmon state import`")
        return msgspec.msgpack.decode(body, type=cls)
