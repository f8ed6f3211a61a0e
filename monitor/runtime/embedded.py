"""The backend of the embedded mode: one engine in this process, over SQLite."""

import asyncio
import logging
import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, NamedTuple

from monitor.delivery import Dispatcher
from monitor.errors import InputError, OverloadedError, UnavailableError
from monitor.inputs.calls import Batch, Receipt
from monitor.inputs.silences import Silence
from monitor.runtime.backend import Health, ShardHealth, T
from monitor.settings import Settings
from monitor.state.journal import Journal
from monitor.state.store import Store
from monitor.trust_monitor import TrustMonitor

log = logging.getLogger(__name__)

GATHER_SECONDS = 0.25
"""How long one commit goes on taking waiting requests, which bounds how long a query waits."""

IDLE_SECONDS = 1.0
"""How often an idle backend looks after the outbox, or tries a failed disk again."""

SMALL_SHARE, RESERVED_SHARE = 0.001, 0.1
"""Requests under the first share of the calls that may wait have the second as extra room."""


_Work = Batch | Callable[[TrustMonitor], object]
"""Calls to learn, or an operator's change."""


class _Job(NamedTuple):
    work: _Work
    size: int
    result: asyncio.Future[Any]


class EmbeddedBackend:
    """A `Backend` with group commit: the requests that arrive during one commit share the next.

    One thread learns, commits and answers queries in turn, so a query sees only durable state.
    """

    def __init__(self, store: Store, settings: Settings) -> None:
        self._settings = settings
        self._journal = Journal(store, settings)
        self._dispatcher = Dispatcher(settings)
        self._max_waiting = settings.serve.max_waiting_calls
        self._thread = ThreadPoolExecutor(1, "engine")
        self._tasks_in_thread = 0
        self._jobs: deque[_Job] = deque()
        self._waiting = 0
        self._wake = asyncio.Event()
        self._last_call = 0.0
        self._problem: str | None = None
        self._is_ahead_of_store = False
        self._is_stopping = False

    async def start(self) -> None:
        try:
            await self._in_thread(self._journal.recover)
        except BaseException:
            await self._close()
            raise
        self._last_call = self._journal.header.last_call
        self._committing = asyncio.create_task(self._commit_until_stopped())
        self._delivering = asyncio.create_task(self._dispatcher.run())

    async def stop(self) -> None:
        self._is_stopping = True
        self._wake.set()
        await self._committing
        self._delivering.cancel()
        await asyncio.wait([self._delivering])
        await self._close()

    async def submit(self, batch: Batch) -> Receipt:
        if batch.calls.num_rows:
            self._last_call = time.time()
        return await self._durably(batch, max(batch.calls.num_rows, 1))

    async def retire(self, service: str) -> None:
        await self._durably(lambda monitor: monitor.retire(service), 1)

    async def delete(self, service: str) -> None:
        await self._durably(lambda monitor: monitor.delete(service), 1)

    def reconfigure(self, settings: Settings) -> None:
        self._settings = settings
        self._wake.set()

    async def silence(self, silence: Silence) -> None:
        await self._durably(lambda monitor: monitor.silence(silence), 1)

    async def unsilence(self, id: str) -> None:
        await self._durably(lambda monitor: monitor.unsilence(id), 1)

    async def read(self, query: Callable[[Sequence[TrustMonitor]], T], brief: bool = False) -> T:
        def run() -> T:
            self._roll_back()
            return query([self._journal.monitor])

        is_free = not (self._tasks_in_thread or self._is_ahead_of_store)
        return run() if brief and is_free else await self._in_thread(run)

    def health(self) -> Health:
        return Health(
            dependencies={"disk": self._problem},
            shards=[ShardHealth(self._journal.header, self._journal.stored_bytes)],
            lag=self._waiting,
            stale=self._problem and f"calls are being refused: {self._problem}",
        )

    async def _durably(self, work: _Work, size: int) -> Any:
        if self._problem or self._is_stopping:
            raise UnavailableError(self._problem or "the server is stopping")
        is_small = size <= SMALL_SHARE * self._max_waiting
        most = self._max_waiting * (1 + RESERVED_SHARE * is_small)
        if self._waiting and self._waiting + size > most:
            raise OverloadedError(f"{self._waiting:,} calls are waiting: send these again shortly")
        job = _Job(work, size, asyncio.get_running_loop().create_future())
        self._jobs.append(job)
        self._waiting += size
        self._wake.set()
        if isinstance(result := await asyncio.shield(job.result), InputError):
            raise result
        return result

    async def _commit_until_stopped(self) -> None:
        while self._jobs or not self._is_stopping:
            if not self._jobs:
                self._wake.clear()
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._wake.wait(), IDLE_SECONDS)
            await self._commit_and_answer()

    async def _commit_and_answer(self) -> None:
        jobs = list(self._jobs)
        try:
            if (settings := self._settings) is not self._journal.settings:
                self._dispatcher.reconfigure(settings)
                await self._in_thread(lambda: self._journal.reconfigure(settings))
            results = await self._in_thread(lambda: self._commit(jobs))
        except Exception as error:
            self._note_failure(error)
            for _ in jobs:
                self._take_job().set_exception(error)
        else:
            if self._problem:
                log.info("The state can be written again")
            self._problem = None
            self._dispatcher.release()
            for result in results:
                self._take_job().set_result(result)

    def _commit(self, jobs: list[_Job]) -> list[Any]:
        """Run the first jobs, as many as there is time for, and return their results."""
        self._roll_back()
        self._is_ahead_of_store = bool(jobs)
        monitor, results, batches = self._journal.monitor, list[Any](), list[Batch]()
        deadline = time.monotonic() + GATHER_SECONDS
        for work, *_ in jobs:
            if isinstance(work, Batch):
                results.append(monitor.learn(work))
                batches.append(work)
            else:
                try:
                    results.append(work(monitor))
                except InputError as refusal:  # it changed nothing, so the other jobs go on
                    results.append(refusal)
            if time.monotonic() > deadline:
                break
        # While the disk is failing, an empty commit tries it and leaves nothing to roll back.
        has_news = not self._problem and self._dispatcher.collect(monitor, self._last_call)
        if has_news or len(batches) < len(results):
            self._is_ahead_of_store = True
            self._journal.commit()
        elif batches or self._problem or self._journal.owes_rows:
            self._journal.commit(learned=batches)
        self._is_ahead_of_store = False
        return results

    def _roll_back(self) -> None:
        """Unlearn what a failed commit held, since its senders were told to send it again."""
        if self._is_ahead_of_store:
            self._dispatcher.discard()
            self._journal.recover()
            self._is_ahead_of_store = False

    def _note_failure(self, error: Exception) -> None:
        if not isinstance(error, UnavailableError):
            log.error("A commit failed, and was rolled back", exc_info=error)
        elif not self._problem:
            self._problem = str(error)
            log.error("Refusing calls: %s", error)

    def _take_job(self) -> asyncio.Future[Any]:
        job = self._jobs.popleft()
        self._waiting -= job.size
        return job.result

    async def _in_thread(self, work: Callable[[], T]) -> T:
        def count_out(_: object) -> None:
            self._tasks_in_thread -= 1

        task = asyncio.get_running_loop().run_in_executor(self._thread, work)
        task.add_done_callback(count_out)
        self._tasks_in_thread += 1
        return await asyncio.shield(task)  # whoever gives up on it, the thread goes on

    async def _close(self) -> None:
        await self._in_thread(self._journal.store.close)
        self._thread.shutdown()
