"""Each view of the built-in page, and the one-file report."""

import time
from collections.abc import Iterator
from functools import partial
from urllib.parse import urlencode

from monitor import TrustMonitor
from monitor.serve.page.report import write_report
from monitor.serve.reads import ARRIVING_SECONDS
from replay.benchmarks.frame import Bench, Result
from replay.benchmarks.serving import serving


def run(bench: Bench) -> Iterator[Result]:
    calls = bench.calls(bench.pick(2_000, 1_500_000, 10_000_000))
    (first,) = calls.slice(0, 1).to_pylist()
    service = urlencode({"name": first["service"]})
    views = {
        "ranking": "/",
        "ranking for a user": f"/?{urlencode({'user': first['user']})}",
        "ranking over a range": "/?range=30d",
        "search": "/?search=1",
        "service": f"/service?{service}",
        "callers": "/callers",
        "alerts": "/alerts",
    }
    with serving(bench, "page") as server:
        server.fill(calls)
        server.get(f"/explanation?{service}")  # waits its turn behind the slow lane's first run
        time.sleep(bench.pick(0, 1, 1) * ARRIVING_SECONDS)  # until then, views in a row must rest
        for name, address in views.items():
            show = partial(server.get, address)
            size = len(show()) / 1000
            seconds = server.time(show, bench.pick(1, 10, 20))
            yield Result(f"{name}, {size:.0f} kB", 1000 * seconds, "ms")

    monitor, file = TrustMonitor(), bench.folder / "report.html"
    monitor.observe(calls)
    seconds = bench.time(lambda: write_report(monitor, file, "bench"))
    services, size = monitor.totals().rows["services"], file.stat().st_size / 1e6
    yield Result(f"report of {services:,} services, {size:.1f} MB", seconds, "s")
