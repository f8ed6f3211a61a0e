"""Small requests from 64 connections, beside the rate of `/healthz`."""

from collections.abc import Callable, Iterator
from statistics import median

import numpy as np
import uvloop

from replay.benchmarks.frame import Bench, Peer, Result
from replay.benchmarks.serving import Server, serving
from replay.benchmarks.serving.fleet import Fleet
from replay.benchmarks.serving.load import Load, apply, get, post

CONNECTIONS = 64


def run(bench: Bench) -> Iterator[Result]:
    services, count = bench.pick((50, 2_000), (4_500, 1_000_000), (45_000, 2_000_000))
    fleet = Fleet(services, bench.pick(5, 1_000, 10_000), np.random.default_rng(bench.seed))
    distinct = bench.pick(100, 50_000, 50_000)
    singles = list(map(post, fleet.bodies(distinct)))
    batches = list(map(post, fleet.bodies(100, size=100)))
    asked = fleet.calls(distinct).to_pylist()
    questions = [get(f"/v1/choose?group={call['group']}&user={call['user']}") for call in asked]
    cases: dict[str, tuple[Callable[[], list[Load]], float]] = {
        "/healthz": (lambda: [Load([get("/healthz")], CONNECTIONS)], 0),
        "one durable call a request": (lambda: [Load(singles, CONNECTIONS)], 1 / 3),
        "/v1/choose, for ever other users and groups": (
            lambda: [Load(questions, CONNECTIONS)],
            0.5,
        ),
        "the same, while 100 calls arrive every 20 ms": (
            lambda: [Load(questions, CONNECTIONS), Load(batches, 8, gap=0.02)],
            0.5,
        ),
    }
    rounds, seconds = bench.pick((1, 0.2), (5, 1.0), (5, 2.0))
    rates: dict[str, list[float]] = {what: [] for what in cases}
    with serving(bench, "requests") as server:
        server.fill(fleet.calls(count, seconds=7200))
        server.get("/v1/explain?service=api-1")  # waits its turn behind the slow lane's first run
        for _ in range(rounds):  # by turns, so that other load disturbs all alike
            for what, (loads, _) in cases.items():
                rates[what].append(_rate(server, seconds, loads()))
    peer = Peer("/healthz", median(rates.pop("/healthz")))
    for what, found in rates.items():
        yield Result(what, median(found), "requests/s", peer, at_least=round(cases[what][1], 2))


def _rate(server: Server, seconds: float, loads: list[Load]) -> float:
    taken = server.time(lambda: uvloop.run(apply(server.url, seconds, *loads)))
    return len(loads[0].waits) / taken
