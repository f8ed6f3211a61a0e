"""How far a shard has read. It is committed with the engine's state."""

import logging
from collections.abc import Iterable
from math import inf
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa

from monitor.cluster.envelopes import Envelope, Place
from monitor.errors import InputError
from monitor.inputs.calls import Batch, concat_calls
from monitor.inputs.expansion import JOINED_BYTES, expanded_bytes
from monitor.trust_monitor import TrustMonitor

SMALL_BATCH = 2000

log = logging.getLogger(__name__)


class Progress(msgspec.Struct):
    """The marks make a repeat harmless, whether a decoder sent it twice or we read it twice."""

    topic: str = ""
    """The id of the topic of shards in which `offset` lies."""
    offset: int = 0
    marks: dict[str, Place] = {}
    """For each partition of calls, the place before which all is learned."""
    times: dict[str, float] = {}
    """For each partition of calls, the time that it has reached."""
    missing: int = 0
    """Records of calls that Kafka deleted before they were learned."""
    last_call: float = 0.0
    """When a call last reached any shard, by the wall clock. The header's is for this one only."""

    @classmethod
    def load(cls, position: dict[str, Any]) -> "Progress":
        return msgspec.convert(position, cls)

    def dump(self) -> dict[str, Any]:
        return msgspec.to_builtins(self)

    def mark(self, source: str) -> Place:
        return self.marks.get(source, Place(0))

    def apply(self, envelopes: Iterable[Envelope], monitor: TrustMonitor) -> None:
        """Learn whatever parts of some envelopes the monitor has not had."""
        batcher = _Batcher(monitor)
        for envelope in envelopes:
            mark = self._resume_at(envelope)
            if envelope.end <= mark:
                continue
            if envelope.times is not None:
                if (calls := envelope.calls_from(mark)) is not None:
                    batcher.add(calls, self._horizon(envelope, earliest=envelope.times[0]))
                self.times[envelope.source] = envelope.times[1]
            monitor.count_rejected(envelope.rejected_from(mark))
            if envelope.retire or envelope.delete or envelope.silence or envelope.unsilence:
                batcher.flush()
                _make_changes(envelope, monitor)
            self.marks[envelope.source] = envelope.end
        batcher.flush()

    def _resume_at(self, envelope: Envelope) -> Place:
        """The source's mark, moved over any gap before the envelope."""
        mark = self.marks.setdefault(
            envelope.source, envelope.start if envelope.is_first else Place(0)
        )
        if envelope.start <= mark:
            return mark
        lost = max(envelope.start.offset - mark.offset, 1)
        log.error("Kafka's retention deleted %d records of calls before they were learned", lost)
        self.missing += lost
        self.marks[envelope.source] = envelope.start
        return envelope.start

    def _horizon(self, envelope: Envelope, earliest: float) -> float:
        """The time reached by the slowest other partition that still has records waiting."""
        waiting = (
            source
            for source, end in envelope.ends.items()
            if source != envelope.source and self.mark(source).offset < end
        )
        return min((self.times.setdefault(source, earliest) for source in waiting), default=inf)


def _make_changes(envelope: Envelope, monitor: TrustMonitor) -> None:
    if envelope.retire:
        monitor.retire(envelope.retire)
    if envelope.delete:
        monitor.delete(envelope.delete)
    if envelope.unsilence:
        monitor.unsilence(envelope.unsilence)
    if envelope.silence:
        try:
            monitor.silence(envelope.silence)
        except InputError as error:  # raising would stop each worker that came to this record
            log.error("ignoring the silence %r: %s", envelope.silence.id, error)


class _Batcher:
    """Joins small batches, as a trickle leaves them: each `learn` has a fixed cost."""

    def __init__(self, monitor: TrustMonitor) -> None:
        self._monitor = monitor
        self._batches: list[pa.RecordBatch] = []
        self._horizons: list[float] = []
        self._size = 0

    def add(self, calls: pa.RecordBatch, horizon: float) -> None:
        # Joining a large batch would cost more than it saves.
        size = JOINED_BYTES if len(calls) > SMALL_BATCH else expanded_bytes(calls)
        if self._size + size > JOINED_BYTES:
            self.flush()
        self._batches.append(calls)
        self._horizons.append(horizon)
        self._size += size

    def flush(self) -> None:
        if self._batches:
            horizons = np.repeat(self._horizons, [len(calls) for calls in self._batches])
            calls = concat_calls(self._batches).append_column("horizon", pa.array(horizons))
            self._monitor.learn(Batch(calls))
            self._batches, self._horizons, self._size = [], [], 0
