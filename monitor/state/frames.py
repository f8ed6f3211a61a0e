"""An entry's bytes as frames, so that it is written, checked and read a piece at a time."""

import struct
import zlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from io import BytesIO
from math import inf

import pyarrow as pa

from monitor.errors import StateError
from monitor.state.store import CHUNK_BYTES

FORMAT = 2
_MAGIC = b"trustmon"
_PREFIX = struct.Struct("<8sII")  # magic, format, CRC-32 of the body
_LENGTH = struct.Struct("<Q")  # format 1 has none, since its one frame is the whole entry
_GATHERED_BYTES = 256 << 10  # a smaller chunk would cost a store more in calls than in bytes
_THREADS = 2
_DAMAGED = "the stored state is damaged: restore it with `trustmon state import`"


def framed(bodies: Iterable[bytes]) -> Iterator[bytes]:
    """Give each body its prefix, and cut the whole into chunks."""
    pieces, size = list[bytes](), 0
    for body in bodies:
        pieces += _PREFIX.pack(_MAGIC, FORMAT, zlib.crc32(body)), _LENGTH.pack(len(body)), body
        if (size := size + len(body)) >= _GATHERED_BYTES:
            yield from _chunks(b"".join(pieces))
            pieces, size = [], 0
    yield from _chunks(b"".join(pieces))


def _chunks(data: bytes) -> Iterator[bytes]:
    return (data[start : start + CHUNK_BYTES] for start in range(0, len(data), CHUNK_BYTES))


class Frames:
    """Reads frames from chunks, however those were cut."""

    def __init__(self, chunks: Iterable[bytes]) -> None:
        self.size = 0
        """The bytes read so far."""
        self._chunks, self._rest = iter(chunks), memoryview(b"")

    def read(self) -> bytes:
        """The next frame's body."""
        prefix = self._take(_PREFIX.size)
        if len(prefix) < _PREFIX.size or not prefix.startswith(_MAGIC):
            is_first = self.size == len(prefix)
            raise StateError("the stored state is not trustmon's" if is_first else _DAMAGED)
        _, version, checksum = _PREFIX.unpack(prefix)
        if version > FORMAT:
            raise StateError(
                f"the stored state has format {version}, and this trustmon reads up to {FORMAT}: "
                "upgrade trustmon"
            )
        length = int.from_bytes(self._take(_LENGTH.size), "little") if version > 1 else inf
        body = self._take(length)
        if not body or len(body) < length < inf or zlib.crc32(body) != checksum:
            raise StateError(_DAMAGED)
        return body

    def _take(self, count: float) -> bytes:
        """So many bytes, or all that are left."""
        taken = BytesIO()  # a join would hold them twice
        while (wanted := count - taken.tell()) and (self._rest or self._refill()):
            length = taken.write(self._rest[: int(min(wanted, len(self._rest)))])
            self._rest = self._rest[length:]
        self.size += taken.tell()
        return taken.getvalue()

    def _refill(self) -> bool:
        self._rest = memoryview(next(self._chunks, b""))
        return bool(self._rest)


def compressed(bodies: Iterable[bytes]) -> Iterator[bytes]:
    """Rows are mostly zeros, and shrink to about a quarter. Large ones do so on other cores."""
    pending: deque[Callable[[], bytes]] = deque()
    with ThreadPoolExecutor(_THREADS, "compress") as pool:
        for body in bodies:
            work = partial(_compress, body)
            pending.append(pool.submit(work).result if len(body) > _GATHERED_BYTES else work)
            if len(pending) > 2 * _THREADS:
                yield pending.popleft()()
        yield from (result() for result in pending)


def _compress(data: bytes) -> bytes:
    return _LENGTH.pack(len(data)) + memoryview(pa.Codec("zstd", -1).compress(data))


def decompress(body: bytes) -> memoryview:
    (length,) = _LENGTH.unpack_from(body)
    return memoryview(pa.Codec("zstd").decompress(memoryview(body)[_LENGTH.size :], length))
