"""Whether `explain` names a version that has just gone wholly bad, in a large fleet."""

from collections import Counter, defaultdict

import numpy as np
import pyarrow as pa

from monitor import TrustMonitor
from replay.evaluations.report import Table

SERVICES, FAULTY, START = 3000, 20, 1.7e9
CALM_SECONDS, LATER_SECONDS, STEP_SECONDS = 600, 120, 10
CALLS_A_SECOND, FAILING = 0.5, 0.01
LABELS = {"user": 12, "context.version": 3, "context.region": 3}


def evaluate(seed: int, runs: int) -> Table:
    """In each run, every call to one of three versions begins to fail at 20 of 3,000 services."""
    verdicts: dict[str, Counter[str]] = defaultdict(Counter)
    names = [f"service-{number}" for number in range(FAULTY)]
    for run in range(seed, seed + runs):
        calls, monitor, unasked, done = _calls(run), TrustMonitor(), set(names), 0
        ends = START + CALM_SECONDS + np.arange(0, LATER_SECONDS + 1, STEP_SECONDS)
        for end in np.searchsorted(calls["time"], ends):
            monitor.observe(calls[done:end])
            alerted = unasked & set(monitor.alerts(firing=True)["subject"].to_pylist())
            verdicts["as its alert fires"].update(_verdict(monitor, name) for name in alerted)
            unasked, done = unasked - alerted, end
        verdicts["two minutes after the fault"].update(_verdict(monitor, name) for name in names)
    columns = ("names_the_version", "too_few_calls", "finds_nothing", "names_something_else")
    rows = [
        {"asked": when, "services": found.total()} | {column: found[column] for column in columns}
        for when, found in verdicts.items()
    ]
    return Table(f"Explanations of incidents among {SERVICES:,} services", rows)


def _calls(seed: int) -> pa.Table:
    random, seconds = np.random.default_rng(seed), CALM_SECONDS + LATER_SECONDS
    count = int(SERVICES * CALLS_A_SECOND * seconds)
    times = np.sort(random.uniform(0, seconds, count))
    sizes = LABELS | {"service": SERVICES}
    codes = {name: random.integers(size, size=count) for name, size in sizes.items()}
    codes["group"], sizes["group"] = codes["service"] % (SERVICES // 10), SERVICES // 10
    broken = (codes["service"] < FAULTY) & (codes["context.version"] == 0) & (times > CALM_SECONDS)
    columns = {
        name: pa.array([f"{name.split('.')[-1]}-{n}" for n in range(size)]).take(codes[name])
        for name, size in sizes.items()
    }
    columns |= {"time": START + times, "ok": (random.random(count) > FAILING) & ~broken}
    return pa.table(columns | {"response_time": random.lognormal(-2.5, 0.4, count)})


def _verdict(monitor: TrustMonitor, service: str) -> str:
    answer = monitor.explain(service)
    if not answer["findings"]:
        return "too_few_calls" if answer["too_few"] else "finds_nothing"
    is_right = answer["findings"][0]["where"].get("version") == ["version-0"]
    return "names_the_version" if is_right else "names_something_else"
