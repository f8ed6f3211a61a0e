"""The way from a request's body to durable calls, shared by every route that takes them."""

import asyncio
import logging
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from aiohttp import web

from monitor.inputs.calls import Batch, Receipt, stamp_arrival
from monitor.runtime.backend import Backend
from monitor.serve.access import REPORTER
from monitor.serve.bodies import Bodies
from monitor.serve.reporters import FORBIDDEN_USER, confine
from monitor.settings import Settings
from monitor.settings.inputs import InputsSettings

log = logging.getLogger(__name__)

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
        self._settings = settings
        self._clock = clock
        self._skipped = skipped
        self._threads = ThreadPoolExecutor(2, "decode")
        self._logged: set[str] = set()

    async def take(self, request: web.Request, decode: Decoder) -> tuple[Receipt, tuple[str, ...]]:
        """Return what became of a request's calls, once that is durable, and any warnings."""
        async with self.bodies.read(request) as body:
            arrival = self._clock()

            def read_calls() -> Batch:
                batch = decode(body, request.content_type, self._settings.inputs, arrival)
                batch = replace(batch, calls=stamp_arrival(batch.calls, arrival))
                return confine(batch, request[REPORTER]) if REPORTER in request else batch

            batch = await asyncio.get_running_loop().run_in_executor(self._threads, read_calls)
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
