"""Seeded calls that keep flowing, by Kafka and by HTTP, whatever is down."""

import asyncio
import json
import random
import threading
from collections import Counter
from contextlib import suppress

import aiohttp
import pyarrow as pa
from aiokafka import AIOKafkaProducer

from monitor.inputs.records import encode_arrow

MAX_ROUNDS = 50_000


class Traffic(threading.Thread):
    """`sent` and `bad` count what was acknowledged. Services come and go, and some change group."""

    def __init__(self, seed, kafka, topic, fronts):
        super().__init__(daemon=True)
        self.sent, self.bad = Counter(), 0
        self._seed, self._kafka, self._topic, self._fronts = seed, kafka, topic, fronts
        self._is_over = threading.Event()
        self._has_finished = False

    def finish(self):
        self._is_over.set()
        self.join(120)
        assert self._has_finished

    def run(self):
        async def send():
            await asyncio.gather(self._to_kafka(), self._to_fronts())
            self._has_finished = True

        asyncio.run(send())

    async def _rounds(self, dice):
        for turn in range(MAX_ROUNDS):
            if self._is_over.is_set():
                return
            services = [turn // 100 + dice.randrange(20) for _ in range(dice.randint(1, 60))]
            calls = [
                {
                    "service": f"service-{n}",
                    "group": dice.choice([f"group-{n % 7}"] * 4 + [None, f"group-{turn // 300}"]),
                    "user": f"user-{dice.randrange(5)}",
                    "response_time": dice.uniform(0.1, 1.5),
                }
                for n in services
            ]
            yield turn, calls
            self.sent.update(call["service"] for call in calls)
            await asyncio.sleep(0.05)

    async def _to_kafka(self):
        """These calls have no ids, so only the cluster's own bookkeeping counts them once."""
        dice = random.Random(self._seed)
        producer = AIOKafkaProducer(
            bootstrap_servers=self._kafka, enable_idempotence=True, request_timeout_ms=600_000
        )
        async with producer:
            async for _, calls in self._rounds(dice):
                lines = [json.dumps(call).encode() for call in calls]
                arrow = encode_arrow(pa.RecordBatch.from_pylist(calls))
                values = dice.choice([lines, [b"\n".join(lines)], [arrow]])
                if dice.random() < 0.1:
                    values.append(b'{"service": "bad", "response_time": -1}')
                    self.bad += 1
                keys = (dice.choice([None, dice.randbytes(4)]) for _ in values)
                sends = [await producer.send(self._topic, value, next(keys)) for value in values]
                await asyncio.gather(*sends)

    async def _to_fronts(self):
        """These have ids, as they must for a client that repeats a request with no answer."""
        dice = random.Random(self._seed + 1)
        async with aiohttp.ClientSession() as session:
            async for turn, calls in self._rounds(dice):
                body = [call | {"id": f"{turn}/{n}"} for n, call in enumerate(calls)]
                while not await _post(session, random.choice(self._fronts), body):  # noqa: ASYNC110
                    await asyncio.sleep(0.2)


async def _post(session, url, body):
    with suppress(aiohttp.ClientError):
        async with session.post(f"{url}/v1/invocations", json=body) as reply:
            assert reply.ok or reply.status in (429, 503), await reply.text()
            return reply.ok
    return False
