"""A Faust consumer whose events are whole fetches.

Faust spends about 100 µs on an event, which is far more than a call costs. And offsets are the
lanes' business: Faust neither commits nor seeks here.
"""

import asyncio
import itertools
import logging
import time
from collections import Counter
from collections.abc import Callable
from typing import Any

from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition
from aiokafka.coordinator.assignors.roundrobin import RoundRobinPartitionAssignor
from faust.transport.drivers import aiokafka as driver

from monitor.cluster.kafka.connection import client_options, kafka_errors
from monitor.cluster.kafka.inflation import has_room, in_columns
from monitor.cluster.kafka.lanes import Cursor, Fetch, in_thread_of
from monitor.cluster.kafka.unpacking import Records
from monitor.errors import TrustmonError, UnavailableError
from monitor.retries import PAUSE

POLL_MS, BACKLOG_POLL_MS = 100, 20
"""How long a broker may wait for records. The next request waits too, even for a backlog."""
IDLE_FETCH = 5.0
"""A quiet partition gives an empty fetch this often."""

log = logging.getLogger(__name__)
FAUST_LOG = logging.getLogger("faust")
FAUST_LOG.setLevel(logging.ERROR)


class _Thread(driver.AIOKafkaConsumerThread):
    logger = FAUST_LOG

    def _create_consumer(self, loop: Any) -> AIOKafkaConsumer:
        cluster = self.app.cluster  # type: ignore[attr-defined]
        session = int(cluster.session_timeout * 1000)
        return AIOKafkaConsumer(
            group_id=self.app.conf.id,
            partition_assignment_strategy=[RoundRobinPartitionAssignor],  # spreads each topic
            isolation_level="read_committed",
            enable_auto_commit=False,
            auto_offset_reset="earliest",
            session_timeout_ms=session,
            heartbeat_interval_ms=session // 8,
            request_timeout_ms=session + 10_000,  # a join waits for the slowest member
            metadata_max_age_ms=10_000,
            max_partition_fetch_bytes=4 << 20,
            fetch_min_bytes=256 << 10,  # so that a trickle is gathered into ten fetches a second
            fetch_max_wait_ms=POLL_MS,
            retry_backoff_ms=250,
            **client_options(cluster),
        )


class FetchConsumer(driver.Consumer):
    """Reads for the cursors that are hungry."""

    logger = FAUST_LOG
    on_assigned: Callable[[set[TopicPartition]], None]

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.cursors: dict[TopicPartition, Cursor] = {}
        self._serials = itertools.count(1)
        self._served: dict[TopicPartition, float] = {}
        self._positions: dict[TopicPartition, tuple[Any, int]] = {}

    @property
    def client(self) -> AIOKafkaConsumer:
        return self._thread._ensure_consumer()

    async def check(self) -> None:
        """Raise the group's fatal errors, on which Faust would hang, and stay in the group."""

        async def look(client: AIOKafkaConsumer) -> None:
            for task in (client._coordinator._coordination_task, client._fetcher._fetch_task):
                if task.done():
                    raise TrustmonError(f"Kafka's client ended ({task}): start the worker again")
            with client._subscription.fetch_context():  # counts as a poll
                client._coordinator.check_errors()

        if (client := self._thread._consumer) is not None and client._coordinator is not None:
            async with kafka_errors():
                await in_thread_of(client, look(client))

    def _new_consumer_thread(self) -> _Thread:
        return _Thread(self, loop=self.loop, beacon=self.beacon)

    async def seek_to_committed(self) -> dict[Any, int]:
        return {}

    def verify_event_path(self, now: float, tp: Any) -> None:
        """Faust's warnings about slow commits and fetches do not apply."""

    def resume_flow(self) -> None:
        """End a rebalance. Faust has dropped the events that waited, so fetch them again."""
        for cursor in self.cursors.values():
            cursor.seek(cursor.waiting[0].start if cursor.waiting else cursor.next)
        self.on_assigned(self.client.assignment())
        super().resume_flow()

    def highwater(self, tp: Any) -> int:
        return 0  # only for Faust's sensors, and the real one raises during a rebalance

    async def _getmany(self, active_partitions: Any, timeout: float) -> Any:  # noqa: ASYNC109
        held = Counter[str]()
        for key, cursor in self.cursors.items():
            held[key.topic] += sum(fetch.records.nbytes for fetch in cursor.waiting)
        hungry = {k: c for k, c in self.cursors.items() if c.is_hungry and has_room(held[k.topic])}
        laps = {key: cursor.lap for key, cursor in hungry.items()}
        offsets = {key: cursor.next or 0 for key, cursor in hungry.items()}
        is_busy = any(c.waiting for key, c in self.cursors.items() if key not in hungry)
        has_backlog = any(fetch.is_behind for c in self.cursors.values() for fetch in c.waiting)
        self.client._fetcher._fetch_max_wait_ms = BACKLOG_POLL_MS if has_backlog else POLL_MS
        try:
            async with kafka_errors(timeout=None):  # it waits for a rebalance to end
                read = self._read(offsets, held, wait=0.01 if is_busy else 0.25)
                stretches = await in_thread_of(self.client, read)
        except UnavailableError as error:
            log.warning("%s; reading again", error)
            await asyncio.sleep(PAUSE)
            return {}
        events, now = {}, time.monotonic()
        for key, (start, end, records, is_behind) in stretches.items():
            cursor = hungry[key]
            is_due = end != cursor.next or now > self._served.get(key, 0) + IDLE_FETCH
            if cursor.lap == laps[key] and is_due:
                fetch = Fetch(cursor, start, end, records, is_behind)
                cursor.next, self._served[key] = end, now
                cursor.waiting.append(fetch)
                # Faust drops an event whose offset is below the last, so they get serial numbers.
                serial = next(self._serials)
                events[key] = [ConsumerRecord(*key, serial, 0, 0, None, fetch, None, 0, 1, ())]
        return events

    async def _read(
        self, offsets: dict[TopicPartition, int], held: Counter[str], wait: float
    ) -> dict[TopicPartition, tuple[int, int, Records, bool]]:
        """Read each partition from its offset. This runs in the consumer's thread."""
        client = self.client
        assignment = client._subscription.subscription.assignment
        offsets = {key: offsets[key] for key in offsets.keys() & client.assignment()}
        if not offsets:
            await asyncio.sleep(wait)
            return {}
        for key, offset in offsets.items():
            if self._positions.pop(key, None) != (assignment, offset):
                client.seek(key, offset)
        with in_columns(held):
            fetched = await client.getmany(*offsets, timeout_ms=wait * 1000)
        if client._subscription.subscription.assignment is not assignment:
            return {}  # a rebalance has moved the positions
        stretches = {}
        for key, offset in offsets.items():
            state, records = assignment.state_value(key), fetched.get(key) or Records()
            end = state.position if state.has_valid_position else offset
            start = int(records.offsets[0]) if records else end
            if start > offset:  # transactions and compaction skip offsets, and lose nothing
                start = min(start, max(offset, (await client.beginning_offsets([key]))[key]))
            stretches[key] = start, end, records, end < (state.lso or 0)
        self._positions |= {key: (assignment, end) for key, (_, end, *_) in stretches.items()}
        return stretches
