"""A POST's wait beside readers of the page, the API and the metrics, at the default caps."""

from collections.abc import Iterator

import numpy as np
import uvloop

from monitor.settings.limits import LimitsSettings
from replay.benchmarks.frame import Bench, Peer, Result
from replay.benchmarks.serving import serving
from replay.benchmarks.serving.fleet import Fleet
from replay.benchmarks.serving.load import Load, apply, get, post

POST_GAP = 0.02
VIEWS = ["/", "/?user=user-1", "/service?name=api-1", "/callers", "/?range=24h", "/alerts"]
READERS = {
    "4 readers of the page": (4, VIEWS),
    "8 readers of /v1/services?history=true": (8, ["/v1/services?history=true"]),
    "8 scrapers": (8, ["/metrics"]),
    "8 readers of reports": (8, [f"/v1/report?format={each}" for each in ("json", "csv", "html")]),
}


def run(bench: Bench) -> Iterator[Result]:
    """POSTs keep to a schedule, so that a stall counts for every one that it delays."""
    if bench.cpu:  # a wait has no meaning in CPU time
        return
    caps, share = LimitsSettings(), bench.pick(1000, 1, 1)
    fleet = Fleet(caps.services // share, caps.users // share, np.random.default_rng(bench.seed))
    posts, seconds = list(map(post, fleet.bodies(5000))), bench.pick(0.2, 4.0, 30.0)
    with serving(bench, "readers") as server:
        server.fill(fleet.calls(caps.pairs * 99 // 100 // share, seconds=7200))
        server.retire("api-0")  # or the rows that filling changed are stored during some case

        def waits(*others: Load) -> list[float]:
            senders = Load(posts, 64, POST_GAP)
            uvloop.run(apply(server.url, seconds, senders, *others))
            return senders.waits

        alone = Peer("alone", 1000 * float(np.median(waits())))
        for what, (count, paths) in READERS.items():
            readers = Load(list(map(get, paths)), count)
            middle, tail = 1000 * np.quantile(waits(readers), [0.5, 0.99])
            yield Result(f"a POST beside {what}, median", middle, "ms", alone, at_most=3)
            yield Result("  its p99", tail, "ms")
            yield Result("  the readers' own median", 1000 * np.median(readers.waits), "ms")
