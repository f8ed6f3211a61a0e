"""Answer queries without holding up the calls that arrive.

A query needs the engines to stand still, and Python that writes an answer slows every other
thread. So both take short turns with the commits, and what cannot be cut short rests afterwards.
"""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Hashable, Iterable
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext
from typing import Any

from monitor.runtime.backend import Backend, T
from monitor.runtime.gathering import Gatherer
from monitor.serve.turns import Turns
from monitor.views.shards import Shards

TURN_SECONDS = 0.0005
"""A turn lasts this long, or as long as it waited, so that large commits cannot starve readers."""
LONG_SECONDS = 0.002
"""Work that overruns its turn by more is long, as it delays a commit by more than one takes."""
LONG_SHARE = 1 / 4
"""Of the time, while calls arrive. So most requests meet no long work, however many read."""
CREDIT_SECONDS = 0.4
"""So much of a calm counts as rest, which spares a person's clicks any wait."""
ARRIVING_SECONDS = 5.0
"""Calls are arriving if one came this recently."""

Work = Callable[[Shards, float], T]
"""It should return by a deadline of `time.monotonic`, if it can."""


class Reads:
    """The way from the routes to `Backend.read`."""

    def __init__(self, backend: Backend, stream_timeout: float) -> None:
        self._backend, self._stream_timeout = backend, stream_timeout
        self._turns = Gatherer[Work[Any], tuple[Any, float]](self._take_turn)
        self._long = Turns(1)
        self._rested_at = 0.0
        self._usual: dict[Hashable, float] = {}
        self._shared: dict[Hashable, Gatherer[Callable[[], Awaitable[Any]], Any]] = {}

    def doubt(self) -> str | None:
        """Why the scores may not describe the present."""
        return self._backend.health().doubt(self._stream_timeout)

    async def share(self, address: Hashable, answer: Callable[[], Awaitable[T]]) -> T:
        """Give all who wait for one address the same answer, which is begun after they asked."""
        if (gatherer := self._shared.get(address)) is None:
            gatherer = self._shared[address] = Gatherer(_answer_once)
        try:
            return await gatherer.ask(answer)
        finally:
            if not len(gatherer) and self._shared.get(address) is gatherer:
                del self._shared[address]

    async def query(self, kind: Hashable, query: Callable[[Shards], T]) -> T:
        """Run a query. Those of a kind take about as long, and there are only so many kinds."""
        usual = self._usual.get(kind, 2 * LONG_SECONDS)
        async with self._place(usual):
            result, overrun = await self._turns.ask(lambda shards, _: query(shards))
        self._usual[kind] = max(overrun, usual / 2)
        return result

    async def turn(self, work: Work[T]) -> T:
        """Run work that keeps to its deadline, ahead of the other reads."""
        (outcome,) = await self._take_turn([work], brief=True)
        if isinstance(outcome, Exception):
            raise outcome
        return outcome[0]

    async def write(self, pieces: Iterable[bytes]) -> list[bytes]:
        """Make an answer's pieces, which must each be quick and must not look at the shards."""
        left, written, overrun = iter(pieces), [], 0.0

        def write_some(_: Shards, deadline: float) -> bool:
            some = []
            for piece in left:
                some.append(piece)
                if time.monotonic() > deadline:
                    written.append(b"".join(some))
                    return False
            written.append(b"".join(some))
            return True

        while True:
            async with self._place(overrun):
                is_done, overrun = await self._turns.ask(write_some)
            if is_done:
                return written

    def _place(self, seconds: float) -> AbstractAsyncContextManager[None]:
        return self._after_rest(seconds) if seconds > LONG_SECONDS else nullcontext()

    @asynccontextmanager
    async def _after_rest(self, seconds: float) -> AsyncIterator[None]:
        async with self._long.take(seconds / LONG_SHARE):
            if (rest := self._rested_at - time.monotonic()) > 0 and self._are_calls_arriving():
                await asyncio.sleep(rest)
            yield

    def _are_calls_arriving(self) -> bool:
        health = self._backend.health()
        return bool(health.lag) or time.time() < health.last_call + ARRIVING_SECONDS

    async def _take_turn(
        self, works: list[Work[Any]], brief: bool = False
    ) -> list[tuple[Any, float] | Exception]:
        """Run the first works, and give each one's result with the seconds by which it overran."""
        asked = time.monotonic()

        def run(shards: Shards) -> list[tuple[Any, float] | Exception]:
            results: list[tuple[Any, float] | Exception] = []
            began = time.monotonic()
            deadline = began + max(TURN_SECONDS, began - asked)
            for work in works:
                try:
                    results.append((work(shards, deadline), time.monotonic() - deadline))
                except Exception as error:
                    results.append(error)
                if time.monotonic() > deadline:
                    break
            if (overrun := time.monotonic() - deadline) > LONG_SECONDS:
                rested = min(max(self._rested_at, deadline - CREDIT_SECONDS), deadline)
                self._rested_at = max(self._rested_at, rested + overrun / LONG_SHARE)
            return results

        return await self._backend.read(run, brief)


async def _answer_once(answers: list[Callable[[], Awaitable[T]]]) -> list[T]:
    return [await answers[-1]()] * len(answers)
