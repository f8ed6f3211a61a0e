"""Each query route, an agent check, a scrape, and recovery from a crash."""

import shlex
import time
from collections.abc import Iterator
from functools import partial
from urllib.parse import urlencode

import pyarrow as pa

from replay.benchmarks.frame import Bench, Result
from replay.benchmarks.serving import serving

GROUP_SIZE = 10


def run(bench: Bench) -> Iterator[Result]:
    calls = _grouped(bench.calls(bench.pick(2_000, 1_500_000, 10_000_000)))
    (first,) = calls.slice(0, 1).to_pylist()
    user, service, group = (urlencode({key: first[key]}) for key in ("user", "service", "group"))
    routes = {
        "status": "",
        "services": "",
        "services of a group": group,
        "services for a user": user,
        "services by a method": "method=tp",
        "users": "",
        "callers": service,
        "alerts": "",
        "predict": f"{user}&{service}",
        "choose": f"{user}&{group}",
        "weights": f"{user}&{group}",
        "history": service,
        "report": "",
        "report as CSV": "format=csv",
        "report as HTML": "format=html",
        "explain": service,
    }
    repeat = bench.pick(1, 10, 20)
    with serving(bench, "queries") as server:
        server.fill(calls)

    began = time.perf_counter()
    with serving(bench, "queries") as server:
        server.get("/v1/services?limit=1")
        seconds = server.cpu_seconds() if bench.cpu else time.perf_counter() - began
        yield Result(f"restart after SIGKILL and {len(calls):,} calls, to a ranking", seconds, "s")
        server.get(f"/v1/explain?{service}")  # waits its turn behind the slow lane's first run
        for name, query in routes.items():
            ask = partial(server.get, f"/v1/{name.split()[0]}?{query}")
            ask()
            yield Result(f"/v1/{name}", 1000 * server.time(ask, repeat), "ms")
        check = partial(server.check, shlex.join([first["group"], str(first["service"])]))
        yield Result("an agent check", 1000 * server.time(check, repeat), "ms")
        scrape = partial(server.get, "/metrics")
        series = sum(not line.startswith(b"#") for line in scrape().splitlines())
        yield Result(f"scrape of {series:,} series", server.time(scrape, repeat), "s", at_most=1)


def _grouped(calls: pa.Table) -> pa.Table:
    numbers = calls["service"].cast(pa.string()).combine_chunks().dictionary_encode().indices
    return calls.append_column(
        "group", pa.array(numbers.to_numpy() // GROUP_SIZE).cast(pa.string())
    )
