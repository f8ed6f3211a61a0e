"""The way from a request's body to durable calls, shared by every route that takes them."""

import asyncio
import logging
from collections import Counter
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress
from dataclasses import replace

from aiohttp import web

from monitor.errors import OverloadedError
from monitor.inputs import records
from monitor.inputs.calls import Batch, Receipt, stamp_arrival
from monitor.runtime.backend import Backend
from monitor.runtime.gathering import REQUEST_PASSES, Gatherer
from monitor.serve import joining
from monitor.serve.access import REPORTER
from monitor.serve.bodies import Bodies
from monitor.serve.joining import Report
from monitor.serve.reporters import FORBIDDEN_USER, confine
from monitor.serve.turns import Turns
from monitor.settings import Settings
from monitor.settings.inputs import InputsSettings

log = logging.getLogger(__name__)

LIGHT_ROWS = 20_000
SECONDS_A_ROW = 5e-6
MOST_JOINED = 1024
"""Requests. It bounds their memory, and the time for which validating holds the event loop."""

Decoder = Callable[[bytes, str, InputsSettings, float], Batch]
"""Reads a body of some content type, given the settings and its time of arrival."""


class Intake:
    """Submits the calls of bodies: small ones together, and others decoded off the event loop."""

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
        self._joiner = Gatherer(self._submit_together, REQUEST_PASSES)
        self._logged: set[str] = set()

    async def take(self, request: web.Request, decode: Decoder) -> tuple[Receipt, tuple[str, ...]]:
        """Return what became of a request's calls, once that is durable, and any warnings."""
        async with self.bodies.read(request) as body:
            arrival, content_type = self._clock(), request.content_type
            reporter = request.get(REPORTER)
            may_join = decode is records.decode_body and len(self._joiner) < MOST_JOINED
            rows = may_join and joining.plain_rows(body, content_type)
            if rows and (receipt := await self._joiner.ask(Report(rows, arrival, reporter))):
                return receipt, ()

            def read_calls() -> Batch:
                batch = decode(body, content_type, self.inputs, arrival)
                batch = replace(batch, calls=stamp_arrival(batch.calls, arrival))
                return confine(batch, reporter) if reporter else batch

            async with self._lane(body, content_type) as threads:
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

    async def _submit_together(self, reports: list[Report]) -> list[Receipt | None]:
        """A report that gets no receipt has to go alone."""
        try:
            batch, is_joined = joining.join(reports, self.inputs)
        except Exception:  # the report that is to blame will meet it again
            return [None] * len(reports)
        if any(is_joined):
            with suppress(OverloadedError):  # there may be room for some
                return joining.split(await self._backend.submit(batch), reports, is_joined)
        return [None] * len(reports)

    @asynccontextmanager
    async def _lane(self, body: bytes, content_type: str) -> AsyncIterator[ThreadPoolExecutor]:
        """Lend the threads for a body. A light one never waits behind a heavy one."""
        if (rows := records.estimate_rows(body, content_type)) <= LIGHT_ROWS:
            yield self._light
        else:
            async with self._turns.take(rows * SECONDS_A_ROW):
                yield self._heavy
