"""Let heavy requests go a few at a time, with the lighter ones first."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager


class Turns:
    """A semaphore whose next place goes to whoever would have finished first, had none to wait.

    So light work passes heavy work, but only for as long as the heavy work would take.
    """

    def __init__(self, places: int) -> None:
        self._free = places
        self._waiting: dict[asyncio.Event, float] = {}

    @asynccontextmanager
    async def take(self, seconds: float) -> AsyncIterator[None]:
        """Hold a place for work that is expected to take this long."""
        turn = asyncio.Event()
        self._waiting[turn] = time.monotonic() + seconds
        try:
            self._call_next()
            await turn.wait()
            yield
        finally:
            self._waiting.pop(turn, None)
            self._free += turn.is_set()
            self._call_next()

    def _call_next(self) -> None:
        if self._free and self._waiting:
            turn = min(self._waiting, key=self._waiting.__getitem__)
            del self._waiting[turn]
            self._free -= 1
            turn.set()
