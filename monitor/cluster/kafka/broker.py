"""Topics: create them, identify them, and read them outside any consumer group."""

import asyncio
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any

from aiokafka import AIOKafkaConsumer, TopicPartition, errors
from aiokafka.protocol.admin import CreateTopicsRequest

from monitor.cluster.kafka.connection import client_options, kafka_errors, knock
from monitor.cluster.kafka.metadata import DescribeTopic
from monitor.errors import SettingsError, TrustmonError
from monitor.settings.cluster import ClusterSettings

MAX_REPLICAS = 3


@dataclass(frozen=True)
class Topic:
    """A topic as it exists now."""

    name: str
    id: str
    """A topic that is deleted and made again has a new id, and its offsets mean something new."""
    partitions: int

    def source(self, partition: int) -> str:
        """A name for one partition that no other ever has."""
        return f"{self.id}:{partition}"


class Broker:
    """Connects when first used, and again after a failure. For one task at a time."""

    def __init__(self, settings: ClusterSettings) -> None:
        self._options = client_options(settings)
        self._consumer: AIOKafkaConsumer | None = None

    async def find(self, name: str) -> Topic | None:
        async with self._connected() as consumer:
            return (await _describe(consumer._client, name))[0]

    async def ensure(
        self, name: str, partitions: int, config: dict[str, Any] | None = None
    ) -> Topic:
        """The topic, which is created with these partitions and settings if it does not exist."""
        async with self._connected() as consumer:
            topic, cluster = await _describe(consumer._client, name)
            if topic is None:
                await _create(consumer._client, cluster, name, partitions, config or {})
            while topic is None:  # brokers hear of it a moment later
                await asyncio.sleep(0.05)
                topic, _ = await _describe(consumer._client, name)
            return topic

    async def ends(self, topic: Topic) -> list[int]:
        """For each partition, the offset after its last committed record."""
        partitions = [TopicPartition(topic.name, index) for index in range(topic.partitions)]
        async with self._connected() as consumer:
            ends = await consumer.end_offsets(partitions)
        return [ends[partition] for partition in partitions]

    async def ends_by_source(self, topics: Iterable[Topic]) -> dict[str, int]:
        """The same for the partitions of several topics, leaving out those never written to."""
        ends = {topic: await self.ends(topic) for topic in topics}
        return {t.source(n): end for t in ends for n, end in enumerate(ends[t]) if end}

    async def oldest_records(self, topic: Topic) -> list[tuple[int, Any]]:
        """The first record that each partition still has."""
        partitions = [TopicPartition(topic.name, index) for index in range(topic.partitions)]
        async with self._connected() as consumer:
            starts = await consumer.beginning_offsets(partitions)
        records = []
        for key, end in zip(partitions, await self.ends(topic), strict=True):
            if starts[key] < end:
                records += (await self.read(topic, starts[key], key.partition))[:1]
        return records

    async def read(self, topic: Topic, offset: int, number: int = 0) -> list[tuple[int, Any]]:
        """Some offsets and values of one partition, from an offset that exists."""
        from monitor.cluster.kafka.inflation import in_columns  # slow to import

        partition = TopicPartition(topic.name, number)
        async with self._connected() as consumer:
            if consumer.assignment() != {partition}:
                consumer.assign([partition])
            consumer.seek(partition, offset)
            with in_columns({}):
                records = (await consumer.getmany(timeout_ms=1000)).get(partition)
        return list(zip(records.offsets.tolist(), records.values, strict=True)) if records else []

    async def close(self) -> None:
        consumer, self._consumer = self._consumer, None
        if consumer is not None:
            # Stopping cancels its own tasks, and may pass that on to whoever awaits it.
            await asyncio.wait([asyncio.create_task(consumer.stop())], timeout=1)

    @asynccontextmanager
    async def _connected(self) -> AsyncIterator[AIOKafkaConsumer]:
        try:
            async with kafka_errors():
                if self._consumer is None:
                    await knock(self._options)
                    self._consumer = AIOKafkaConsumer(
                        isolation_level="read_committed", fetch_max_wait_ms=200, **self._options
                    )
                    await self._consumer.start()
                yield self._consumer
        except TrustmonError:
            await self.close()
            raise


async def _describe(client: Any, name: str) -> tuple[Topic | None, Any]:
    try:
        cluster = await client.send(client.get_random_node(), DescribeTopic(name))
    except NotImplementedError:
        raise SettingsError("trustmon needs topic ids, which came with Kafka 2.8") from None
    code, _, high, low, _, partitions, *_ = cluster.topics[0]
    if code == errors.UnknownTopicOrPartitionError.errno:
        return None, cluster
    if code:
        raise errors.for_code(code)(name)
    return Topic(name, f"{high % 2**64:016x}{low % 2**64:016x}", len(partitions)), cluster


async def _create(
    client: Any, cluster: Any, name: str, partitions: int, config: dict[str, Any]
) -> None:
    replicas = min(len(cluster.brokers), MAX_REPLICAS)
    entries = [(key, str(value)) for key, value in config.items()]
    request = CreateTopicsRequest([(name, partitions, replicas, [], entries)], 5000, False)
    _, code, message = (await client.send(cluster.controller, request)).topic_errors[0]
    error = errors.for_code(code)
    if error in (errors.NoError, errors.TopicAlreadyExistsError):
        return
    if error.retriable:
        raise error(message)
    raise SettingsError(
        f"Kafka would not create the topic {name} ({message or error.message}): "
        f"create it with {partitions} partition(s)" + (f" and {config}" if config else "")
    )
