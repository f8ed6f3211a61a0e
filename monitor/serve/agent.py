"""Answer HAProxy's agent checks with each server's weight.

A check is one line, `GROUP SERVICE [user=USER] [token=TOKEN]`. The answer is a percentage of the
server's configured weight, or a comment, which changes nothing. It never says `down` or `drain`.
"""

import asyncio
import logging
import shlex
import time
from collections.abc import AsyncIterator
from contextlib import closing, suppress

from aiohttp import web

from monitor.errors import InputError, TrustmonError, UnavailableError
from monitor.runtime.backend import Backend
from monitor.serve.access import may_read, require_tokens_beyond_loopback
from monitor.serve.answers import Advice
from monitor.serve.connections import explaining_bind_errors
from monitor.serve.reads import Reads
from monitor.settings import Settings
from monitor.settings.serve import split_address
from monitor.views.choose import weigh_for

log = logging.getLogger(__name__)

LONGEST_LINE, PATIENCE = 4096, 5.0
# A group's servers are checked one by one, and share an answer for this many seconds.
KEPT_SECONDS = 0.25
USAGE = "send one line: GROUP SERVICE [user=USER] [token=TOKEN]"


class Agent:
    """Listens on `serve.agent_listen` for as long as the application runs."""

    def __init__(self, backend: Backend, settings: Settings, listen: str) -> None:
        require_tokens_beyond_loopback(settings.serve, listen)
        self._settings, self._listen = settings, listen
        self._reads = Reads(backend, settings.alerts.stream_timeout)
        self._advice = Advice(self._reads, weigh_for)
        self._weights: dict[tuple[str, str | None], dict[str, int]] = {}
        self._kept_until = 0.0

    async def run(self, _: web.Application) -> AsyncIterator[None]:
        host, port = split_address(self._listen)
        with explaining_bind_errors(self._listen, "--agent-listen"):
            server = await asyncio.start_server(self._serve, host, port, limit=LONGEST_LINE)
        log.info("Answering agent checks on port %d", server.sockets[0].getsockname()[1])
        with closing(server):
            yield

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with closing(writer), suppress(OSError):
            try:
                line = await asyncio.wait_for(reader.readline(), PATIENCE)
                answer = f"{await self._weight(line.decode())}%"
            except TrustmonError as error:
                answer = f"# {error}"
            except (ValueError, TimeoutError):  # too long, not text, a lone quote, or no line end
                answer = f"# {USAGE}"
            writer.write(f"{answer}\n".encode())

    async def _weight(self, line: str) -> int:
        group, service, *words = shlex.split(line)
        options = dict(word.split("=", 1) for word in words)
        if options.keys() - {"user", "token"}:
            raise InputError(USAGE)
        if not may_read(self._settings.serve, options.get("token", "")):
            raise InputError("add token=READ_TOKEN to the line")
        if doubt := self._reads.doubt():
            raise UnavailableError(f"the scores are stale: {' '.join(doubt.split())}")
        weights = await self._group(group, options.get("user"))
        # HAProxy's log names a service BACKEND/SERVER.
        if weight := weights.get(service) or weights.get(f"{group}/{service}"):
            return weight
        raise InputError("no recent call to this service of this group is known")

    async def _group(self, group: str, user: str | None) -> dict[str, int]:
        if time.monotonic() > self._kept_until:
            self._weights, self._kept_until = {}, time.monotonic() + KEPT_SECONDS
        kept = self._weights
        if (group, user) not in kept:
            kept[group, user], _ = await self._advice.ask(group, user)
        return kept[group, user]
