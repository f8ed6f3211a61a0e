"""What history costs ingest and commits at 4,500 services, its size, and reports from it."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pyarrow as pa

from monitor import TrustMonitor
from monitor.engine.history import PeriodTotals
from monitor.serve.period import files
from monitor.serve.period.wording import Summary
from monitor.settings import Settings
from monitor.state.journal import Journal
from monitor.state.sqlite import SqliteStore
from monitor.views.report import report
from replay.benchmarks.frame import Bench, Peer, Result

START, HOUR, DAY = 1_740_787_200.0, 3600, 86_400
USERS, CALLS_A_COMMIT = 20, 10_000


def run(bench: Bench) -> Iterator[Result]:
    services, count = bench.pick(30, 4500, 4500), bench.pick(20_000, 1_500_000, 20_000_000)
    # A call a minute is the worst case, as each call is a new cell.
    for what, a_minute in (("1 call", 1), ("60 calls", 60)):
        seconds = 60 * count / services / a_minute
        batches = _calls(count, services, seconds, bench.seed)
        yield from _costs(bench, f"{services:,} services at {what} a minute", batches)

    for what, rate in (
        ("1 call an hour", 1 / 60),
        ("1 call a minute", 1),
        ("1 call a second", 60),
    ):
        size = _full_size(rate, bench.pick(20_000, 1_500_000, 5_000_000), bench.seed)
        yield Result(f"full history of a service with {what}", size / 1e3, "kB")

    monitor = TrustMonitor()
    for calls in _calls(2 * count, services, 31 * DAY, bench.seed):
        monitor.observe(calls)
    size = monitor.engine[PeriodTotals].archive.size
    yield Result(f"size of a month of {2 * count:,} calls", size / 1e6, "MB")
    end = START + 31 * DAY
    questions: dict[str, Callable[[], object]] = {
        "report of the month": partial(monitor.report, START, end),
        "report with ragged ends": partial(monitor.report, START + HOUR, end - HOUR - 60),
        "report as HTML": lambda: files.html(Summary(report([monitor], charts=True))),
        "one service's last two days, by the minute": partial(monitor.history, "0", end - 2 * DAY),
        "one service's month, by the hour": partial(monitor.history, "0", START),
    }
    for what, ask in questions.items():
        yield Result(what, 1000 * bench.time(ask, bench.pick(1, 3, 3)), "ms")


def _costs(bench: Bench, what: str, batches: Iterator[pa.RecordBatch]) -> Iterator[Result]:
    """Take turns with an engine that lacks the pass, so that load disturbs both alike."""
    journals = [Journal(SqliteStore(bench.folder / f"{what} {n}"), Settings()) for n in range(2)]
    for journal in journals:
        journal.recover()
    del journals[1].monitor.engine.models[PeriodTotals]
    seconds = np.zeros((2, 2))
    for number, calls in enumerate(batches):
        for side in (number % 2, 1 - number % 2):
            learning = bench.time(partial(journals[side].monitor.observe, calls))
            committing = bench.time(journals[side].commit)
            seconds[side] += (learning, committing) if number else 0  # the first loads the kernels
    for step, (ours, theirs) in zip(("learning", "committing"), seconds.T, strict=True):
        yield Result(f"{step}, {what}", ours, "s", Peer("without history", theirs), at_most=1.1)
    for journal in journals:
        journal.store.close()


def _full_size(a_minute: float, count: int, seed: int) -> float:
    """One service's bytes once every level is full, from those of its first day."""
    monitor, services = TrustMonitor(), max(round(count / a_minute / 1440 / 2), 1)
    for calls in _calls(count, services, 60 * count / services / a_minute, seed):
        monitor.observe(calls)
    pages, limits = monitor.engine[PeriodTotals].archive.pages(), monitor.settings.limits
    first_day = pages.take(pages.first < (START + DAY) / 60)
    days = np.array([limits.minute_days, limits.hour_days, limits.history_days])
    return float(days[first_day.level] @ list(map(len, first_day.data))) / services


def _calls(count: int, services: int, seconds: float, seed: int) -> Iterator[pa.RecordBatch]:
    """Even traffic, in which one call in 200 fails and times spread by a half in log."""
    random, size = np.random.default_rng(seed), min(CALLS_A_COMMIT, count // 4)
    medians = random.uniform(-4, -1, services)
    for first in range(0, count, size):
        service = random.integers(services, size=size)
        yield pa.record_batch(
            {
                "user": random.integers(USERS, size=size),
                "service": service,
                "time": START + (first + np.arange(size)) * seconds / count,
                "response_time": random.lognormal(medians[service], 0.5),
                "ok": random.random(size) > 0.005,
            }
        )
