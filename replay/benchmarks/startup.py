"""How long a user waits for `--help` and for a small replay."""

import statistics
from collections.abc import Iterator
from tempfile import TemporaryDirectory

import pyarrow.csv

from replay.benchmarks.frame import Bench, Result
from replay.datasets.synthetic import skewed_calls


def run(bench: Bench) -> Iterator[Result]:
    def median(*arguments: object) -> float:
        return statistics.median(bench.command(*arguments).seconds for _ in range(repeat))

    repeat, path = bench.pick(1, 3, 7), bench.folder / "startup.csv"
    pyarrow.csv.write_csv(skewed_calls(10_000, 5, 20, bench.seed), path)
    bench.command("replay", path)  # compiles the kernels, if need be
    yield Result("--help", median("--help"), "s", at_most=0.3)
    yield Result("replay of 10,000 calls in CSV", median("replay", path), "s", at_most=3)
    if bench.size != "smoke":
        with TemporaryDirectory(dir=bench.folder) as empty:
            first = bench.command("replay", path, env={"NUMBA_CACHE_DIR": empty})
        yield Result("the same, compiling the kernels first", first.seconds, "s", at_most=10)
