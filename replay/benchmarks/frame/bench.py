"""One run of the benchmarks: its size, data and clock."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from tempfile import mkdtemp
from typing import TypeVar

import pyarrow as pa

from monitor.errors import TrustmonError
from replay.benchmarks.frame.results import Peer
from replay.datasets import synthetic, wsdream

T = TypeVar("T")

SIZES = ("smoke", "small", "large")

# A child's peak memory starts from its parent's, so a small process stands in between.
LAUNCHER = """
import json, resource, subprocess, sys, time
began = time.perf_counter()
code = subprocess.call(sys.argv[1:])
wall, used = time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN)
peak = used.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
print("\\n" + json.dumps([wall, used.ru_utime + used.ru_stime, peak]), file=sys.stderr)
sys.exit(code)
"""


def plain_environment() -> dict[str, str]:
    """This process's variables, without those that would change a default setting."""
    return {name: value for name, value in os.environ.items() if not name.startswith("TRUSTMON_")}


@dataclass(frozen=True)
class Finished:
    """What a command took and printed."""

    seconds: float
    peak_megabytes: float
    output: str


@dataclass
class Bench:
    """What a case is given."""

    folder: Path
    """Scratch space, removed after the run."""
    size: str = "small"
    """`smoke` only shows that a case works, `small` takes seconds, and `large` is the full job."""
    data: Path | None = None
    """WS-DREAM, or None for a synthetic dataset of its shape."""
    seed: int = 0
    cpu: bool = False
    """Whether to count CPU time, which a busy machine disturbs less than wall time."""

    def again(self) -> "Bench":
        """The same with an empty folder, and with no peer timed yet."""
        other = replace(self, folder=Path(mkdtemp(dir=self.folder)))
        if "dataset" in vars(self):
            other.dataset = self.dataset
        return other

    def pick(self, smoke: T, small: T, large: T) -> T:
        return (smoke, small, large)[SIZES.index(self.size)]

    @cached_property
    def dataset(self) -> wsdream.Dataset:
        """About 10 thousand, 2 million or 30 million calls in the manner of dataset 2."""
        slices, users, services = self.pick((4, 20, 150), (4, 142, 4500), (64, 142, 4500))
        if not self.data:
            return synthetic.generate(slices, users, services, self.seed)
        whole = wsdream.load(self.data)
        if self.size == "large":
            return whole
        return whole.select(slice(slices), slice(users), slice(services))

    def calls(self, count: int) -> pa.Table:
        """The dataset's first calls: `count` of them, or all that it has."""
        batches = []
        for batch in self.dataset.stream(seed=self.seed):
            batches.append(batch.slice(0, count))
            if (count := count - len(batch)) <= 0:
                break
        return pa.Table.from_batches(batches)

    @cached_property
    def river(self) -> Peer:
        """The River pipeline's calls a second on the dataset, measured once a run."""
        return self.river_on(self.calls(self.river_calls))

    @property
    def river_calls(self) -> int:
        return self.pick(1_000, 100_000, 400_000)

    def river_on(self, calls: pa.Table) -> Peer:
        """The pipeline's rate on the first of some calls, after a quarter of them as warm-up."""
        from replay.benchmarks.frame.river_pipeline import RiverPipeline, as_rows

        rows, pipeline = as_rows(calls.slice(0, self.river_calls)), RiverPipeline(self.seed)
        warm_up, timed = rows[: len(rows) // 4], rows[len(rows) // 4 :]
        pipeline.observe(warm_up)
        return Peer("River pipeline", len(timed) / self.time(lambda: pipeline.observe(timed)))

    def time(self, work: Callable[[], object], repeat: int = 1) -> float:
        """The median seconds that some work takes in this process."""
        clock = time.process_time if self.cpu else time.perf_counter
        taken = []
        for _ in range(repeat):
            began = clock()
            work()
            taken.append(clock() - began)
        return sorted(taken)[repeat // 2]

    def command(self, *arguments: object, env: Mapping[str, str] | None = None) -> Finished:
        """Run `trustmon` in a new process, with default settings."""
        words = [str(argument) for argument in arguments]
        done = subprocess.run(
            [sys.executable, "-c", LAUNCHER, sys.executable, "-m", "monitor", *words],
            env=plain_environment() | dict(env or {}),
            capture_output=True,
            text=True,
        )
        complaint, _, figures = done.stderr.rstrip().rpartition("\n")
        if done.returncode:
            raise TrustmonError(f"`trustmon {' '.join(words)}` failed: {complaint.strip()}")
        wall, cpu, peak = json.loads(figures)
        return Finished(cpu if self.cpu else wall, peak / 1e6, done.stdout)
