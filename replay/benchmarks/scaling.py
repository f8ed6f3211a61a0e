"""Ten times the calls: the time and peak memory of `trustmon replay`, in time order or not."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow.parquet

from replay.benchmarks.frame import Bench, Peer, Result
from replay.datasets.synthetic import skewed_calls


def run(bench: Bench) -> Iterator[Result]:
    tenth = bench.pick(1_000, 300_000, 3_000_000)
    bench.command("simulate", "steady")  # compiles the kernels, if need be
    for order in bench.pick(["in order"], ["in order", "shuffled"], ["in order", "shuffled"]):
        few, many = (
            bench.command("replay", _write(bench, count, order == "shuffled"), "--json")
            for count in (tenth, 10 * tenth)
        )
        what, peer = f"{10 * tenth:,} calls {order}", "a tenth of them"
        yield Result(what, many.seconds, "s", Peer(peer, few.seconds), at_most=11)
        memory = Peer(peer, few.peak_megabytes)
        yield Result(f"{what}, peak memory", many.peak_megabytes, "MB", memory)


def _write(bench: Bench, count: int, shuffled: bool) -> Path:
    calls, path = skewed_calls(count, 50, 2_000, bench.seed), bench.folder / "scaling.parquet"
    if shuffled:
        calls = calls.take(np.random.default_rng(bench.seed).permutation(count))
    pyarrow.parquet.write_table(calls, path)
    return path
