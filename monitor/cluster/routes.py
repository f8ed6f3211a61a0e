"""Which shard each service lives in."""

import asyncio
import zlib
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from monitor.cluster.kafka.broker import Broker, Topic
from monitor.cluster.kafka.sender import Record, Sender
from monitor.inputs.calls import UNGROUPED

SLOTS = 1 << 24
_CLAIM = np.dtype([("slot", "<u4"), ("shard", "u1")])
_CLAIMS_A_RECORD = 1_000_000


class Routes:
    """A service goes to the shard of the group that it first names, and stays there.

    Following each call's own group would split a service whose calls do not all name the same
    one. Decoders agree through a log of claims in Kafka, where the first claim wins. They claim
    the slot of the name's hash, which bounds the table and the log whatever names arrive; a
    service that shares a slot may live apart from its group, like one whose group has changed.
    """

    def __init__(self, topic: Topic, shards: int, broker: Broker, sender: Sender) -> None:
        self._topic, self._shards = topic, shards
        self._broker, self._sender = broker, sender
        self._homes = np.zeros(SLOTS, np.uint8)  # 0 while unclaimed, else the shard plus one
        self._offset = 0
        self._claiming = asyncio.Lock()

    async def load(self) -> bool:
        """Read the log, and say whether it has any claims."""
        [end] = await self._broker.ends(self._topic)
        await self._read_to(end)
        return end > 0

    async def settle(self, residents: Sequence[pa.ChunkedArray]) -> None:
        """Claim, for each shard, the services that its state already holds."""
        slots = [_hashes(names) % SLOTS for names in residents]
        shards = np.repeat(np.arange(len(slots)), [len(part) for part in slots])
        await self._claim(np.concatenate(slots), shards)

    async def shards_of(self, calls: pa.RecordBatch) -> np.ndarray:
        """Each call's shard. Every decoder gives the same answer, now and later."""
        services = pc.dictionary_encode(calls["service"])
        slots = (_hashes(services.dictionary) % SLOTS)[services.indices.to_numpy()]
        if (new := np.flatnonzero(self._homes[slots] == 0)).size:
            groups = pa.nulls(len(new), pa.string())
            if "group" in calls.schema.names:
                groups = calls["group"].take(new).cast(pa.string())
            named_first = np.argsort(groups.is_null().to_numpy(False), kind="stable")
            claimed, first = np.unique(slots[new][named_first], return_index=True)
            groups = groups.take(named_first[first]).fill_null(UNGROUPED)
            await self._claim(claimed, _hashes(groups) % self._shards)
        return self._homes[slots] - 1

    async def _claim(self, slots: np.ndarray, shards: np.ndarray) -> None:
        claims = np.rec.fromarrays([slots, shards], dtype=_CLAIM)
        async with self._claiming:
            for start in range(0, len(claims), _CLAIMS_A_RECORD):
                value = claims[start : start + _CLAIMS_A_RECORD].tobytes()
                await self._read_to(await self._sender.send(Record(self._topic.name, 0, value)) + 1)

    async def _read_to(self, end: int) -> None:
        while self._offset < end:
            for offset, value in await self._broker.read(self._topic, self._offset):
                claims = np.frombuffer(value, _CLAIM)
                claims = claims[self._homes[claims["slot"]] == 0]
                self._homes[claims["slot"]] = claims["shard"] + 1
                self._offset = offset + 1


def _hashes(names: pa.Array) -> np.ndarray:
    return np.fromiter(map(zlib.crc32, names.cast(pa.binary()).to_pylist()), np.int64, len(names))
