"""A worker: decoders and learners for whichever partitions Kafka gives it."""

import asyncio
import logging
import time
from contextlib import AsyncExitStack
from functools import partial
from weakref import WeakSet

from monitor.cluster.agreement import Agreement
from monitor.cluster.decoder import Decoder, Decoding
from monitor.cluster.kafka.agents import run_agents
from monitor.cluster.kafka.broker import Broker
from monitor.cluster.kafka.lanes import Cursor, Lane
from monitor.cluster.kafka.sender import Sender
from monitor.cluster.learner import Learner
from monitor.cluster.routes import Routes
from monitor.cluster.topics import Topics, group_of
from monitor.errors import StateError
from monitor.retries import PAUSE, retry
from monitor.settings import Settings
from monitor.state.redis import Namespace, RedisStore
from monitor.state.replica import Replica

log = logging.getLogger(__name__)


class Worker:
    """Waits out Kafka and Redis. It ends when cancelled, or on what waiting cannot mend."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._broker = Broker(settings.cluster)
        self._sender = Sender(settings.cluster)
        self._namespace = Namespace(settings.cluster)
        self._agreement = Agreement(self._namespace, settings)
        self._decoding: Decoding | None = None
        self._learners: WeakSet[Learner] = WeakSet()
        self._reloaded: Settings | None = None

    def reconfigure(self, settings: Settings) -> None:
        """Take reloaded settings, and bring the other workers to them, at the next renewal."""
        self._reloaded = settings

    async def run(self) -> None:
        cluster = self._settings.cluster
        async with AsyncExitStack() as cleanup:
            routes_broker = Broker(cluster)
            for client in (self._broker, routes_broker, self._sender):
                cleanup.push_async_callback(client.close)
            await retry(partial(asyncio.to_thread, self._namespace.check))
            await retry(partial(asyncio.to_thread, self._agreement.join))
            try:
                async with asyncio.TaskGroup() as tasks:
                    ensure = partial(Topics.ensure, self._broker, cluster, self._namespace)
                    tasks.create_task(self._keep_agreement())
                    await self._work(await retry(ensure), routes_broker, tasks)
            except ExceptionGroup as errors:
                raise errors.exceptions[0] from None

    async def _work(self, topics: Topics, routes_broker: Broker, tasks: asyncio.TaskGroup) -> None:
        settings, routes = self._settings, None
        if topics.shards.partitions > 1:
            routes = Routes(topics.routes, topics.shards.partitions, routes_broker, self._sender)
            await retry(partial(self._load_routes, routes, topics))
        decoding = self._decoding = Decoding(self._settings.inputs, topics, self._sender, routes)
        await retry(partial(self._look, decoding))
        tasks.create_task(self._keep_looking(decoding))
        tasks.create_task(self._keep_shards(topics.shards.partitions))

        def decoder(cursor: Cursor) -> Lane:
            return Decoder(cursor, decoding)

        def learner(cursor: Cursor) -> Lane:
            lane = Learner(cursor, RedisStore(self._namespace, cursor.partition), self._settings)
            self._learners.add(lane)
            return lane

        names = " and ".join(topic.name for topic in topics.calls)
        log.info("joining the group %s to read %s", group_of(settings.cluster), names)
        lanes = dict.fromkeys(topics.calls, decoder) | {topics.shards: learner}
        await run_agents(group_of(settings.cluster), settings.cluster, lanes)

    async def _load_routes(self, routes: Routes, topics: Topics) -> None:
        def residents(shard: int) -> object:
            replica = Replica(RedisStore(self._namespace, shard), self._settings)
            replica.load()
            return replica.monitor.services()["service"]

        if not await routes.load():  # imported state comes with no routes
            shards = range(topics.shards.partitions)
            await routes.settle([await asyncio.to_thread(residents, shard) for shard in shards])

    async def _look(self, decoding: Decoding) -> None:
        """Note where the partitions of calls end, and check that the topics are still ours."""
        topics, calls = decoding.topics, []
        for topic in (*topics.calls, topics.shards):
            found = await self._broker.find(topic.name)
            if found is None or found.id != topic.id or (topic is topics.shards and found != topic):
                raise StateError(
                    f"the topic {topic.name} was deleted or replaced: start the worker again"
                )
            if topic is not topics.shards:
                calls.append(found)  # it may have gained partitions
        decoding.polls.append((time.time(), await self._broker.ends_by_source(calls)))

    async def _keep_looking(self, decoding: Decoding) -> None:
        while True:
            await asyncio.sleep(PAUSE)
            await retry(partial(self._look, decoding))

    async def _keep_agreement(self) -> None:
        while True:
            await asyncio.sleep(min(self._settings.cluster.session_timeout / 4, PAUSE))
            reloaded, self._reloaded = self._reloaded, None
            if reloaded:
                self._agreement.propose(reloaded)
            self._settings = await retry(partial(asyncio.to_thread, self._agreement.renew))
            if self._decoding:
                self._decoding.settings = self._settings.inputs
            for learner in self._learners:
                learner.settings = self._settings

    async def _keep_shards(self, count: int) -> None:
        """Fronts read the number of shards from Redis, which may have come back empty."""
        while True:
            await retry(partial(asyncio.to_thread, self._namespace.fix_shards, count))
            await asyncio.sleep(PAUSE)
