"""The loop that carries calls to their destination, at the right pace and with the right times."""

import asyncio
import math
import time
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager
from typing import Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from monitor.errors import InputError
from replay.replayer.faults import Faults
from replay.replayer.source import Source

TICK = 0.1
"""Seconds between the batches of a paced replay."""


class Sink(Protocol):
    async def send(self, calls: pa.RecordBatch) -> None: ...


class Player:
    """Plays a source at `speed` times its own pace, or else as fast as it can.

    A `live` destination has a wall clock. There, paced or undated calls all move by `shift`
    seconds: they keep their spacing, and lie as late as they can with none sent before its time.
    """

    def __init__(self, source: Source, speed: float | None = None, live: bool = False) -> None:
        self._source, self._speed = source, speed or math.inf
        self._zero = min(source.start + source.lead_in, source.end)
        self.sent, self.shift = 0, 0
        self.done = 0.0
        """The part of the source's span that has been sent."""
        if live and (speed or not source.dated):
            length = source.end - self._zero
            gained = max(0.0, length - length / self._speed)
            self.shift = math.floor(time.time() - self._zero - gained)

    async def play(
        self,
        destination: AbstractAsyncContextManager[Sink],
        faults: Faults,
        tick: Callable[[], None] = lambda: None,
    ) -> None:
        """Send every call, and call `tick` after each batch."""
        start, length = self._source.start, self._source.end - self._source.start
        async with destination as sink:
            async for calls in self._when_due(faults):
                column = calls.schema.get_field_index("time")
                await sink.send(calls.set_column(column, "time", pc.add(calls["time"], self.shift)))
                self.sent += len(calls)
                self.done = (calls["time"][-1].as_py() - start) / length if length else 1.0
                tick()
                await asyncio.sleep(0)  # lets Ctrl-C through when the sink never waits
            if not self.sent:
                raise InputError(faults.why_empty())

    async def _when_due(self, faults: Faults) -> AsyncIterator[pa.RecordBatch]:
        began = time.monotonic()
        for calls in self._source.calls(faults):
            waits = (calls["time"].to_numpy() - self._zero) / self._speed
            given = 0
            while given < len(calls):
                elapsed = time.monotonic() - began
                if (due := int(np.searchsorted(waits, elapsed, "right"))) > given:
                    yield calls.slice(given, due - given)
                    given = due
                if given < len(calls):
                    await asyncio.sleep(
                        began + max(waits[given], elapsed + TICK) - time.monotonic()
                    )
