"""Share fixed costs among the requests that wait at the same time."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import Generic, TypeVar

Q = TypeVar("Q")
A = TypeVar("A")

REQUEST_PASSES = 4
"""From its socket to its handler, a request takes so many passes of the event loop. Waiting for
those under way doubles the size of a round under load, and otherwise takes microseconds."""


class Gatherer(Generic[Q, A]):
    """Does one round of work at a time, for all that has come since the last began.

    No timer waits for company, and no answer is older than its question. `work` answers the first
    question and as many more as it likes, in order; the rest open its next round. An exception
    among its answers is raised to that question alone.
    """

    def __init__(
        self, work: Callable[[list[Q]], Awaitable[Sequence[A | Exception]]], passes: int = 0
    ) -> None:
        """The event loop makes so many `passes` before each round."""
        self._work, self._passes = work, passes
        self._questions: list[Q] = []
        self._answers: list[asyncio.Future[A]] = []
        self._working: asyncio.Task[None] | None = None

    def __len__(self) -> int:
        """How many questions have no answer yet."""
        return len(self._questions)

    def ask(self, question: Q) -> asyncio.Future[A]:
        loop = asyncio.get_running_loop()
        self._questions.append(question)
        self._answers.append(loop.create_future())
        if self._working is None:
            self._working = loop.create_task(self._work_until_done())
        return self._answers[-1]

    async def _work_until_done(self) -> None:
        try:
            while self._questions:
                for _ in range(self._passes):
                    await asyncio.sleep(0)
                await self._round(self._questions.copy())
        finally:
            self._working = None

    async def _round(self, questions: list[Q]) -> None:
        try:
            answers = await self._work(questions)
        except Exception as error:
            answers = [error] * len(questions)
        for future, answer in zip(self._answers, answers, strict=False):
            if future.cancelled():
                continue
            if isinstance(answer, Exception):
                future.set_exception(answer)
            else:
                future.set_result(answer)
        del self._questions[: len(answers)], self._answers[: len(answers)]
