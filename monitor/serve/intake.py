"""The way from a request's body to durable calls, shared by every route that takes them."""

import asyncio
import logging
from collections import Counter
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from dataclasses import replace

from aiohttp import web

from monitor.inputs.calls import Batch, Receipt, stamp_arrival
from monitor.inputs.records import estimate_rows
from monitor.runtime.backend import Backend
from monitor.serve.access import REPORTER
from monitor.serve.bodies import Bodies
from monitor.serve.reporters import FORBIDDEN_USER, confine
from monitor.serve.turns import Turns
from monitor.settings import Settings
from monitor.settings.inputs import InputsSettings

log = logging.getLogger(__name__)

LIGHT_ROWS = 20_000
SECONDS_A_ROW = 5e-6

Decoder = Callable[[bytes, str, InputsSettings, float], Batch]
"""Reads a body of some content type, given the settings and its time of arrival."""


class Intake:
    """Decodes bodies off the event loop, and submits their calls."""

    def __init__(
        self,
        backend: Backend,
        settings: Settings,
        clock: Callable[[], float],
        skipped: Counter[str],
    ) -> None:
        """`skipped` is where it counts the rows that are no calls."""
        self.bodies = Bodies(settings.serve.max_body_bytes)
        self._backend = backend
        self.inputs = settings.inputs
        self._clock = clock
        self._skipped = skipped
        self._light = ThreadPoolExecutor(2, "decode")
        # Two heavy batches are in memory at most: one is decoded while the other is committed.
        self._heavy, self._turns = ThreadPoolExecutor(1, "decode-heavy"), Turns(2)
        self._logged: set[str] = set()

    async def take(self, request: web.Request, decode: Decoder) -> tuple[Receipt, tuple[str, ...]]:
        """Return what became of a request's calls, once that is durable, and any warnings."""
        async with self.bodies.read(request) as body:
            arrival = self._clock()

            def read_calls() -> Batch:
                batch = decode(body, request.content_type, self.inputs, arrival)
                batch = replace(batch, calls=stamp_arrival(batch.calls, arrival))
                return confine(batch, request[REPORTER]) if REPORTER in request else batch

            async with self._lane(body, request.content_type) as threads:
                batch = await asyncio.get_running_loop().run_in_executor(threads, read_calls)
                receipt = await self._backend.submit(batch)
        self._skipped.update(batch.skipped)
        for warning in set(batch.warnings) - self._logged:
            self._logged.add(warning)
            log.warning("From %s: %s", request.remote, warning)
        if not batch.calls.num_rows:
            for rejection in batch.rejections:
                if rejection.reason == FORBIDDEN_USER:
                    raise web.HTTPForbidden(text=rejection.message)
        return receipt, batch.warnings

    @asynccontextmanager
    async def _lane(self, body: bytes, content_type: str) -> AsyncIterator[ThreadPoolExecutor]:
        """Lend the threads for a body. A light one never waits behind a heavy one."""
        if (rows := estimate_rows(body, content_type)) <= LIGHT_ROWS:
            yield self._light
        else:
            async with self._turns.take(rows * SECONDS_A_ROW):
                yield self._heavy
