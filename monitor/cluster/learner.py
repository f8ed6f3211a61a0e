"""The second stage: from envelopes to one shard's committed state."""

import asyncio
import logging
import threading
import time
from typing import NoReturn

from monitor.cluster import metrics
from monitor.cluster.envelopes import Envelope
from monitor.cluster.kafka.lanes import Cursor, Fetch
from monitor.cluster.progress import Progress
from monitor.delivery import Dispatcher
from monitor.errors import UnavailableError
from monitor.retries import PAUSE, retry
from monitor.settings import Settings
from monitor.state.journal import Journal
from monitor.state.store import Store

GATHER = 0.25
"""The seconds of work in one commit, or more if commits are slow."""
HEARTBEAT = 2.0
"""An idle learner commits this often, to show fronts that it lives and to notice a rollback."""

log = logging.getLogger(__name__)
_recovering = threading.Lock()


class Learner:
    """Owns one shard. Whatever goes wrong, it goes on only from what Redis holds."""

    def __init__(self, cursor: Cursor, store: Store, settings: Settings) -> None:
        self.settings = settings
        """Any others that are put here hold from the next commit on."""
        self._cursor = cursor
        self._journal = Journal(store, settings)
        self._progress = Progress()
        self._engine = asyncio.Lock()
        self._has_news = self._is_behind = False
        self._reached = 0  # the furthest offset that any learner of this shard has committed

    async def run(self) -> None:
        """Recover, commit until that fails, and begin again."""
        while True:
            await retry(self._recover)
            try:
                await self._keep_committing()
            except UnavailableError as error:
                metrics.RELOADS.labels(self._cursor.partition).inc()
                log.warning("shard %d: %s; reloading it", self._cursor.partition, error)
            await asyncio.sleep(PAUSE)

    async def handle(self, fetch: Fetch) -> None:
        async with self._engine:
            if fetch.is_current:
                await asyncio.to_thread(self._learn, fetch)

    def _learn(self, fetch: Fetch) -> None:
        records = fetch.records
        envelopes = list(map(Envelope.decode, records.values))
        self._progress.apply(envelopes, self._journal.monitor)
        self._progress.offset = fetch.end
        self._has_news |= any(envelope.start != envelope.end for envelope in envelopes)
        if with_calls := [n for n, envelope in enumerate(envelopes) if envelope.times]:
            offset, stamp = (c[with_calls[-1]] for c in (records.offsets, records.timestamps))
            is_rebuilding = offset < self._reached  # reading a call again is not its arrival
            self._progress.last_call = int(stamp) / 1000 if is_rebuilding else time.time()
        self._is_behind = fetch.is_behind or any(last.is_behind for last in envelopes[-1:])

    async def _recover(self) -> None:
        cursor, journal = self._cursor, self._journal
        self._reached = min(await cursor.committed() or 0, await cursor.end())
        # Kafka takes a commit only from a current member of the group, so a worker that was cut
        # off or paused cannot take the shard back from its successor.
        if not await cursor.commit(self._reached):
            raise UnavailableError(f"Kafka has not confirmed that shard {cursor.partition} is ours")
        async with self._engine:
            await asyncio.to_thread(_recover_alone, journal)
            self._progress = progress = Progress.load(journal.header.position)
            if progress.topic != cursor.topic.id:  # new, or imported from elsewhere
                progress.topic, progress.offset = cursor.topic.id, 0
            if not progress.last_call:  # the state is imported, or from release 0.1
                latest = min(max(progress.times.values(), default=0.0), journal.header.time)
                progress.last_call = max(journal.header.last_call, latest)
            cursor.seek(progress.offset)
        log.info("shard %d: learning from offset %d", cursor.partition, progress.offset)
        if progress.offset < self._reached:
            log.warning("shard %d: Redis has lost state; rebuilding from Kafka", cursor.partition)

    async def _keep_committing(self) -> NoReturn:
        dispatcher = Dispatcher(self._journal.settings)
        tasks = [asyncio.create_task(dispatcher.run()), asyncio.create_task(self._mirror())]
        try:
            while True:
                async with self._engine:
                    started = time.monotonic()
                    try:
                        await self._reconfigure(dispatcher)
                        await asyncio.to_thread(self._commit, dispatcher)
                    except BaseException:
                        self._cursor.seek(None)
                        raise
                dispatcher.release()
                await self._gather(time.monotonic() - started)
        finally:
            for task in tasks:
                task.cancel()

    async def _gather(self, taken: float) -> None:
        """Wait for the next commit. A backlog is learned first, since most rows change again."""
        began, wait = time.monotonic(), min(max(GATHER, 3 * taken), HEARTBEAT)
        while (left := (HEARTBEAT if self._is_behind else wait) - time.monotonic() + began) > 0:
            if self._is_behind:
                wait = GATHER
            await asyncio.sleep(min(left, GATHER / 10 if self._is_behind else GATHER))

    async def _reconfigure(self, dispatcher: Dispatcher) -> None:
        if (settings := self.settings) is not self._journal.settings:
            dispatcher.reconfigure(settings)
            await asyncio.to_thread(self._journal.reconfigure, settings)
            self._has_news = True

    def _commit(self, dispatcher: Dispatcher) -> None:
        journal, progress = self._journal, self._progress
        # Halfway through a rebuild, incidents that ended long ago are still firing.
        if progress.offset >= self._reached:
            last_call = progress.last_call if self._cursor.partition == 0 else None
            self._has_news |= dispatcher.collect(journal.monitor, last_call)
        if self._has_news or not 0 <= time.time() - journal.header.time < HEARTBEAT:
            journal.commit(progress.dump())
            metrics.COMMITS.labels(self._cursor.partition).inc()
            self._has_news = False
            self._reached = max(self._reached, progress.offset)

    async def _mirror(self) -> None:
        """Show Kafka's tools how far the shard is, and its next learner how far it has been."""
        reported = self._reached
        while True:
            await asyncio.sleep(PAUSE)
            if (reached := self._reached) != reported and await self._cursor.commit(reached):
                reported = reached


def _recover_alone(journal: Journal) -> None:
    # NumPy reads an array's header with `ast`, which Python 3.11 cannot run in two threads at once.
    with _recovering:
        journal.recover()
