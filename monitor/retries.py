"""Wait out what is unavailable: the one place that decides when to try again."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from math import inf
from typing import TypeVar

from monitor.errors import UnavailableError

T = TypeVar("T")
PAUSE = 1.0

log = logging.getLogger(__name__)


class BusyError(UnavailableError):
    """The other side has asked to be left alone for some seconds."""

    def __init__(self, message: str, seconds: float) -> None:
        super().__init__(message)
        self.seconds = seconds


@dataclass
class Backoff:
    """The pauses of one action. They double from `pause` to `longest`, until a limit is reached."""

    pause: float = PAUSE
    longest: float = PAUSE
    seconds: float = inf
    attempts: float = inf
    on_retry: Callable[[UnavailableError], object] | None = None
    """Hears of each failure that is followed by a pause. Unset, each new cause is logged."""

    def __post_init__(self) -> None:
        self.failures, self._began, self._cause = 0, time.monotonic(), ""

    def after(self, error: UnavailableError) -> float:
        """Return the pause before the next attempt, or raise the error if there is to be none."""
        self.failures += 1
        if self.failures >= self.attempts or time.monotonic() - self._began >= self.seconds:
            raise error
        if self.on_retry:
            self.on_retry(error)
        elif str(error) != self._cause:
            log.warning("%s; waiting", error)
        self._cause = str(error)
        pause, self.pause = self.pause, min(2 * self.pause, self.longest)
        return min(max(pause, error.seconds if isinstance(error, BusyError) else 0), self.longest)


async def retry(action: Callable[[], Awaitable[T]], backoff: Backoff | None = None) -> T:
    """Repeat an action until it is no longer unavailable."""
    backoff = backoff or Backoff()
    while True:
        try:
            return await action()
        except UnavailableError as error:
            pause = backoff.after(error)
        await asyncio.sleep(pause)


def retry_blocking(action: Callable[[], T], backoff: Backoff) -> T:
    """`retry`, for a program with no event loop."""
    while True:
        try:
            return action()
        except UnavailableError as error:
            pause = backoff.after(error)
        time.sleep(pause)
