"""Run the server until a signal stops it."""

import asyncio
import logging
import sys
from contextlib import suppress

import pyarrow as pa
import uvloop

from monitor import rehearsal
from monitor.engine.core.kernel import CACHED
from monitor.engine.core.keys import was_cached
from monitor.runtime.backend import Backend
from monitor.runtime.daemon import on_stop_signal, seek_cycles_rarely, start_logging
from monitor.runtime.reloading import Reloader
from monitor.serve.app import build_app
from monitor.serve.connections import running
from monitor.settings import Settings
from monitor.trust_monitor import TrustMonitor

log = logging.getLogger(__name__)

TRIM_SECONDS = 10.0


def run(reloader: Reloader) -> None:
    """Serve until SIGINT or SIGTERM, then answer the requests under way and return."""
    start_logging()
    seek_cycles_rarely()
    # The engine gives up the GIL at every kernel. While a scrape is rendered, it would wait the
    # default 5 ms each time to get it back.
    sys.setswitchinterval(0.0002)
    uvloop.run(_serve(reloader))


async def _serve(reloader: Reloader) -> None:
    settings = reloader.settings
    async with running(build_app(_backend(settings), settings, reloader=reloader)) as connections:
        await asyncio.to_thread(_load_kernels, settings)
        stopped = asyncio.Event()
        on_stop_signal(stopped.set)
        log.info("Listening on %s", await connections.listen(*settings.serve.address))
        while not stopped.is_set():
            with suppress(TimeoutError):
                await asyncio.wait_for(stopped.wait(), TRIM_SECONDS)
            # The allocator keeps what a large request or answer has used, until it is asked.
            await asyncio.to_thread(pa.default_memory_pool().release_unused)


def _backend(settings: Settings) -> Backend:
    if settings.cluster.kafka or settings.cluster.redis:
        from monitor.cluster.front import ClusterBackend

        return ClusterBackend(settings)

    from monitor.runtime.embedded import EmbeddedBackend
    from monitor.state.sqlite import SqliteStore

    return EmbeddedBackend(SqliteStore(settings.serve.state), settings)


def _load_kernels(settings: Settings) -> None:
    """Spare the first requests the wait for numba, which is long after an installation."""
    log.info("Starting; the first time, compiling the models takes about half a minute")
    if CACHED and not was_cached():  # elsewhere, as this process would keep the compiler's memory
        rehearsal.essentials()
        rehearsal.on_two_cores(rehearsal.answer)
    monitor = TrustMonitor(settings)
    monitor.observe({"service": ["any"], "response_time": [0.1]})
    monitor.services(user="any")
    monitor.choose("any")
    monitor.history("any")  # it uses the kernels that file the first pages
