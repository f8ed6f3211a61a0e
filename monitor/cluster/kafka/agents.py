"""A Faust application with one agent for each topic, and one lane for each of its partitions."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Callable, Coroutine, Mapping
from contextlib import suppress
from typing import Any

import faust
from aiokafka import TopicPartition
from faust.app import BootStrategy

from monitor.cluster import metrics
from monitor.cluster.kafka.broker import Topic
from monitor.cluster.kafka.consumer import FAUST_LOG, FetchConsumer
from monitor.cluster.kafka.lanes import Cursor, Fetch, Lane
from monitor.cluster.kafka.unpacking import compile_ahead
from monitor.errors import TrustmonError
from monitor.retries import PAUSE, retry
from monitor.settings.cluster import ClusterSettings

log = logging.getLogger(__name__)


class _NoProducer(BootStrategy):
    enable_kafka_producer = False


class _App(faust.App):
    logger = FAUST_LOG
    cluster: ClusterSettings

    BootStrategy = _NoProducer

    def _create_directories(self) -> None:
        """No tables, so nothing on disk."""


async def run_agents(
    group: str, settings: ClusterSettings, lanes: Mapping[Topic, Callable[[Cursor], Lane]]
) -> None:
    """Work until cancelled, or until a lane raises. Faust would carry on past the error."""
    await asyncio.to_thread(compile_ahead)
    await _Agents(group, settings, lanes).run()


class _Agents:
    def __init__(
        self, group: str, settings: ClusterSettings, lanes: Mapping[Topic, Callable[[Cursor], Lane]]
    ) -> None:
        self._openers = {topic.name: (topic, open_lane) for topic, open_lane in lanes.items()}
        self._lanes: dict[Cursor, tuple[Lane, asyncio.Task[None]]] = {}
        self._failure: asyncio.Future[None] = asyncio.Future()
        app: Any = _App(
            group,
            broker="kafka://",
            web_enabled=False,
            topic_allow_declare=False,
            topic_disable_leader=True,
            stream_wait_empty=False,
            loop=asyncio.get_running_loop(),
        )
        app.cluster = settings
        app.transport.Consumer = FetchConsumer
        self._app, self._consumer = app, app.consumer
        self._consumer.on_assigned = self._reassign
        for name in self._openers:
            channel = app.topic(name, acks=False, value_serializer="raw")
            app.agent(channel, name=name)(self._agent)

    async def run(self) -> None:
        serving, watching = self._spawn(self._serve()), self._spawn(self._watch())
        try:
            await self._failure
        finally:
            watching.cancel()
            self._reassign(set())
            # Leaving the group hands the partitions over at once, if Kafka is there to hear it.
            await asyncio.wait([asyncio.create_task(self._app.stop())], timeout=5)
            serving.cancel()

    async def _agent(self, stream: AsyncIterator[Fetch]) -> None:
        async for fetch in stream:
            if fetch.is_current:
                lane, _ = self._lanes[fetch.cursor]
                await self._guard(self._handle(lane, fetch))

    async def _handle(self, lane: Lane, fetch: Fetch) -> None:
        started, topic = time.perf_counter(), fetch.cursor.topic.name
        await lane.handle(fetch)
        metrics.RECORDS.labels(topic).inc(len(fetch.records))
        metrics.BUSY_SECONDS.labels(topic).inc(time.perf_counter() - started)
        if fetch.is_current:
            fetch.cursor.waiting.pop(0)

    def _reassign(self, assigned: set[TopicPartition]) -> None:
        """A lane that stays keeps its state: if another worker came between, it gets fenced."""
        cursors = self._consumer.cursors
        for key in cursors.keys() - assigned:
            cursors[key].seek(None)
            self._lanes.pop(cursors.pop(key))[1].cancel()
        for key in assigned - cursors.keys():
            topic, open_lane = self._openers[key.topic]
            cursor = cursors[key] = Cursor(topic, key.partition, self._consumer.client)
            lane = open_lane(cursor)
            self._lanes[cursor] = lane, self._spawn(lane.run())
        for name in self._openers:
            partitions = sorted(partition for topic, partition in assigned if topic == name)
            metrics.PARTITIONS.labels(name).set(len(partitions))
            if assigned:
                log.info("%s: partitions %s", name, partitions)

    async def _serve(self) -> None:
        await self._app.start()
        await self._app.wait_until_stopped()

    async def _watch(self) -> None:
        while not (self._app.crashed or self._app.should_stop):
            await asyncio.sleep(PAUSE)
            await retry(self._consumer.check)
        raise TrustmonError(f"Faust has stopped ({self._app.crash_reason}): start the worker again")

    def _spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        return asyncio.create_task(self._guard(work))

    async def _guard(self, work: Coroutine[Any, Any, None]) -> None:
        try:
            await work
        except Exception as error:
            self._reassign(set())  # nothing may be committed after it
            with suppress(asyncio.InvalidStateError):
                self._failure.set_exception(error)
