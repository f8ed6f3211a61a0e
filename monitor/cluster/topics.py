"""The Kafka topics of a namespace."""

import asyncio
from dataclasses import dataclass

from monitor.cluster.kafka.broker import Broker, Topic
from monitor.cluster.kafka.sender import MAX_RECORD_BYTES
from monitor.cluster.producer import PARTITIONS, own_topic
from monitor.errors import StateError
from monitor.settings.cluster import ClusterSettings
from monitor.state.redis import Namespace

_LOG = {"cleanup.policy": "delete", "max.message.bytes": MAX_RECORD_BYTES}


def group_of(settings: ClusterSettings) -> str:
    """The workers' consumer group, whose name also begins those of the namespace's topics."""
    return f"trustmon.{settings.namespace}"


@dataclass(frozen=True)
class Topics:
    calls: tuple[Topic, ...]
    """The topic in the settings and, if that may be borrowed, the one that fronts write to."""
    shards: Topic
    """Decoded calls, with one partition a shard."""
    routes: Topic
    dead_letters: Topic

    @classmethod
    async def ensure(
        cls, broker: Broker, settings: ClusterSettings, namespace: Namespace
    ) -> "Topics":
        """Create what is missing, and refuse a change in the number of shards."""
        prefix, stored = group_of(settings), await asyncio.to_thread(namespace.shards)
        if stored and settings.shards:
            await asyncio.to_thread(namespace.fix_shards, settings.shards)
        shards = await broker.ensure(f"{prefix}.shards", settings.shards or stored or 1, _LOG)
        if (wanted := settings.shards or stored) and wanted != shards.partitions:
            raise StateError(
                f"the topic {shards.name} has {shards.partitions} partition(s), one a shard, "
                f"not {wanted}: use a new --namespace"
            )
        names = dict.fromkeys([settings.topic, own_topic(settings.topic)])
        return cls(
            calls=tuple([await broker.ensure(name, PARTITIONS) for name in names]),
            shards=shards,
            routes=await broker.ensure(
                f"{prefix}.routes", 1, _LOG | {"retention.ms": -1, "retention.bytes": -1}
            ),
            dead_letters=await broker.ensure(f"{prefix}.dead-letters", 1, _LOG),
        )
