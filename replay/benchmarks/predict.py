"""`TrustMonitor.predict`, for many pairs at once and for one."""

from collections.abc import Iterator

from monitor import TrustMonitor
from replay.benchmarks.frame import Bench, Peer, Result
from replay.benchmarks.frame.river_pipeline import RiverPipeline, as_rows


def run(bench: Bench) -> Iterator[Result]:
    calls = bench.calls(bench.pick(4_000, 500_000, 4_000_000))
    learned, asked = calls.slice(0, len(calls) // 2), calls.slice(len(calls) // 2)
    monitor, pipeline = TrustMonitor(), RiverPipeline(bench.seed)
    monitor.observe(learned)
    pipeline.observe(as_rows(learned.slice(0, bench.river_calls)))

    few = [(user, service) for user, service, *_ in as_rows(asked.slice(0, bench.river_calls))]
    peer = Peer("River pipeline", len(few) / bench.time(lambda: pipeline.predict(few)))
    users, services = (asked[name].cast("string").to_pylist() for name in ("user", "service"))
    monitor.predict(users[:1], services[:1])
    seconds = bench.time(lambda: monitor.predict(users, services), repeat=3)
    yield Result(f"{len(users):,} pairs, as lists of names", len(users) / seconds, "pairs/s", peer)
    seconds = bench.time(lambda: monitor.predict(users[:1], services[:1]), repeat=101)
    yield Result("one pair at a time", 1 / seconds, "pairs/s", peer)
