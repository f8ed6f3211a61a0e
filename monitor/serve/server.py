"""Run the server until a signal stops it."""

import asyncio
import logging
import sys

import uvloop
from aiohttp import web
from aiohttp.http import HttpProcessingError

from monitor.errors import SettingsError
from monitor.runtime.backend import Backend
from monitor.runtime.daemon import on_stop_signal, seek_cycles_rarely, start_logging
from monitor.serve.app import build_app
from monitor.settings import Settings
from monitor.trust_monitor import TrustMonitor

log = logging.getLogger(__name__)


def run(settings: Settings) -> None:
    """Serve until SIGINT or SIGTERM, then answer the requests under way and return."""
    start_logging()
    seek_cycles_rarely()
    logging.getLogger("aiohttp.server").addFilter(_hide_malformed_requests)
    # The engine gives up the GIL at every kernel. While a scrape is rendered, it would wait the
    # default 5 ms each time to get it back.
    sys.setswitchinterval(0.0002)
    uvloop.run(_serve(settings))


async def _serve(settings: Settings) -> None:
    runner = web.AppRunner(build_app(_backend(settings), settings), access_log=None)
    await runner.setup()
    try:
        await asyncio.to_thread(_load_kernels, settings)
        stopped = asyncio.Event()
        on_stop_signal(stopped.set)
        await _listen(runner, settings)
        await stopped.wait()
    finally:
        await runner.cleanup()


async def _listen(runner: web.AppRunner, settings: Settings) -> None:
    site = web.TCPSite(runner, *settings.serve.address, backlog=1024)
    try:
        await site.start()
    except OSError as error:
        cause = str(error.strerror).rpartition(": ")[2]  # asyncio puts the address before it
        raise SettingsError(
            f"cannot listen on {settings.serve.listen} ({cause}): "
            "choose another address with --listen"
        ) from None
    log.info("Listening on %s", site.name)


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
    monitor = TrustMonitor(settings)
    monitor.observe({"service": ["any"], "response_time": [0.1]})
    monitor.services(user="any")


def _hide_malformed_requests(record: logging.LogRecord) -> bool:
    """Log them in one line, since aiohttp's traceback quotes the header, which may be a token."""
    if record.exc_info and isinstance(error := record.exc_info[1], HttpProcessingError):
        log.warning("Refused a request that is not valid HTTP (%s)", type(error).__name__)
        return False
    return True
