"""Durable calls over HTTP, and how soon they show in `/metrics`."""

import re
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from monitor.inputs.records import ARROW, JSON_LINES, encode_arrow, encode_json_lines
from replay.benchmarks.frame import Bench, Result
from replay.benchmarks.serving import Server, serving

SENDERS = 4
REQUEST_CALLS = 10_000


def run(bench: Bench) -> Iterator[Result]:
    calls = bench.calls(bench.pick(4_000, 1_500_000, 6_000_000)).combine_chunks()
    batches = calls.to_batches(min(REQUEST_CALLS, len(calls) // 4))
    lines, sizes = [encode_json_lines(each) for each in batches], [len(each) for each in batches]

    full_load = _rate(bench, "lines", lines, sizes, JSON_LINES)
    yield Result(
        f"JSON lines, {sizes[0]:,} a request", full_load, "calls/s", bench.river, at_least=5
    )
    rate = _rate(bench, "arrow", [encode_arrow(each) for each in batches], sizes, ARROW)
    yield Result(f"Arrow, {sizes[0]:,} a request", rate, "calls/s", bench.river)
    for size, requests in [(500, bench.pick(4, 400, 2_000)), (1, bench.pick(20, 2_000, 10_000))]:
        small = [encode_json_lines(each) for each in calls[: size * requests].to_batches(size)]
        rate = _rate(bench, f"small-{size}", small, [size] * len(small), JSON_LINES)
        yield Result(f"JSON lines, {size} a request", rate, "calls/s", bench.river)

    if bench.cpu:  # a delay has no meaning in CPU time
        return
    with serving(bench, "latency") as server:
        delays = _delays(server, lines, sizes, full_load / 2)
    yield Result("arrival to /metrics at half load, p99", np.quantile(delays, 0.99), "s", at_most=2)


def _rate(bench: Bench, name: str, bodies: list[bytes], sizes: list[int], kind: str) -> float:
    with serving(bench, name) as server:
        server.post(bodies[0], kind)
        return sum(sizes[1:]) / server.time(lambda: server.post_all(bodies[1:], kind, SENDERS))


def _delays(server: Server, bodies: list[bytes], sizes: list[int], rate: float) -> np.ndarray:
    """For each request, the time from when it was due to the end of the first scrape to count it.

    Scrapes run back to back, which is a heavier load than any Prometheus puts on a server.
    """
    server.post(bodies[0], JSON_LINES)
    totals = np.cumsum(sizes)[1:]
    due = time.perf_counter() + (totals - totals[0]) / rate
    ends, counts = [], [0.0]

    def send(body: bytes, at: float) -> None:
        time.sleep(max(0, at - time.perf_counter()))
        server.post(body, JSON_LINES)

    with ThreadPoolExecutor(SENDERS) as pool:
        sent = [pool.submit(send, body, at) for body, at in zip(bodies[1:], due, strict=True)]
        is_over = False
        while not is_over:
            is_over = all(each.done() for each in sent)
            (count,) = re.findall(rb"\ntrustmon_calls_accepted_total (\S+)", server.get("/metrics"))
            counts.append(float(count))
            ends.append(time.perf_counter())
    for each in sent:
        each.result()
    return np.array(ends)[np.searchsorted(counts[1:], totals)] - due
