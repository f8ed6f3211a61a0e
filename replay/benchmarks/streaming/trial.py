"""A throwaway topic and namespace, with real workers on them."""

import asyncio
import sys
import time
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from typing import Self
from uuid import uuid4

from aiokafka import AIOKafkaProducer
from aiokafka.admin import AIOKafkaAdminClient

from monitor.cluster.kafka.broker import Broker
from monitor.cluster.progress import Progress
from monitor.cluster.topics import group_of
from monitor.errors import TrustmonError, UnavailableError
from monitor.settings.cluster import ClusterSettings
from monitor.state.commits import Header, Reader
from monitor.state.redis import Namespace, RedisStore
from monitor.state.store import GoneError
from replay.benchmarks.frame import plain_environment

DEADLINE = 1800
Process = asyncio.subprocess.Process


class Trial(AsyncExitStack):
    """Leaves nothing behind in Kafka or Redis but an empty consumer group."""

    def __init__(self, kafka: str, redis: str, shards: int = 1) -> None:
        super().__init__()
        name = f"bench-{uuid4().hex}"
        given = {"kafka": kafka, "redis": redis, "topic": name, "namespace": name, "shards": shards}
        self.settings = ClusterSettings.model_validate(given)
        self._variables = {f"TRUSTMON_CLUSTER_{key.upper()}": str(given[key]) for key in given}
        self._broker, self._namespace = Broker(self.settings), Namespace(self.settings)
        self._stores = [RedisStore(self._namespace, shard) for shard in range(shards)]
        self._latest: list[tuple[str | None, Header]] = [(None, Header())] * shards
        self._workers: list[Process] = []

    async def __aenter__(self) -> Self:
        try:
            self._namespace.check()
            self._topic = await self._broker.ensure(self.settings.topic, 1)
        except UnavailableError as error:
            raise TrustmonError(
                f"{error}. Run `make stack-up`, or set TRUSTMON_CLUSTER_KAFKA and "
                "TRUSTMON_CLUSTER_REDIS"
            ) from None
        self.push_async_callback(self._clean_up)
        return self

    async def start_worker(self) -> Process:
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), asyncio.subprocess.PIPE)
        command = (sys.executable, "-m", f"{__package__}.metered", "worker")
        worker = await asyncio.create_subprocess_exec(
            *command,
            env=plain_environment() | self._variables,
            **pipes,  # type: ignore[arg-type]
        )
        self._workers.append(worker)
        return worker

    async def kill(self, worker: Process) -> None:
        self._workers.remove(worker)
        with suppress(ProcessLookupError):
            worker.kill()
        await worker.wait()

    @asynccontextmanager
    async def loading(self, values: Iterable[bytes]) -> AsyncIterator[None]:
        """Write records in a transaction, which workers see all at once when the block ends."""
        topic = self.settings.topic
        producer = AIOKafkaProducer(
            bootstrap_servers=self.settings.kafka,
            transactional_id=topic,
            transaction_timeout_ms=900_000,
        )
        async with producer, producer.transaction():
            batch = producer.create_batch()  # of the default size, as a user's producer makes them
            for value in values:
                while batch.append(key=None, value=value, timestamp=None) is None:
                    await producer.send_batch(batch, topic, partition=0)
                    batch = producer.create_batch()
            sent = await (await producer.send_batch(batch, topic, partition=0))
            self._end = sent.offset + batch.record_count()
            yield

    async def learned(self) -> None:
        """Wait until Redis holds all that was loaded."""
        source = self._topic.source(0)
        await self.until(lambda h: Progress.load(h.position).mark(source).offset >= self._end)

    async def until(self, condition: Callable[[Header], bool]) -> None:
        """Wait until each shard's latest commit meets a condition."""
        deadline = time.monotonic() + DEADLINE
        while not all(map(condition, self._headers())):
            for worker in self._workers:
                if worker.returncode is not None:
                    raise TrustmonError(f"the worker ended: {(await worker.communicate())[1]!r}")
            if time.monotonic() > deadline:
                raise TrustmonError(f"the worker was not done after {DEADLINE} s")
            await asyncio.sleep(0.05)

    def _headers(self) -> list[Header]:
        for shard, store in enumerate(self._stores):
            with suppress(GoneError):
                for last in store.read()[-1:]:
                    if last.id != self._latest[shard][0]:
                        self._latest[shard] = last.id, Reader(last.chunks()).commit.header
        return [header for _, header in self._latest]

    async def _clean_up(self) -> None:
        while self._workers:
            await self.kill(self._workers[0])
        await self._broker.close()
        admin = AIOKafkaAdminClient(bootstrap_servers=self.settings.kafka)
        await admin.start()
        ours = [f"{group_of(self.settings)}.{end}" for end in ("shards", "routes", "dead-letters")]
        await admin.delete_topics([self.settings.topic, *ours])
        await admin.close()
        client = self._namespace.client
        for key in client.scan_iter(self._namespace.key("*")):
            client.unlink(key)


async def cpu_seconds(worker: Process) -> float:
    assert worker.stdin and worker.stdout
    worker.stdin.write(b"\n")
    return float(await worker.stdout.readline())
