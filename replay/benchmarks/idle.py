"""The memory and the CPU of an idle server, with all of its processes."""

import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from monitor.runtime.slow_lane import IDLE_SECONDS
from replay.benchmarks.frame import Bench, Peer, Result
from replay.benchmarks.serving import megabytes, serving
from replay.benchmarks.serving.fleet import Fleet

RELEASED = Peer("release 0.1.0", 650)
"""Its figure with a small state, as recorded: it is not run again."""


def run(bench: Bench) -> Iterator[Result]:
    fleet = Fleet(20, 5, np.random.default_rng(bench.seed))
    with serving(bench, "idle") as server:
        server.fill(fleet.calls(bench.pick(2_000, 10_000, 10_000), seconds=600))
        for path in ("/v1/explain?service=api-1", "/", "/metrics", "/v1/choose?group=group-0"):
            server.get(path)
        yield Result("memory while the methods' process runs", _with_children(server.pid), "MB")
        time.sleep(IDLE_SECONDS + 5)
        yield Result("memory once idle", _with_children(server.pid), "MB", RELEASED, at_most=0.5)
        before, seconds = server.cpu_seconds(), bench.pick(1, 10, 60)
        time.sleep(seconds)
        yield Result("CPU once idle", 100 * (server.cpu_seconds() - before) / seconds, "%")


def _with_children(pid: int) -> float:
    """What a process and its children hold, with what they share counted in each."""
    tasks = Path(f"/proc/{pid}").glob("task/*/children")
    children = " ".join(each.read_text() for each in tasks).split()
    return megabytes(pid) + sum(_with_children(int(child)) for child in children)
