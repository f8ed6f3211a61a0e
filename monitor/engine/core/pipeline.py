"""Three stages on a thread each, for stages that share no records."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, Self

Stage = Callable[..., None]

# Runs that may wait between stages, so that one slow run holds up no other stage.
AHEAD, BEHIND = 2, 8


class Pipeline:
    """Takes each run through the stages in turn. The caller's thread runs the middle one."""

    def __init__(self, first: Stage, middle: Stage, last: Stage) -> None:
        self._first, self._middle, self._last = first, middle, last
        self._threads = ThreadPoolExecutor(1, "first"), ThreadPoolExecutor(1, "last")
        self._begun: deque[tuple[Future[None], tuple]] = deque()
        self._ending: deque[Future[None]] = deque()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, *_: object) -> None:
        try:
            if kind is None:
                self.drain()
        finally:
            for thread in self._threads:
                thread.shutdown()
            self._begun.clear()
            self._ending.clear()

    def feed(self, *run: Any) -> None:
        self._begun.append((self._threads[0].submit(self._first, *run), run))
        self._advance(AHEAD, BEHIND)

    def drain(self) -> None:
        """Finish every run that was fed."""
        self._advance(0, 0)

    def _advance(self, ahead: int, behind: int) -> None:
        while len(self._begun) > ahead:
            begun, run = self._begun.popleft()
            begun.result()
            self._middle(*run)
            self._ending.append(self._threads[1].submit(self._last, *run))
        while len(self._ending) > behind:
            self._ending.popleft().result()
