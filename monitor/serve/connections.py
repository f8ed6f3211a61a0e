"""Accept connections so that silent ones never keep others out."""

import asyncio
import logging
import resource
import time
from collections import OrderedDict
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from typing import Any

from aiohttp import web
from aiohttp.http import HttpProcessingError

from monitor.errors import SettingsError, UnavailableError
from monitor.serve.bodies import HANDLER_ARGUMENTS

FIRST_REQUEST_SECONDS = 30.0
IDLE_SECONDS = 75.0
"""Over the minute for which load balancers keep a connection, so that they close it first."""
STOP_SECONDS = 10.0
MAX_DESCRIPTORS = 10_240
CONNECTION_SHARE = 3 / 4
"""Of the descriptors. The rest are for the state, Kafka, Redis, webhooks and agent checks."""

log = logging.getLogger(__name__)


@asynccontextmanager
async def running(app: web.Application) -> AsyncIterator["Connections"]:
    """Start an application, and at the end answer the requests under way and stop it."""
    logging.getLogger("aiohttp.server").addFilter(_hide_malformed_requests)
    runner = web.AppRunner(app, shutdown_timeout=STOP_SECONDS)
    await runner.setup()
    connections = Connections(runner, int(CONNECTION_SHARE * _allow_descriptors()))
    try:
        yield connections
    finally:
        connections.stop_listening()
        await runner.cleanup()


@contextmanager
def explaining_bind_errors(address: str, option: str) -> Iterator[None]:
    """Say why an address cannot be listened on, and which option chooses another."""
    try:
        yield
    except OSError as error:
        cause = str(error.strerror).rpartition(": ")[2]  # asyncio puts the address before it
        raise SettingsError(
            f"cannot listen on {address} ({cause}): choose another address with {option}"
        ) from None


class Connections:
    """Keeps at most `most` open: a new one then takes the place of the one silent for longest."""

    def __init__(self, runner: web.AppRunner, most: int) -> None:
        self._runner, self._most = runner, most
        self._open: OrderedDict[_Connection, None] = OrderedDict()
        self._listener: asyncio.Server | None = None
        self._next_warning = 0.0

    async def listen(self, host: str, port: int) -> str:
        """Begin to accept, and return the URL."""
        name = f"[{host}]" if ":" in host else host
        with explaining_bind_errors(f"{name}:{port}", "--listen"):
            # A whole backlog may be accepted before any connection is closed to make room.
            self._listener = await asyncio.get_running_loop().create_server(
                self._accept, host, port, backlog=min(1024, self._most // 6)
            )
        return f"http://{name}:{self._listener.sockets[0].getsockname()[1]}"

    def stop_listening(self) -> None:
        if self._listener is not None:
            self._listener.close()

    def _accept(self) -> "_Connection":
        while len(self._open) >= self._most:
            self._open.popitem(last=False)[0].abort()
            if (now := time.monotonic()) >= self._next_warning:
                self._next_warning = now + 60
                log.warning("%d connections are open: closing those silent for longest", self._most)
        return _Connection(self._runner.server, self._open)


class _Connection(web.RequestHandler):
    """Keeps its place in `order`, by when it was last heard from."""

    def __init__(self, server: Any, order: OrderedDict["_Connection", None]) -> None:
        options: dict[str, Any] = {"access_log": None, **HANDLER_ARGUMENTS}
        loop = asyncio.get_running_loop()
        super().__init__(server, loop=loop, keepalive_timeout=IDLE_SECONDS, **options)
        self._order = order

    def connection_made(self, transport: Any) -> None:
        super().connection_made(transport)
        self._socket = transport  # aiohttp forgets it while unread output still holds it open
        self._order[self] = None
        self._unused = asyncio.get_running_loop().call_later(FIRST_REQUEST_SECONDS, self._expire)

    def data_received(self, data: bytes) -> None:
        if self in self._order:
            self._order.move_to_end(self)
        super().data_received(data)

    def connection_lost(self, exc: BaseException | None) -> None:
        self._order.pop(self, None)
        self._unused.cancel()
        super().connection_lost(exc)

    def close(self) -> None:
        """A server that is stopping reads no more, so an unfinished upload would wait in vain."""
        if (request := self._current_request) is not None and not request.content.is_eof():
            self._force_close = True  # nor is the rest of it waited for after the answer
            request.content.set_exception(UnavailableError("the server is stopping"))
        super().close()

    def abort(self) -> None:
        self._socket.abort()

    def _expire(self) -> None:
        if not self._request_count:
            self.abort()


def _allow_descriptors() -> int:
    """Raise the process's soft limit, which is often 1,024 or less, and return how many to use."""
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    soft, hard = (MAX_DESCRIPTORS if n == resource.RLIM_INFINITY else n for n in limits)
    if soft < (wanted := min(hard, MAX_DESCRIPTORS)):
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, limits[1]))
    return wanted


def _hide_malformed_requests(record: logging.LogRecord) -> bool:
    """Log them in one line, since aiohttp's traceback quotes the header, which may be a token."""
    if record.exc_info and isinstance(error := record.exc_info[1], HttpProcessingError):
        log.warning("Refused a request that is not valid HTTP (%s)", type(error).__name__)
        return False
    return True
