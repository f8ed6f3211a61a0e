"""Three stages on two cores, for stages that share no records."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, Self

Stage = Callable[..., None]


class Pipeline:
    """Takes each run through the stages in turn. The caller's thread runs the middle one.

    While it does, a second thread runs the last stage of the run before, and the first of the next.
    """

    def __init__(self, first: Stage, middle: Stage, last: Stage) -> None:
        self._first, self._middle, self._last = first, middle, last
        self._second_core = ThreadPoolExecutor(1, "passes")
        self._begun: tuple[Future[None], tuple] | None = None
        self._ending: Future[None] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, *_: object) -> None:
        with self._second_core:
            if kind is None:
                self.drain()
        self._begun = self._ending = None

    def feed(self, *run: Any) -> None:
        self._advance((self._second_core.submit(self._first, *run), run))

    def drain(self) -> None:
        """Finish every run that was fed."""
        self._advance(None)
        self._await(None)

    def _advance(self, following: tuple[Future[None], tuple] | None) -> None:
        begun, self._begun = self._begun, following
        if begun:
            begun[0].result()
            self._middle(*begun[1])
            self._await(self._second_core.submit(self._last, *begun[1]))

    def _await(self, following: Future[None] | None) -> None:
        ending, self._ending = self._ending, following
        if ending:
            ending.result()
