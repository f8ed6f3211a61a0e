"""The second stage: from envelopes to one shard's committed state."""

import asyncio
import logging
import threading
import time
from typing import NoReturn

from monitor.cluster.envelopes import Envelope
from monitor.cluster.kafka.lanes import Cursor, Fetch
from monitor.cluster.patience import PAUSE, patiently
from monitor.cluster.progress import Progress
from monitor.delivery import Courier
from monitor.errors import UnavailableError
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
        self._cursor = cursor
        self._journal = Journal(store, settings)
        self._progress = Progress()
        self._engine = asyncio.Lock()
        self._has_news = False
        self._heard = time.time()
        self._reached = 0  # the furthest offset that any learner of this shard has committed

    async def run(self) -> None:
        """Recover, commit until that fails, and begin again."""
        while True:
            await patiently(self._recover)
            try:
                await self._keep_committing()
            except UnavailableError as error:
                log.warning("shard %d: %s; reloading it", self._cursor.partition, error)
            await asyncio.sleep(PAUSE)

    async def handle(self, fetch: Fetch) -> None:
        async with self._engine:
            if fetch.is_current:
                await asyncio.to_thread(self._learn, fetch)

    def _learn(self, fetch: Fetch) -> None:
        envelopes = [Envelope.decode(record.value) for record in fetch.records]
        self._progress.apply(envelopes, self._journal.monitor)
        self._progress.offset = fetch.end
        self._has_news |= any(envelope.start != envelope.end for envelope in envelopes)
        if any(envelope.times for envelope in envelopes):
            self._heard = time.time()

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
            cursor.seek(progress.offset)
        log.info("shard %d: learning from offset %d", cursor.partition, progress.offset)
        if progress.offset < self._reached:
            log.warning("shard %d: Redis has lost state; rebuilding from Kafka", cursor.partition)

    async def _keep_committing(self) -> NoReturn:
        courier = Courier(self._journal.settings.alerts)
        tasks = [asyncio.create_task(courier.run()), asyncio.create_task(self._mirror())]
        try:
            while True:
                async with self._engine:
                    started = time.monotonic()
                    try:
                        await asyncio.to_thread(self._commit, courier)
                    except BaseException:
                        self._cursor.seek(None)
                        raise
                courier.release()
                await asyncio.sleep(min(max(GATHER, 3 * (time.monotonic() - started)), HEARTBEAT))
        finally:
            for task in tasks:
                task.cancel()

    def _commit(self, courier: Courier) -> None:
        journal, progress = self._journal, self._progress
        # Halfway through a rebuild, incidents that ended long ago are still firing.
        if progress.offset >= self._reached:
            heard = self._heard if self._cursor.partition == 0 else None
            self._has_news |= courier.collect(journal.monitor, heard)
        if self._has_news or not 0 <= time.time() - journal.header.time < HEARTBEAT:
            journal.commit(progress.dump())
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
