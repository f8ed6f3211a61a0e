"""The HTTP server's backend in a cluster: calls go to Kafka, and answers come from Redis."""

import asyncio
import logging
import random
import threading
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from typing import TypeVar

import pyarrow as pa

from monitor.cluster.freshness import Freshness
from monitor.cluster.kafka.connection import TIMEOUT
from monitor.cluster.notes import Note
from monitor.cluster.producer import CallProducer, own_topic
from monitor.cluster.progress import Progress
from monitor.errors import OverloadedError, TrustmonError, UnavailableError
from monitor.inputs.calls import Batch, Receipt
from monitor.inputs.silences import Silence
from monitor.runtime.backend import Health, ShardHealth
from monitor.settings import Settings
from monitor.state.redis import Namespace, RedisStore
from monitor.state.replica import Replica
from monitor.trust_monitor import TrustMonitor

T = TypeVar("T")
MAX_PENDING_BYTES = 64 << 20
SMALL_BYTES = 256 << 10
"""Small requests wait apart from large ones, which then cannot take all their room."""
REQUEST_BYTES = 16 << 10  # about what a waiting request holds beside its calls
SETTLE_SECONDS = 5.0
"""How long an operator's change waits to show here, so that the next query sees it."""

log = logging.getLogger(__name__)


class ClusterBackend:
    """Holds read-only engines that follow the shards' logs, and no state of its own."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        # Each front keeps to one partition, so that its calls stay in order.
        ours = settings.cluster.model_copy(update={"topic": own_topic(settings.cluster.topic)})
        self._producer = CallProducer(ours, random.getrandbits(16), TIMEOUT)
        self._namespace = Namespace(settings.cluster)
        self._replicas = [Replica(RedisStore(self._namespace, 0), settings)]
        self._engines = threading.RLock()
        self._freshness = Freshness()
        self._problems: dict[str, str | None] = {"kafka": None, "redis": None}
        self._pending = Counter[bool]()
        self._tasks: list[asyncio.Task[None]] = []

    async def start(self) -> None:
        checks = {"kafka": (self._look_at_kafka, 1.0), "redis": (self._look_at_redis, 0.25)}
        try:  # at first, what waiting cannot mend is a refusal
            for name, (look, _) in checks.items():
                await self._check(name, look, UnavailableError)
        except TrustmonError:
            await self.stop()
            raise
        self._tasks = [asyncio.create_task(self._watch(name, *checks[name])) for name in checks]

    async def stop(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        await self._producer.close()
        self._namespace.client.close()

    async def submit(self, batch: Batch) -> Receipt:
        """Repeated ids are found later, by the learner, so the receipt shows none."""
        rejected = dict(Counter(rejection.reason for rejection in batch.rejections))
        await self._send(batch.calls, Note(rejected) if rejected else None)
        return Receipt(len(batch.calls), 0, batch.rejections)

    async def retire(self, service: str) -> None:
        await self._send(None, Note(retire=service))

    async def delete(self, service: str) -> None:
        await self._send(None, Note(delete=service))
        await self._settle(lambda shards: not any(s.last_seen([service])[0] for s in shards))

    def reconfigure(self, settings: Settings) -> None:
        self._settings = settings

    async def silence(self, silence: Silence) -> None:
        await self._send(None, Note(silence=silence))
        await self._wait_for_silence(silence.id, is_listed=True)

    async def unsilence(self, id: str) -> None:
        await self._send(None, Note(unsilence=id))
        await self._wait_for_silence(id, is_listed=False)

    async def read(self, query: Callable[[Sequence[TrustMonitor]], T], brief: bool = False) -> T:
        def run() -> T:
            with self._engines:
                return query([replica.monitor for replica in self._replicas])

        if brief and self._engines.acquire(blocking=False):
            try:
                return run()
            finally:
                self._engines.release()
        return await asyncio.to_thread(run)

    def health(self) -> Health:
        shards = [ShardHealth(replica.header, replica.stored_bytes) for replica in self._replicas]
        headers = [shard.header for shard in shards]
        progress = [Progress.load(header.position) for header in headers]
        problem = next(filter(None, self._problems.values()), None)
        return Health(
            dependencies=dict(self._problems),
            shards=shards,
            lag=self._freshness.lag(progress),
            missing=max(shard.missing for shard in progress),
            stale=problem or self._freshness.doubt(headers, progress, time.time()),
        )

    async def _send(self, calls: pa.RecordBatch | None, note: Note | None) -> None:
        if problem := self._problems["kafka"]:
            raise UnavailableError(problem)
        size = REQUEST_BYTES + (0 if calls is None else calls.nbytes)
        is_small = size <= SMALL_BYTES
        if self._pending[is_small] > MAX_PENDING_BYTES:
            raise OverloadedError("calls arrive faster than Kafka takes them")
        self._pending[is_small] += size
        try:
            await self._producer.send(calls, note)
        except TrustmonError as error:  # never the sender's mistake
            raise UnavailableError(str(error)) from None
        finally:
            self._pending[is_small] -= size

    async def _wait_for_silence(self, id: str, is_listed: bool) -> None:
        def is_settled(shards: Sequence[TrustMonitor]) -> bool:
            return all(any(s.id == id for s in shard.silences()) == is_listed for shard in shards)

        await self._settle(is_settled)

    async def _settle(self, is_settled: Callable[[Sequence[TrustMonitor]], bool]) -> None:
        deadline = time.monotonic() + SETTLE_SECONDS
        while time.monotonic() < deadline and not self.health().stale:
            if await self.read(is_settled):
                return
            await asyncio.sleep(0.1)

    async def _watch(self, name: str, look: Callable[[], Awaitable[None]], pause: float) -> None:
        while True:
            await asyncio.sleep(pause)
            await self._check(name, look, Exception)

    async def _check(
        self, name: str, look: Callable[[], Awaitable[None]], reported: type[Exception]
    ) -> None:
        problem = None
        try:
            await look()
        except reported as error:
            problem = str(error) or type(error).__name__
        if problem != self._problems[name]:
            log.warning("%s", problem or f"{name.title()} is back")
        self._problems[name] = problem

    async def _look_at_kafka(self) -> None:
        broker, name = self._producer.broker, self._settings.cluster.topic
        topics = [await self._producer.connect()]
        if topics[0].name != name and (borrowed := await broker.find(name)):
            topics.append(borrowed)
        self._freshness.note(await broker.ends_by_source(topics), time.time())

    async def _look_at_redis(self) -> None:
        await asyncio.to_thread(self._follow)

    def _follow(self) -> None:
        namespace, replicas = self._namespace, self._replicas
        namespace.check()
        if (count := namespace.shards() or 1) != len(replicas):
            replicas = [Replica(RedisStore(namespace, n), self._settings) for n in range(count)]
        for replica in replicas:
            if replica.settings is not self._settings:
                with self._engines:
                    replica.reconfigure(self._settings)
            if (entries := replica.fetch()) != []:
                with self._engines:
                    replica.apply(entries)
        self._replicas = replicas
