"""Workers and fronts inside the test's own process, on real Kafka and Redis."""

import asyncio
import json
import time
from contextlib import AsyncExitStack
from uuid import uuid4

import numpy as np
import pyarrow as pa
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition
from aiokafka.admin import AIOKafkaAdminClient

from monitor.cluster.front import ClusterBackend
from monitor.cluster.kafka.broker import Broker
from monitor.cluster.worker import Worker
from monitor.settings import Settings


def some_calls(count, seed=0, start=None):
    """Calls to twelve services in three groups, 100 a second, which ended in the past."""
    random = np.random.default_rng(seed)
    service = random.integers(12, size=count)
    start = start or time.time() - 3600
    return pa.record_batch(
        {
            "service": [f"service-{n}" for n in service],
            "group": [f"group-{n // 4 * 2}" for n in service],
            "user": [f"user-{n}" for n in random.integers(5, size=count)],
            "time": np.round(start + np.arange(count) / 100, 2),
            "response_time": np.round(random.lognormal(service / 6 - 2, 0.5), 3),
            "ok": random.random(count) > 0.02,
        }
    )


def call(service="a", **fields):
    return json.dumps({"service": service, "response_time": 0.1} | fields).encode()


async def cancel(task):
    task.cancel()
    await asyncio.wait([task])


class Rig(AsyncExitStack):
    def __init__(self, kafka, redis):
        super().__init__()
        self.kafka, self.redis = kafka, redis
        self.namespace = uuid4().hex
        self.topic = f"calls-{self.namespace}"
        self.group = f"trustmon.{self.namespace}"
        self.workers = []

    def settings(self, cluster=None, **tables):
        ours = {"kafka": self.kafka.address, "redis": self.redis.url, "session_timeout": 3}
        ours |= {"topic": self.topic, "namespace": self.namespace}
        return Settings(cluster=ours | (cluster or {}), **tables)

    def worker(self, **tables):
        task = asyncio.create_task(Worker(self.settings(**tables)).run())
        self.workers.append(task)
        self.push_async_callback(cancel, task)
        return task

    async def front(self, **tables):
        front = ClusterBackend(self.settings(**tables))
        await front.start()
        self.push_async_callback(front.stop)
        return front

    async def create_topic(self, partitions=1, config=None):
        broker = Broker(self.settings().cluster)
        self.push_async_callback(broker.close)
        return await broker.ensure(self.topic, partitions, config)

    async def producer(self, **options):
        producer = AIOKafkaProducer(bootstrap_servers=self.kafka.address, **options)
        return await self.enter_async_context(producer)

    async def admin(self):
        admin = AIOKafkaAdminClient(bootstrap_servers=self.kafka.address)
        await admin.start()
        self.push_async_callback(admin.close)
        return admin

    async def produce(self, *values, **options):
        async with AIOKafkaProducer(bootstrap_servers=self.kafka.address) as producer:
            for value in values:
                await producer.send(self.topic, value, **options)

    async def records(self, topic):
        """All of a topic's first partition."""
        partition, records = TopicPartition(topic, 0), []
        async with AIOKafkaConsumer(bootstrap_servers=self.kafka.address) as consumer:
            consumer.assign([partition])
            await consumer.seek_to_beginning()
            end = (await consumer.end_offsets([partition]))[partition]
            while await consumer.position(partition) < end:
                records.append(await consumer.getone())
        return records

    async def until(self, condition, seconds=240):
        """Wait for a condition, plain or async. A worker's error is raised at once."""
        async with asyncio.timeout(seconds):
            while True:
                for worker in self.workers:
                    if worker.done() and not worker.cancelled():
                        worker.result()
                result = condition()
                if await result if asyncio.iscoroutine(result) else result:
                    return
                await asyncio.sleep(0.1)

    async def settled(self, front, accepted):
        """Wait until a front has that many calls and no more to come; return each service's row."""

        async def is_settled():
            counted = await front.read(lambda shards: sum(m.totals().accepted for m in shards))
            assert counted <= accepted
            return counted == accepted and not front.health().lag

        await self.until(is_settled)
        return await front.read(
            lambda shards: [r for m in shards for r in m.services().to_pylist()]
        )
