"""From Kafka to Redis through a real worker, beside stock Faust. Needs `make stack-up`."""

import asyncio
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import pyarrow as pa

from monitor.cluster.pieces import cut
from monitor.cluster.producer import RECORD_BYTES
from monitor.errors import TrustmonError
from monitor.inputs.records import encode_arrow, encode_json_lines
from replay.benchmarks.frame import Bench, Peer, Result
from replay.benchmarks.streaming import stock_faust
from replay.benchmarks.streaming.trial import DEADLINE, Trial, cpu_seconds

LINES_A_RECORD = 1000


class Rates(NamedTuple):
    wall: float
    cpu: float


def run(bench: Bench) -> Iterator[Result]:
    kafka = os.environ.get("TRUSTMON_CLUSTER_KAFKA", "127.0.0.1:9092")
    redis = os.environ.get("TRUSTMON_CLUSTER_REDIS", "redis://127.0.0.1:6379")
    few = bench.calls(bench.pick(2_000, 1_000_000, 4_000_000))
    stock = asyncio.run(
        _stock(Trial(kafka, redis), few[: bench.pick(2_000, 66_000, 330_000)], bench)
    )

    ours = asyncio.run(_worker(Trial(kafka, redis), few, _singles))
    peer = Peer("stock Faust", stock.cpu)
    yield Result("one JSON call a record", ours.cpu, "calls/CPU s", peer, at_least=8)

    clock, unit = ("cpu", "calls/CPU s") if bench.cpu else ("wall", "calls/s")
    peer = Peer("stock Faust", getattr(stock, clock))
    ours = asyncio.run(_worker(Trial(kafka, redis), bench.calls(sys.maxsize), _arrow))
    yield Result("Arrow records", getattr(ours, clock), unit, peer, at_least=50)
    ours = asyncio.run(_worker(Trial(kafka, redis), few, _lines))
    yield Result(f"records of {LINES_A_RECORD:,} JSON lines", getattr(ours, clock), unit, peer)

    seconds = asyncio.run(_takeover(Trial(kafka, redis, shards=2), few))
    yield Result("a killed worker's shard resumes", seconds, "s", at_most=15)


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


async def _stock(trial: Trial, calls: pa.Table, bench: Bench) -> Rates:
    count, settings = len(calls) * 9 // 10, trial.settings
    command = [sys.executable, "-m", stock_faust.__name__, settings.kafka, settings.topic, count]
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
        raise TrustmonError(f"stock Faust failed: {done.stderr[-500:]}")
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
