"""The first stage: from records of calls to envelopes for the shards."""

import asyncio
import logging
import time
from collections import Counter, defaultdict, deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from msgspec.structs import replace

from monitor.cluster import metrics
from monitor.cluster.dead_letters import send_dead_letters
from monitor.cluster.envelopes import Envelope, Place
from monitor.cluster.kafka.lanes import Cursor, Fetch
from monitor.cluster.kafka.sender import Record, Sender
from monitor.cluster.kafka.unpacking import Records
from monitor.cluster.notes import Note, note_of
from monitor.cluster.routes import Routes
from monitor.cluster.topics import Topics
from monitor.errors import UnavailableError
from monitor.inputs.calls import Rejection, stamp_arrival
from monitor.inputs.records import Decoded, decode_records
from monitor.inputs.rows import Malformed
from monitor.retries import PAUSE, retry
from monitor.settings.inputs import InputsSettings

KEPT_ENDS = 60
"""A decoder that is more polls of the topic's ends behind than this believes every timestamp."""

log = logging.getLogger(__name__)


@dataclass
class Decoding:
    """What a worker's decoders share."""

    settings: InputsSettings
    topics: Topics
    sender: Sender
    routes: Routes | None
    polls: deque[tuple[float, dict[str, int]]] = field(
        default_factory=lambda: deque(maxlen=KEPT_ENDS)
    )
    """Recent times, oldest first, each with where the partitions of calls ended just after."""
    skipped: Counter[str] = field(default_factory=Counter)

    def count_skipped(self, skipped: Counter[str]) -> None:
        """Count rows that are no calls, and log each reason's total whenever it has doubled."""
        for reason, count in skipped.items():
            before = self.skipped[reason]
            self.skipped[reason] += count
            metrics.ROWS_SKIPPED.labels(reason).inc(count)
            if (before + count).bit_length() > before.bit_length():
                log.warning("Rows skipped so far: %d, %s", before + count, reason)

    @property
    def ends(self) -> dict[str, int]:
        return self.polls[-1][1] if self.polls else {}

    def earliest_arrival(self, source: str, offset: int) -> float:
        """The last time at which a record is known not to have been in Kafka yet, or 0."""
        return next((at for at, ends in reversed(self.polls) if ends.get(source, 0) <= offset), 0.0)


class Decoder:
    """Decodes one partition of calls.

    A shard gets its envelopes in order, each only once Kafka has the one before, and the offset
    is committed after all of them. So a crash repeats envelopes, and never skips one.
    """

    def __init__(self, cursor: Cursor, shared: Decoding) -> None:
        self._cursor, self._shared = cursor, shared
        self._source = cursor.topic.source(cursor.partition)
        self._origin: int | None = None
        self._done = 0
        self._is_behind = False

    async def run(self) -> None:
        """Find where to begin, and keep the group's offset up to date."""
        committed = await retry(self._cursor.committed)
        if committed is None:
            committed = self._origin = await retry(self._cursor.oldest)
        self._done, reported = committed, None
        self._cursor.seek(committed)
        while True:
            await asyncio.sleep(PAUSE)
            if (done := self._done) != reported and await self._cursor.commit(done):
                reported = done

    async def handle(self, fetch: Fetch) -> None:
        self._is_behind = fetch.is_behind
        try:
            await self._forward(fetch)
            self._done = fetch.end
        except UnavailableError as error:
            log.warning("%s; sending partition %d again", error, self._cursor.partition)
            await asyncio.sleep(PAUSE)
            self._cursor.seek(self._done)

    async def _forward(self, fetch: Fetch) -> None:
        records, start = fetch.records, fetch.start
        notes = {n: note for n, value in records.notes.items() if (note := note_of(value))}
        stamps, first, noted = _timestamps(records), 0, deque(notes)
        # An operator's change ends a stretch, to keep its place among the calls.
        stops = deque([*(n + 1 for n, note in notes.items() if note.is_change), len(records)])
        while True:
            part = slice(first, stops[0])
            decoded = _decode(records.values[part], self._shared.settings, stamps[part])
            part = slice(first, first := first + decoded.records)
            end = int(records.offsets[first - 1]) + 1 if first < len(records) else fetch.end
            own = {}
            while noted and noted[0] < first:
                own[noted[0] - part.start] = notes[noted[0]]
                noted.popleft()
            await self._send(records.take(part), own, stamps[part], decoded, start, end)
            if first == len(records):
                return
            if stops[0] == first:
                stops.popleft()
            start = self._done = end
            del decoded  # or two would be in memory

    async def _send(
        self,
        records: Records,
        notes: dict[int, Note],
        stamps: np.ndarray,
        decoded: Decoded,
        start: int,
        end: int,
    ) -> None:
        shared, source = self._shared, f"{self._cursor.topic.name}/{self._cursor.partition}"
        # A producer whose clock is behind stamps its records as wrongly as its calls.
        arrivals = np.maximum(stamps, shared.earliest_arrival(self._source, start))
        calls = stamp_arrival(decoded.batch.calls, arrivals[decoded.record])
        refused = _by_record(decoded)
        for warning in decoded.batch.warnings:
            _warn_once(warning)
        shared.count_skipped(decoded.batch.skipped)
        await send_dead_letters(shared.sender, shared.topics.dead_letters, source, records, refused)
        metrics.CALLS.inc(len(calls))
        metrics.DEAD_LETTERS.inc(len(refused))

        note = notes.get(len(records) - 1) or Note()
        blank = Envelope(
            self._source,
            Place(start),
            Place(end),
            is_first=start == self._origin,
            retire=note.retire,
            delete=note.delete,
            silence=note.silence,
            unsilence=note.unsilence,
            times=tuple(pc.min_max(calls["time"]).as_py().values()) if len(calls) else None,
            ends=shared.ends,
            is_behind=self._is_behind,
        )
        first = replace(blank, rejected=_count(records, refused, notes))
        offsets = records.offsets[decoded.record]
        parts = enumerate(await self._split(calls, offsets))
        queues = [(blank if shard else first).fill(*part) for shard, part in parts]
        # One envelope a shard is under way at a time, so that none can overtake a failed one.
        while wave := [
            Record(shared.topics.shards.name, shard, envelope.encode())
            for shard, queue in enumerate(queues)
            if (envelope := next(queue, None))
        ]:
            await shared.sender.send(*wave)

    async def _split(
        self, calls: pa.RecordBatch, offsets: np.ndarray
    ) -> list[tuple[pa.RecordBatch, np.ndarray]]:
        if self._shared.routes is None:
            return [(calls, offsets)]
        shards = await self._shared.routes.shards_of(calls)
        rows = (np.flatnonzero(shards == n) for n in range(self._shared.topics.shards.partitions))
        return [(calls.take(part), offsets[part]) for part in rows]


def _decode(values: Sequence[Any], settings: InputsSettings, stamps: np.ndarray) -> Decoded:
    """Decode the first records. A fault of ours costs the record that meets it, not the worker."""
    try:
        return decode_records(values, settings, stamps)
    except Exception as error:
        why = f"trustmon failed on this record ({type(error).__name__})"
        if not (half := len(values) // 2):
            log.exception("%s, which becomes a dead letter", why)
    if half:
        return _decode(values[:half], settings, stamps[:half])
    return decode_records([Malformed(why)], settings, stamps)


@lru_cache(maxsize=100)
def _warn_once(warning: str) -> None:
    log.warning("%s", warning)


def _by_record(decoded: Decoded) -> dict[int, list[Rejection]]:
    refused = defaultdict(list)
    for index, rejection in zip(decoded.rejected_records, decoded.batch.rejections, strict=True):
        refused[index].append(rejection)
    return refused


def _timestamps(records: Records) -> np.ndarray:
    """The records' timestamps. A producer's clock may be wrong, so ours is the limit."""
    stamps, now = records.timestamps / 1000, time.time()
    return np.where(stamps > 0, np.minimum(stamps, now), now)


def _count(
    records: Records, refused: dict[int, list[Rejection]], notes: dict[int, Note]
) -> dict[str, list[tuple[int, int]]]:
    """The rows that this decoder or a front refused, as an envelope lists them."""
    here = ((index, Counter(r.reason for r in rows)) for index, rows in refused.items())
    at_fronts = ((index, note.rejected) for index, note in notes.items())
    rejected = defaultdict(list)
    for index, counts in (*here, *at_fronts):
        for reason, count in counts.items():
            rejected[reason].append((int(records.offsets[index]), count))
    return dict(rejected)
