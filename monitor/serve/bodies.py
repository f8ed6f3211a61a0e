"""Read requests' bodies within limits of size, time and memory."""

import asyncio
import gzip
import io
import time
import zlib
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from aiohttp import hdrs, web

from monitor.errors import InputError, OverloadedError, TooLargeError

BODY_SECONDS = 120
"""How long a sender has to deliver its body."""

GRACE_SECONDS = 2.0
"""After this long, an unfinished upload gives way to a body that needs its memory."""

BODIES_IN_MEMORY = 2
"""All requests under way may together hold this many bodies of the largest size."""

SMALL_SHARE, RESERVED_SHARE = 1 / 64, 1 / 4
"""Bodies under the first share of the largest size have the second as memory of their own."""

HANDLER_ARGUMENTS = {"auto_decompress": False}
"""aiohttp's own decompression works on the event loop, and takes truncated gzip for whole."""


def require_type(request: web.Request, accepted: Sequence[str]) -> None:
    """Refuse other types. List none that a web page can send without the server's consent."""
    if request.content_type not in accepted:
        raise web.HTTPUnsupportedMediaType(
            text=f"set the Content-Type header to {' or '.join(accepted)}"
        )


@dataclass(eq=False)
class _Body:
    request: web.Request
    size: int = 0
    """The memory that it is counted for."""
    began: float = field(default_factory=time.monotonic)


class Bodies:
    """Counts each body against the server's memory for as long as it is in use."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._small = int(SMALL_SHARE * limit)
        self._total = 0
        self._arriving: dict[_Body, asyncio.Timeout] = {}
        self._inflating = asyncio.Lock()

    @asynccontextmanager
    async def read(self, request: web.Request) -> AsyncIterator[bytes]:
        """Lend out a request's body, decompressed."""
        encoding = request.headers.get(hdrs.CONTENT_ENCODING, "identity").lower()
        if encoding not in {"gzip", "identity"}:
            raise web.HTTPUnsupportedMediaType(text="compress the body with gzip, or not at all")
        self._check_size(request.content_length or 0)
        body = _Body(request)
        try:
            data = await self._receive(body)
            yield await self._inflate(body, data) if encoding == "gzip" else data
        finally:
            self._total -= body.size

    async def _receive(self, body: _Body) -> bytes:
        data, content = io.BytesIO(), body.request.content
        try:
            if content.is_eof():  # a small body comes with its headers, and needs no timer
                self._hold(body, len(whole := content.read_nowait()))
                return whole
            async with asyncio.timeout(BODY_SECONDS) as deadline:
                self._arriving[body] = deadline
                async for chunk in content.iter_any():
                    self._hold(body, data.tell() + len(chunk))
                    data.write(chunk)
            return data.getvalue()
        except TimeoutError:
            raise web.HTTPRequestTimeout(text="the body was too slow to arrive") from None
        except (web.RequestPayloadError, ConnectionError):
            raise InputError("the body is cut short") from None
        finally:
            self._arriving.pop(body, None)
            data.close()  # an error's traceback may outlive the request

    async def _inflate(self, body: _Body, compressed: bytes) -> bytes:
        """A small body takes a moment. Large ones take turns, each counted before the next."""
        if len(compressed) <= self._small:
            data = await asyncio.to_thread(_gunzip, compressed, self._small + 1)
            if len(data) <= self._small:
                self._hold(body, len(data))
                return data
            del data
        async with self._inflating:
            data = await asyncio.to_thread(_gunzip, compressed, self._limit + 1)
            self._hold(body, len(data))
            return data

    def _hold(self, body: _Body, size: int) -> None:
        self._check_size(size)
        share = BODIES_IN_MEMORY + (RESERVED_SHARE if size <= self._small else 0)
        if (lacking := self._total + size - body.size - int(share * self._limit)) > 0:
            self._make_room(lacking, body)
        self._total, body.size = self._total + size - body.size, size

    def _make_room(self, lacking: int, newcomer: _Body) -> None:
        """Take the memory of the largest uploads that began before, and are slow to finish."""
        began = min(newcomer.began, time.monotonic() - GRACE_SECONDS)
        slow = sorted((b for b in self._arriving if b.began < began), key=lambda b: b.size)
        if sum(body.size for body in slow) < lacking:
            raise OverloadedError("too much input is waiting: send this again shortly")
        while lacking > 0:
            body = slow.pop()
            lacking, self._total, body.size = lacking - body.size, self._total - body.size, 0
            if not (deadline := self._arriving.pop(body)).expired():
                deadline.reschedule(0)

    def _check_size(self, size: int) -> None:
        if size > self._limit:
            raise TooLargeError(
                f"the body is over {self._limit:,} bytes, uncompressed: send fewer calls at a time"
            )


def _gunzip(compressed: bytes, most: int) -> bytes:
    try:
        return gzip.GzipFile(fileobj=io.BytesIO(compressed)).read(most)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"the body is not whole gzip: {error}") from None
