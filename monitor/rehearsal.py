"""Made-up work that has numba compile the kernels into its cache."""

import gc
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np

from monitor.engine.alerts import Alerts
from monitor.engine.call import CALL
from monitor.engine.history.model import FEWEST_CELLS
from monitor.inputs.call_columns import CallColumns
from monitor.inputs.validation import valid_columns
from monitor.trust_monitor import TrustMonitor


def essentials() -> None:
    """Compile what every run needs."""
    on_two_cores(track, score)


def on_two_cores(*parts: Callable[[], None]) -> None:
    """Run each in a process of its own, which also takes the compiler's memory away with it."""
    # The compiler makes millions of objects, and collecting them would take a tenth of its time.
    with ProcessPoolExecutor(2, get_context("spawn"), gc.disable) as processes:
        for done in [processes.submit(part) for part in parts]:
            done.result()


def track() -> None:
    """The longest pass, and the verdict."""
    monitor = TrustMonitor()
    monitor.engine[Alerts].learn(np.zeros(1, CALL), CallColumns({}, 1))
    monitor.services()
    monitor.users()
    monitor.report()


def score() -> None:
    """The other passes."""
    monitor = TrustMonitor()
    del monitor.engine.models[Alerts]
    calls, *_ = valid_columns({"service": "a", "response_time": 0.1}, monitor.settings.inputs, 1)
    monitor.engine.learn(calls)
    monitor.operations()


def answer() -> None:
    """What only some runs need: alerts, history, eviction and the other queries."""
    monitor = _after_an_outage(2 * FEWEST_CELLS)
    monitor.services(user="0")
    monitor.choose("api", "0")
    monitor.predict(["0"], ["0"])
    monitor.alerts()
    monitor.users()
    monitor.callers()
    monitor.operations()
    monitor.history("0")
    monitor.report()
    monitor.delete("0")


def explain() -> None:
    """The slow lane."""
    monitor = _after_an_outage(1000)
    monitor.methods()
    monitor.explain("0")


def _after_an_outage(count: int) -> TrustMonitor:
    monitor, numbers = TrustMonitor(), np.arange(count)
    calls = {
        "id": numbers,
        "time": 1e9 + 10 * numbers,
        "service": numbers % 2,
        "user": numbers % 5,
        "group": "api",
        "operation": "GET /",
        "response_time": np.random.default_rng(0).uniform(0.1, 0.9, count),
        "ok": (numbers < 0.9 * count) | (numbers % 2 == 1),
        "context.version": numbers % 3,
        "latitude": numbers % 5,
        "longitude": 0,
    }
    monitor.observe(calls)
    return monitor
