"""Post calls to a server, so that each counts once however often it is sent."""

import asyncio
import secrets
from contextlib import AbstractAsyncContextManager, suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from monitor.errors import TooLargeError, TrustmonError, UnavailableError
from monitor.inputs.calls import Rejection, fill_ids
from monitor.inputs.records import ARROW, encode_arrow
from monitor.inputs.remote import Remote
from monitor.retries import Backoff, retry
from replay.replayer.faults import Faults

REQUEST_CALLS = 100_000
"""A tenth of the ids that a server remembers, so that it still knows a retried request."""
PATIENCE = 120.0
FIRST_PATIENCE = 3.0
"""Seconds to wait for a server that cannot be reached at all, whose address is probably wrong."""
LATE = 300.0
ALREADY_LATER = (
    "the server already held later calls, so the earlier ones counted only in totals; "
    "for the results of an offline run, replay into a server with a new --state"
)


class HttpSink(AbstractAsyncContextManager["HttpSink"]):
    """Sends one request at a time, which keeps the order, and gives every call an id."""

    def __init__(self, url: str, faults: Faults) -> None:
        self._server, self._faults = Remote(url), faults
        self._run, self._request_calls = secrets.token_urlsafe(9), REQUEST_CALLS
        self._patience = FIRST_PATIENCE
        self._sent = self.duplicates = self.rejected = 0

    async def __aexit__(self, *_: object) -> None:
        pass

    async def send(self, calls: pa.RecordBatch) -> None:
        if not self._sent:
            await self._greet(calls["time"][0].as_py())
        while calls:
            part = calls.slice(0, self._request_calls)
            try:
                await self._post(encode_arrow(self._with_ids(part)))
            except TooLargeError:
                if len(part) == 1:
                    raise
                self._request_calls = len(part) // 2
            else:
                self._sent, self._patience = self._sent + len(part), PATIENCE
                calls = calls.slice(len(part))

    async def _greet(self, first: float) -> None:
        with suppress(TrustmonError):  # posting reports it, and may not need a token to read
            await asyncio.to_thread(self._server.get, "/healthz")
            self._patience = PATIENCE
            status = await asyncio.to_thread(self._server.get, "/v1/status")
            if (status.get("time") or 0) > first + LATE:
                self._faults.note(warnings=[ALREADY_LATER])

    def _with_ids(self, calls: pa.RecordBatch) -> pa.RecordBatch:
        numbers = pa.array(self._sent + np.arange(len(calls))).cast(pa.string())
        return fill_ids(calls, pc.binary_join_element_wise(self._run, numbers, ""))

    async def _post(self, body: bytes) -> None:
        backoff = Backoff(longest=5, seconds=self._patience, on_retry=lambda _: None)
        try:
            receipt = await retry(
                lambda: asyncio.to_thread(self._server.report, body, ARROW), backoff
            )
        except UnavailableError as error:
            absent, partial = "is `trustmon serve` running?", f"it has {self._sent:,} calls"
            raise UnavailableError(f"{error}; {partial if self._sent else absent}") from None
        self._record(receipt, retried=backoff.failures > 0)

    def _record(self, receipt: dict[str, Any], retried: bool) -> None:
        if not retried:  # else the repeats are our own
            self.duplicates += receipt["duplicates"]
        self.rejected += receipt["rejected"]
        listed = [
            Rejection(r["row"], r["reason"], r["message"], f"call {self._sent + r['row'] + 1} sent")
            for r in receipt["rejections"]
        ]
        self._faults.note(listed)
        if unlisted := receipt["rejected"] - len(listed):
            self._faults.reasons["refused_by_server"] += unlisted
