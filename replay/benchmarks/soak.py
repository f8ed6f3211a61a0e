"""A server under names that keep changing: 20 minutes at the large size."""

import re
import time
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from monitor.errors import TrustmonError
from replay.benchmarks.frame import Bench, Peer, Result
from replay.benchmarks.serving import Server, serving


def run(bench: Bench) -> Iterator[Result]:
    seconds, rate = bench.pick((3, 1_000), (24, 50_000), (1200, 50_000))
    random, samples = np.random.default_rng(bench.seed), []
    with serving(bench, "soak") as server:
        began = time.monotonic()
        for second in range(seconds):
            time.sleep(max(0, began + second - time.monotonic()))
            taken = server.time(partial(server.fill, passing_calls(second * rate, rate, random)))
            stored = sum(file.stat().st_size for file in (bench.folder / "soak").iterdir())
            samples.append((taken, _resident_bytes(server) / 1e6, stored / 1e6))
    _, middle, last = (part.T for part in np.array_split(np.array(samples), 3))
    # Only the long run fills the default caps in its first third.
    level, earlier = 1.1 if bench.size == "large" else None, "the third before"
    figures: list[tuple[str, str, Callable[[np.ndarray], float], float | None]] = [
        ("time for a second's calls", "s", np.mean, None),
        ("peak memory", "MB", np.max, level),
        ("peak stored state", "MB", np.max, level),
    ]
    for (what, unit, summarize, bound), before, after in zip(figures, middle, last, strict=True):
        value, peer = float(summarize(after)), Peer(earlier, float(summarize(before)))
        yield Result(f"{what}, last third of {seconds} s", value, unit, peer, at_most=bound)


def passing_calls(
    first: int, count: int, random: np.random.Generator, turnover: int = 50
) -> pa.Table:
    """Half go to a hundred lasting services, and half to names that make `turnover` calls each."""

    def names(prefix: str, numbers: np.ndarray) -> pa.Array:
        return pc.binary_join_element_wise(prefix, pa.array(numbers).cast(pa.string()), "-")

    number = first + np.arange(count)
    user, passing = 100 + number // (2 * turnover) + random.integers(1000, size=(2, count))
    lasting = random.random(count) < 0.5
    service = np.where(lasting, random.integers(100, size=count), passing)
    return pa.table(
        {
            "service": names("service", service),
            "user": names("user", np.where(lasting, user % 20, user)),
            "group": names("group", service // 10),
            "id": names("call", number),
            "response_time": random.lognormal(-2, 0.7, count),
            "ok": random.random(count) > 0.02,
        }
    )


def _resident_bytes(server: Server) -> float:
    if found := re.search(rb"^process_resident_memory_bytes (\S+)", server.get("/metrics"), re.M):
        return float(found[1])
    raise TrustmonError("a server reports its memory only on Linux")
