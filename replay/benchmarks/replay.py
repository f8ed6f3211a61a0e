"""`trustmon replay` from text to ranking, with its peak memory."""

import json
from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from replay.benchmarks.frame import Bench, Result
from replay.datasets import synthetic, wsdream

RECENT_SLICES = 4


def run(bench: Bench) -> Iterator[Result]:
    whole = bench.size == "large"
    folder = bench.folder / "wsdream"
    path = bench.data if bench.data and whole else synthetic.write(bench.dataset, folder)
    bench.command("simulate", "steady")  # compiles the kernels, if need be
    no_cache = {"XDG_CACHE_HOME": str(bench.folder / "cache")}
    done = bench.command("replay", path, "--json", "--seed", bench.seed, env=no_cache)
    outcome = json.loads(done.output)
    # Start-up outweighs a short replay, so the speed target is for the whole dataset alone.
    rate, target = outcome["accepted"] / done.seconds, 15 if whole else None
    yield Result(f"{outcome['accepted']:,} calls", rate, "calls/s", bench.river, at_least=target)
    yield Result("peak memory", done.peak_megabytes, "MB", at_most=2000)
    agreement = rank_agreement(pa.Table.from_pylist(outcome["services"]), bench.dataset)
    yield Result("ranks against the last hour's good shares", agreement, "Spearman", at_least=0.9)


def rank_agreement(services: pa.Table, dataset: wsdream.Dataset) -> float:
    """Correlate the ranking with each service's share of recent calls that took at most 1 s."""
    from scipy.stats import spearmanr

    recent = dataset.response_time[-RECENT_SLICES:, :, services["service"].cast("int32").to_numpy()]
    calls, good = (~np.isnan(recent)).sum((0, 1)), (recent <= 1).sum((0, 1))
    called = calls > 0
    return float(spearmanr(-services["rank"].to_numpy()[called], good[called] / calls[called])[0])
