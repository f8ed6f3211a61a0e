"""Three stages on two cores, for stages that share no records."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, Self

Stage = Callable[..., None]

# So many runs may wait between two stages, which keeps the cores busy while one has a slow turn.
DEPTH = 8
MOST_UNDER_WAY = 2 * DEPTH + 1
"""With the run that is being made ready."""


class Pipeline:
    """Takes each run through the stages in turn. The caller's thread runs the middle one.

    A second thread runs the first stage ahead of it, and the last behind.
    """

    def __init__(self, first: Stage, middle: Stage, last: Stage) -> None:
        self._first, self._middle, self._last = first, middle, last
        self._second_core = ThreadPoolExecutor(1, "passes")
        self._begun: deque[tuple[Future[None], tuple]] = deque()
        self._ending: deque[Future[None]] = deque()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, *_: object) -> None:
        with self._second_core:
            try:
                if kind is None:
                    self.drain()
            finally:
                self._begun.clear()
                self._ending.clear()

    def feed(self, *run: Any) -> None:
        self._begun.append((self._second_core.submit(self._first, *run), run))
        self._advance(DEPTH)

    def drain(self) -> None:
        """Finish every run that was fed."""
        self._advance(0)

    def _advance(self, waiting: int) -> None:
        while len(self._begun) > waiting:
            begun, run = self._begun.popleft()
            begun.result()
            self._middle(*run)
            self._ending.append(self._second_core.submit(self._last, *run))
        while len(self._ending) > waiting:
            self._ending.popleft().result()
