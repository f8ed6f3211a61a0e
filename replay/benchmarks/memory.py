"""A server's peak memory and longest pause at the default caps, and its peak while it restarts."""

import json
import time
from collections.abc import Iterator

import numpy as np

from monitor.inputs.records import ARROW, encode_arrow
from replay.benchmarks.frame import Bench, Peer, Result
from replay.benchmarks.serving import megabytes, serving
from replay.benchmarks.soak import passing_calls

TURNOVER = 25
"""With this many calls for each name, five million calls fill every table."""


def run(bench: Bench) -> Iterator[Result]:
    requests, size = bench.pick((6, 1_000), (400, 20_000), (2000, 20_000))
    random, waits, resident = np.random.default_rng(bench.seed), [], []
    with serving(bench, "memory") as server:
        for number in range(requests):
            body = encode_arrow(passing_calls(number * size, size, random, TURNOVER))
            began = time.perf_counter()
            server.post(body, ARROW)
            waits.append(1000 * (time.perf_counter() - began))
            resident.append(megabytes(server.pid))
        peak, status = megabytes(server.pid, "VmHWM"), json.loads(server.get("/v1/status"))
    full = slice(2 * requests // 3, None)
    steady = Peer("steady", float(np.median(resident[full])))
    yield Result("peak memory", peak, "MB", steady, at_most=1.3)
    usual = Peer("median", float(np.median(waits[full])))
    yield Result(f"longest wait of a request of {size:,} calls", max(waits[full]), "ms", usual)
    yield Result("stored state", status["state_bytes"] / 1e6, "MB")

    began = time.perf_counter()
    with serving(bench, "memory") as server:
        seconds = time.perf_counter() - began
        server.post(body, ARROW)
        peak = megabytes(server.pid, "VmHWM")
    yield Result("peak memory of a restart after a kill", peak, "MB", steady, at_most=1.3)
    yield Result("time of that restart", seconds, "s")
