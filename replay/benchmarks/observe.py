"""`TrustMonitor.observe`, on the dataset and on other shapes of traffic."""

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa

from monitor import TrustMonitor
from replay.benchmarks.frame import Bench, Result
from replay.datasets.wsdream import EPOCH


def run(bench: Bench) -> Iterator[Result]:
    rate = _rate(bench, bench.dataset.stream(seed=bench.seed))
    yield Result("dataset, a slice a batch", rate, "calls/s", bench.river, at_least=30)
    count = bench.pick(5_000, 1_000_000, 5_000_000)
    shapes = [
        ("40,000 skewed services", 200, 40_000, 100_000),
        ("one caller", 1, 50, 100_000),
        ("batches of 500", 50, 500, 500),
        ("40,000 skewed services, one caller, batches of 500", 1, 40_000, 500),
    ]
    for what, users, services, batch in shapes:
        calls = _skewed(count, users, services, bench.seed)
        rate = _rate(bench, calls.to_batches(batch))
        yield Result(what, rate, "calls/s", bench.river_on(calls), at_least=10)


def _rate(bench: Bench, batches: Iterable[pa.RecordBatch]) -> float:
    monitor, calls, seconds = TrustMonitor(), 0, 0.0
    for batch in batches:
        if not calls:
            TrustMonitor().observe(batch.slice(0, 500))  # loads the kernels
        seconds += bench.time(lambda batch=batch: monitor.observe(batch))  # type: ignore[misc]
        calls += len(batch)
    return calls / seconds


def _skewed(count: int, users: int, services: int, seed: int) -> pa.Table:
    """1,000 calls a second to services of Zipf's popularity, with names as plain text."""
    random = np.random.default_rng(seed)
    popularity = 1 / np.arange(1, services + 1)
    service = random.choice(services, count, p=popularity / popularity.sum())
    user = random.integers(users, size=count)
    return pa.table(
        {
            "service": pa.array([f"api-{n}.example.com" for n in range(services)]).take(service),
            "user": pa.array([f"workload-{n}" for n in range(users)]).take(user),
            "time": EPOCH + np.arange(count) / 1000,
            "response_time": random.lognormal(random.normal(-2, 1, services)[service], 0.5),
            "ok": random.random(count) > random.beta(0.5, 20, services)[service],
        }
    )
