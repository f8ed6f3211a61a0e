"""From Kafka to Redis by a real worker, beside Faust and Quix Streams. Needs `make stack-up`."""

import asyncio
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from importlib.util import find_spec
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from monitor.cluster.pieces import cut
from monitor.cluster.producer import RECORD_BYTES
from monitor.errors import TrustmonError
from monitor.inputs.records import encode_arrow, encode_json_lines
from replay.benchmarks import streaming
from replay.benchmarks.frame import Bench, Peer, Result
from replay.benchmarks.streaming.trial import DEADLINE, Trial, cpu_seconds

LINES_A_RECORD = 1000
SERVICES, USERS = 2000, 100


class Rates(NamedTuple):
    wall: float
    cpu: float


def run(bench: Bench) -> Iterator[Result]:
    kafka = os.environ.get("TRUSTMON_CLUSTER_KAFKA", "127.0.0.1:9092")
    redis = os.environ.get("TRUSTMON_CLUSTER_REDIS", "redis://127.0.0.1:6379")
    trial = partial(Trial, kafka, redis)
    count = bench.pick(2_000, 1_000_000, 4_000_000)
    few, fleet = bench.calls(count), _fleet(count, bench.seed)
    stock = asyncio.run(_peer(trial(), "stock_faust", few[: count // 15 + 2_000], bench))
    ours = asyncio.run(_worker(trial(), fleet, _singles))
    what = f"one JSON call a record, {SERVICES:,} services and {USERS} users"
    yield Result(what, ours.cpu, "calls/CPU s", Peer("stock Faust", stock.cpu), at_least=8)
    if find_spec("quixstreams"):
        quix = asyncio.run(_peer(trial(), "quix", fleet[: count // 3 + 2_000], bench))
        yield Result(what, ours.cpu, "calls/CPU s", Peer("Quix Streams", quix.cpu), at_least=4)
    else:
        print("To compare with Quix Streams too, install trustmon[bench]", file=sys.stderr)

    clock, unit = ("cpu", "calls/CPU s") if bench.cpu else ("wall", "calls/s")
    peer = Peer("stock Faust", getattr(stock, clock))
    ours = asyncio.run(_worker(trial(), bench.calls(sys.maxsize), _arrow))
    yield Result("Arrow records", getattr(ours, clock), unit, peer, at_least=50)
    ours = asyncio.run(_worker(trial(), few, _lines))
    yield Result(f"records of {LINES_A_RECORD:,} JSON lines", getattr(ours, clock), unit, peer)

    seconds = asyncio.run(_takeover(trial(shards=2), few))
    yield Result("a killed worker's shard resumes", seconds, "s", at_most=15)


def _fleet(count: int, seed: int) -> pa.Table:
    """Every user calls every service as often, so a commit has as many rows as it can have."""
    random = np.random.default_rng(seed)
    service, user = random.integers(SERVICES, size=count), random.integers(USERS, size=count)

    def names(prefix: str, numbers: np.ndarray) -> pa.Array:
        return pa.array([f"{prefix}-{number}" for number in range(SERVICES)]).take(numbers)

    usual = random.lognormal(-2, 0.5, SERVICES)
    return pa.table(
        {
            "service": names("service", service),
            "user": names("user", user),
            "group": names("group", service // 10),
            "time": time.time() - (count - np.arange(count)) / 10_000,
            "response_time": (usual[service] * random.lognormal(0, 0.4, count)).round(4),
            "ok": random.random(count) > 0.01,
        }
    )


def _arrow(calls: pa.Table) -> Iterator[bytes]:
    return (encode_arrow(piece) for part in calls.to_batches() for piece in cut(part, RECORD_BYTES))


def _lines(calls: pa.Table) -> Iterator[bytes]:
    return map(encode_json_lines, calls.to_batches(LINES_A_RECORD))


def _singles(calls: pa.Table) -> Iterator[bytes]:
    return (line for lines in _lines(calls) for line in lines.splitlines())


async def _worker(
    trial: Trial, calls: pa.Table, encode: Callable[[pa.Table], Iterable[bytes]]
) -> Rates:
    """From the moment that all records can be read until the last is committed, after a warm-up."""
    warm_up = len(calls) // 100
    async with trial:
        worker = await trial.start_worker()
        async with trial.loading(encode(calls[:warm_up])):
            pass
        await trial.learned()
        async with trial.loading(encode(calls[warm_up:])):
            cpu, wall = await cpu_seconds(worker), time.perf_counter()
        await trial.learned()
        wall, cpu = time.perf_counter() - wall, await cpu_seconds(worker) - cpu
    return Rates((len(calls) - warm_up) / wall, (len(calls) - warm_up) / cpu)


async def _peer(trial: Trial, name: str, calls: pa.Table, bench: Bench) -> Rates:
    count, settings = len(calls) * 9 // 10, trial.settings
    program = f"{streaming.__name__}.{name}"
    command = [sys.executable, "-m", program, settings.kafka, settings.topic, count]
    async with trial:
        async with trial.loading(_singles(calls)):
            pass
        done = await asyncio.to_thread(
            subprocess.run,
            list(map(str, command)),
            cwd=bench.folder,
            capture_output=True,
            text=True,
            timeout=DEADLINE,
        )
    if done.returncode or not done.stdout:
        raise TrustmonError(f"the peer {name} failed: {done.stderr[-500:]}")
    return Rates(*(count / float(seconds) for seconds in done.stdout.split()[-2:]))


async def _takeover(trial: Trial, calls: pa.Table) -> float:
    """From SIGKILL to the next commit of both shards, with default settings."""
    async with trial:
        workers = [await trial.start_worker(), await trial.start_worker()]
        async with trial.loading(_arrow(calls)):
            pass
        for worker in workers:
            assert worker.stderr
            await asyncio.wait_for(worker.stderr.readuntil(b"learning from offset"), DEADLINE)
        await trial.learned()
        await trial.kill(workers[0])
        killed = time.time()
        await trial.until(lambda header: header.time > killed)
        return time.time() - killed
