"""What the server and the worker both do as long-running processes."""

import asyncio
import gc
import logging
import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

UNUSED = frozenset({"pandas", "pyarrow.dataset"})
"""Arrow imports these if they are installed, and does without them otherwise."""


def start_logging() -> None:
    """Log trustmon's news, and the libraries' warnings, to standard error."""
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("monitor").setLevel(logging.INFO)


class _Refusal:
    @staticmethod
    def find_spec(name: str, path: object = None, target: object = None) -> None:
        if name in UNUSED:
            raise ModuleNotFoundError(f"a server leaves out {name}", name=name)


@contextmanager
def leaving_out_unused() -> Iterator[None]:
    """Keep `UNUSED` from being imported, which spares a server 45 MB."""
    sys.meta_path.insert(0, _Refusal)
    try:
        yield
    finally:
        sys.meta_path.remove(_Refusal)


def share_the_heap() -> None:
    """Call it before Arrow is imported. Its own allocator keeps huge pages for every thread."""
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")


def seek_cycles_rarely() -> None:
    """A request or a scrape makes many thousands of objects, and no cycles worth looking for."""
    gc.set_threshold(200_000)


def on_stop_signal(stop: Callable[[], object]) -> None:
    """Have the running event loop call `stop` at SIGINT or SIGTERM."""
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stop)
