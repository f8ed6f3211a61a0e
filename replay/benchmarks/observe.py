"""`TrustMonitor.observe`, on the dataset and on other shapes of traffic."""

from collections.abc import Iterable, Iterator
from functools import partial

import pyarrow as pa

from monitor import TrustMonitor
from replay.benchmarks.frame import Bench, Result
from replay.datasets.synthetic import skewed_calls


def run(bench: Bench) -> Iterator[Result]:
    rate = _rate(bench, bench.dataset.stream(seed=bench.seed))
    yield Result("dataset, a slice a batch", rate, "calls/s", bench.river, at_least=45)
    count = bench.pick(5_000, 1_000_000, 5_000_000)
    shapes = [
        ("40,000 skewed services, 3,000 users", 3000, 40_000, 100_000, 20),
        ("one caller", 1, 50, 100_000, 10),
        ("batches of 500", 50, 500, 500, 10),
        ("40,000 skewed services, one caller, batches of 500", 1, 40_000, 500, 10),
    ]
    for what, users, services, batch, target in shapes:
        calls = skewed_calls(count, users, services, bench.seed)
        rate = _rate(bench, calls.to_batches(batch))
        yield Result(what, rate, "calls/s", bench.river_on(calls), at_least=target)


def _rate(bench: Bench, batches: Iterable[pa.RecordBatch]) -> float:
    monitor, calls, seconds = TrustMonitor(), 0, 0.0
    for batch in batches:
        if not calls:
            TrustMonitor().observe(batch)  # loads the kernels
        seconds += bench.time(partial(monitor.observe, batch))
        calls += len(batch)
    return calls / seconds
