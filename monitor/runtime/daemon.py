"""What the server and the worker both do as long-running processes."""

import asyncio
import gc
import logging
import signal
from collections.abc import Callable


def start_logging() -> None:
    """Log trustmon's news, and the libraries' warnings, to standard error."""
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("monitor").setLevel(logging.INFO)


def seek_cycles_rarely() -> None:
    """A request or a scrape makes many thousands of objects, and no cycles worth looking for."""
    gc.set_threshold(200_000)


def on_stop_signal(stop: Callable[[], object]) -> None:
    """Have the running event loop call `stop` at SIGINT or SIGTERM."""
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stop)
