"""The way from a request's body to durable calls, shared by every route that takes them."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager

from aiohttp import web

from monitor.errors import InputError, OverloadedError, TooLargeError
from monitor.inputs.calls import Batch, Receipt
from monitor.runtime.backend import Backend
from monitor.serve.access import REPORTER
from monitor.serve.reporters import FORBIDDEN_USER, confine
from monitor.settings import Settings
from monitor.settings.inputs import InputsSettings

log = logging.getLogger(__name__)

Decoder = Callable[[bytes, str, InputsSettings, float], Batch]
"""Reads a body of some content type, given the settings and its time of arrival."""

BODY_SECONDS = 120
"""How long a sender has to deliver its body."""

BODIES_IN_MEMORY = 2
"""All requests under way may together hold this many bodies of the largest size."""


class Intake:
    """Reads, decodes and submits bodies in bounded memory."""

    def __init__(self, backend: Backend, settings: Settings) -> None:
        self._backend = backend
        self._settings = settings
        self._threads = ThreadPoolExecutor(2, "decode")
        self._held_bytes = 0
        self._logged: set[str] = set()

    async def take(self, request: web.Request, decode: Decoder) -> tuple[Receipt, tuple[str, ...]]:
        """Return what became of a request's calls, once that is durable, and any warnings."""
        async with self.body(request) as body:
            arrival = time.time()

            def read_calls() -> Batch:
                batch = decode(body, request.content_type, self._settings.inputs, arrival)
                return confine(batch, request[REPORTER]) if REPORTER in request else batch

            batch = await asyncio.get_running_loop().run_in_executor(self._threads, read_calls)
            receipt = await self._backend.submit(batch)
        for warning in set(batch.warnings) - self._logged:
            self._logged.add(warning)
            log.warning("From %s: %s", request.remote, warning)
        if not batch.calls.num_rows:
            for rejection in batch.rejections:
                if rejection.reason == FORBIDDEN_USER:
                    raise web.HTTPForbidden(text=rejection.message)
        return receipt, batch.warnings

    @asynccontextmanager
    async def body(self, request: web.Request) -> AsyncIterator[bytes]:
        """Read a body, decompressed, and count it against the server's memory while it is used."""
        limit, size, chunks = self._settings.serve.max_body_bytes, 0, []
        too_large = f"the body is over {limit:,} bytes, uncompressed: send fewer calls at a time"
        if (request.content_length or 0) > limit:
            raise TooLargeError(too_large)
        try:
            async for chunk in _chunks(request):
                size += len(chunk)
                self._held_bytes += len(chunk)
                if size > limit:
                    raise TooLargeError(too_large)
                if self._held_bytes > BODIES_IN_MEMORY * limit:
                    raise OverloadedError("too much input is waiting: send this again shortly")
                chunks.append(chunk)
            body = b"".join(chunks)
            chunks.clear()
            yield body
        finally:
            self._held_bytes -= size


async def _chunks(request: web.Request) -> AsyncIterator[bytes]:
    deadline = asyncio.get_running_loop().time() + BODY_SECONDS
    while not request.content.at_eof():
        try:
            async with asyncio.timeout_at(deadline):
                chunk = await request.content.readany()
        except TimeoutError:
            raise web.HTTPRequestTimeout(text=f"the body took over {BODY_SECONDS} s") from None
        except (web.RequestPayloadError, ConnectionError):
            raise InputError("the body is cut short, or not in its Content-Encoding") from None
        yield chunk
