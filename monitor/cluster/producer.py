"""Write calls to the topic."""

from typing import Self
from uuid import uuid4

import pyarrow as pa

from monitor.cluster.kafka.broker import Broker, Topic
from monitor.cluster.kafka.sender import Record, Sender
from monitor.cluster.notes import Note
from monitor.cluster.pieces import cut
from monitor.inputs.calls import as_reported
from monitor.inputs.ipc import MAGIC, encode_arrow
from monitor.settings.cluster import ClusterSettings

PARTITIONS = 6
RECORD_BYTES = 900_000  # Kafka's default limit is a little over a million


def own_topic(topic: str) -> str:
    """Where fronts write the calls for a topic. One that is not named as ours may be borrowed."""
    return topic if topic.startswith("trustmon.") else f"trustmon.{topic[:230]}.reported"


class CallProducer:
    """Writes Arrow records to one partition, so that the calls keep their order.

        async with CallProducer(settings.cluster) as producer:
            await producer.send(calls)

    A topic that holds another program's records is only borrowed, and its calls go to `own_topic`.
    It waits up to `timeout` seconds for a Kafka that has gone away.
    """

    def __init__(self, settings: ClusterSettings, lane: int = 0, timeout: float = 60.0) -> None:
        self.broker = Broker(settings)
        self.topic, self._lane = settings.topic, lane
        self._sender = Sender(settings, timeout)
        self._partition = 0

    async def connect(self) -> Topic:
        """Find the topic, or create it."""
        topic = await self.broker.ensure(self.topic, PARTITIONS)
        if (own := own_topic(self.topic)) != self.topic and await self._may_be_borrowed(topic):
            self.topic, topic = own, await self.broker.ensure(own, PARTITIONS)
        self._partition = self._lane % topic.partitions
        return topic

    async def send(self, calls: pa.RecordBatch | None, note: Note | None = None) -> None:
        """Return once Kafka has all the calls, and then the note.

        Calls that have an `arrival` came together, and it becomes their records' timestamp.
        """
        if calls is not None and len(calls):
            arrival = calls["arrival"][-1].as_py() if "arrival" in calls.schema.names else None
            for piece in cut(as_reported(calls), RECORD_BYTES):
                await self._sender.send(self._record(encode_arrow(piece))._replace(time=arrival))
        if note is not None:
            await self._sender.send(self._record(None)._replace(headers=[note.header()]))

    async def close(self) -> None:
        await self._sender.close()
        await self.broker.close()

    async def __aenter__(self) -> Self:
        await self.connect()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def _may_be_borrowed(self, topic: Topic) -> bool:
        if records := await self.broker.oldest_records(topic):
            return any(value and value[:4] != MAGIC for _, value in records)
        return any(await self.broker.ends(topic))  # retention has left no sign of whose it is

    def _record(self, value: bytes | None) -> Record:
        # A compacted topic demands a key, and keeps every record whose key is unique.
        return Record(self.topic, self._partition, value, key=uuid4().hex.encode())
