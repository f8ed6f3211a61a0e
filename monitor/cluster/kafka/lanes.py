"""A lane is the work on one partition. It says where to read, and is handed whole fetches."""

import asyncio
from collections.abc import Coroutine
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.protocol.commit import OffsetCommitRequest

from monitor.cluster.kafka.broker import Topic
from monitor.cluster.kafka.connection import kafka_errors
from monitor.cluster.kafka.unpacking import Records
from monitor.errors import UnavailableError

T = TypeVar("T")
MAX_WAITING = 2
"""A partition is not read while this many of its fetches wait, so overload stays in Kafka."""


class Cursor:
    """A lane's place in its partition, and its line to the consumer group."""

    def __init__(self, topic: Topic, partition: int, consumer: AIOKafkaConsumer) -> None:
        self.topic, self.partition = topic, partition
        self.key = TopicPartition(topic.name, partition)
        self.next: int | None = None
        """Where the next fetch begins."""
        self.waiting: list[Fetch] = []
        self.lap = 0
        """Counts the seeks, to tell a fetch that was under way during one."""
        self._consumer = consumer

    @property
    def is_hungry(self) -> bool:
        return self.next is not None and len(self.waiting) < MAX_WAITING

    def seek(self, offset: int | None) -> None:
        """Void the fetches that wait, and read from an offset, or not at all."""
        self.next, self.waiting = offset, []
        self.lap += 1

    async def committed(self) -> int | None:
        """The group's offset, unless it has none or that belongs to an earlier topic."""
        found = await self._ask(self._consumer._coordinator.fetch_committed_offsets([self.key]))
        offset, topic_id = found.get(self.key, (None, None))
        return offset if topic_id in ("", self.topic.id) and offset >= 0 else None

    async def commit(self, offset: int) -> bool:
        """Set the group's offset, and say whether Kafka took it."""
        try:
            return await self._ask(self._commit(offset))
        except UnavailableError:
            return False

    async def oldest(self) -> int:
        return (await self._ask(self._consumer.beginning_offsets([self.key])))[self.key]

    async def end(self) -> int:
        return (await self._ask(self._consumer.end_offsets([self.key])))[self.key]

    async def _commit(self, offset: int) -> bool:
        # When a commit crosses a rebalance, aiokafka's own `commit` rejoins as a new member. That
        # starts another rebalance, which the next commit crosses, and so on for minutes.
        consumer, group = self._consumer, self._consumer._coordinator
        if consumer._subscription.reassignment_in_progress or self.key not in consumer.assignment():
            return False
        offsets = [(self.topic.name, [(self.partition, offset, self.topic.id)])]
        request = OffsetCommitRequest(
            group.group_id, group.generation, group.member_id, -1, offsets
        )
        [(_, [(_, error)])] = (await group._send_req(request)).topics
        return not error

    async def _ask(self, question: Coroutine[Any, Any, T]) -> T:
        async with kafka_errors():
            return await in_thread_of(self._consumer, question)


@dataclass(frozen=True, eq=False)
class Fetch:
    """All the records of a partition from `start` up to `end`. Offsets may skip."""

    cursor: Cursor
    start: int
    """Past the last fetch's end only if Kafka has deleted the records between."""
    end: int
    records: Records
    is_behind: bool
    """Whether Kafka had more to give."""

    @property
    def is_current(self) -> bool:
        """Whether it is the next one that its lane needs."""
        return self.cursor.waiting[:1] == [self]


class Lane(Protocol):
    async def run(self) -> None:
        """Do all but the handling of fetches, beginning with a `seek`, until cancelled."""

    async def handle(self, fetch: Fetch) -> None:
        """Work on the next fetch."""


async def in_thread_of(consumer: AIOKafkaConsumer, work: Coroutine[Any, Any, T]) -> T:
    """Faust gives the consumer a thread of its own, which keeps heartbeats regular."""
    return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(work, consumer._loop))
