"""Runs the papers' methods beside the server, in a subprocess that cannot slow it down."""

import asyncio
import logging
import os
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import msgspec
import pyarrow as pa

from monitor.errors import InputError, OverloadedError, UnavailableError
from monitor.inputs.ipc import encode_arrow
from monitor.methods.ranking import MethodScores
from monitor.runtime.backend import Backend
from monitor.runtime.slow_process import LENGTH, Answer, Question, Task, frame, to_table
from monitor.settings.methods import MethodsSettings
from monitor.views.shards import Shards, owner_of

log = logging.getLogger(__name__)

MAX_WAITING_QUESTIONS = 16
TIMEOUT_SECONDS = 600
IDLE_SECONDS = 25.0
"""Starting the process takes seconds, so it outlasts the 20 s between an open page's questions."""


class SlowLane:
    """Keeps `scores` fresh while `run` runs, and explains services on request."""

    def __init__(self, backend: Backend, settings: MethodsSettings) -> None:
        self.scores: MethodScores | None = None
        """The latest scores. There are none before the first run, or after a failed one."""
        self.scored_at = 0.0
        self._backend = backend
        self._settings = settings
        self._process: asyncio.subprocess.Process | None = None
        self._turn = asyncio.Lock()
        self._waiting = 0
        self._used_at = 0.0

    async def run(self) -> None:
        """Score the services whenever calls have arrived, at most once an interval.

        The process takes more memory than the server, so it is ended once there is nothing to do.
        """
        scored, due = 0.0, 0.0
        try:
            while self._settings.enabled:
                latest = self._backend.health().last_call
                if latest != scored and time.monotonic() >= due:
                    try:
                        await self._score()
                        scored = latest
                    except Exception as error:
                        self.scores = None
                        log.error("The methods' scores are missing until the next run: %s", error)
                    due = time.monotonic() + self._settings.interval
                elif latest == scored and time.monotonic() > self._used_at + IDLE_SECONDS:
                    async with self._turn:
                        if time.monotonic() > self._used_at + IDLE_SECONDS:
                            await self._end_process()
                await asyncio.sleep(min(1.0, self._settings.interval))
        finally:
            await self._end_process()

    def check_enabled(self) -> None:
        if not self._settings.enabled:
            raise InputError("the methods are switched off: set methods.enabled = true")

    async def explain(
        self,
        service: str,
        user: str | None = None,
        given: dict[str, str] | None = None,
        preferences: dict[str, float] | None = None,
        start: float | None = None,
        end: float | None = None,
    ) -> dict[str, Any]:
        """Answer as `TrustMonitor.explain` does."""
        self.check_enabled()
        if self._waiting >= MAX_WAITING_QUESTIONS:
            raise OverloadedError("too many explanations are waiting: ask again shortly")

        def read(shards: Shards) -> tuple[pa.Table, Question]:
            samples, focus = owner_of(shards, service).case(service, start, end)
            return samples, Question(service, focus, user, given, preferences)

        self._waiting += 1
        try:
            answer = await self._ask(read)
        finally:
            self._waiting -= 1
        return answer.explanation

    async def _score(self) -> None:
        answer = await self._ask(
            lambda shards: (pa.concat_tables(s.samples() for s in shards), None)
        )
        self.scores, self.scored_at = MethodScores(*map(to_table, answer.tables)), time.time()

    async def _ask(self, read: Callable[[Shards], tuple[pa.Table, Question | None]]) -> Answer:
        async with self._turn:
            samples, question = await self._backend.read(read)
            task = Task(self._settings.model_dump_json(), encode_arrow(samples), question)
            try:
                answer = await asyncio.wait_for(self._exchange(task), TIMEOUT_SECONDS)
            except BaseException as error:
                await self._end_process()  # or its late answer would go to the next task
                if isinstance(error, OSError | EOFError):
                    raise UnavailableError("the methods' process ended or hung") from error
                raise
            self._used_at = time.monotonic()
        if answer.refusal:
            raise InputError(answer.refusal)
        return answer

    async def _exchange(self, task: Task) -> Answer:
        if self._process is None or self._process.returncode is not None:
            self._process = await asyncio.create_subprocess_exec(
                *[sys.executable, "-P", "-m", Task.__module__],
                env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
                stdin=asyncio.subprocess.PIPE,
                stdout=asyncio.subprocess.PIPE,
                start_new_session=True,  # Ctrl-C is this process's to handle
            )
        assert self._process.stdin and self._process.stdout
        self._process.stdin.write(frame(task))
        await self._process.stdin.drain()
        (length,) = LENGTH.unpack(await self._process.stdout.readexactly(LENGTH.size))
        return msgspec.msgpack.decode(await self._process.stdout.readexactly(length), type=Answer)

    async def _end_process(self) -> None:
        process, self._process = self._process, None
        if process:
            with suppress(ProcessLookupError):
                process.kill()
            await process.wait()
