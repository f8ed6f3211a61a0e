"""Load from many connections, by a client that is light enough to share two cores with a server."""

import asyncio
import re
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import cycle
from typing import Any
from urllib.parse import urlsplit

from monitor.errors import TrustmonError
from monitor.inputs.records import JSON

_LENGTH = re.compile(rb"Content-Length: (\d+)")
_LAST_CHUNK = b"\r\n0\r\n\r\n"


def get(path: str) -> bytes:
    return f"GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode()


def post(body: bytes) -> bytes:
    head = f"Host: localhost\r\nContent-Type: {JSON}\r\nContent-Length: {len(body)}"
    return f"POST /v1/invocations HTTP/1.1\r\n{head}\r\n\r\n".encode() + body


@dataclass
class Load:
    """Connections that take some requests in turn, each sending its next once it has an answer."""

    requests: Sequence[bytes]
    connections: int = 1
    gap: float = 0.0
    """If given, a request is sent every so many seconds instead, on any connection that is free."""
    waits: list[float] = field(default_factory=list)
    """The seconds from when each answered request was due."""


async def apply(url: str, seconds: float, *loads: Load) -> None:
    """Keep up some loads together. What was due within the time is waited for."""
    address, began = urlsplit(url), time.perf_counter()
    loop, senders = asyncio.get_running_loop(), []
    for load in loads:
        schedule = _schedule(load, began, began + seconds)
        for _ in range(load.connections):
            senders.append(sender := _Sender(schedule, load.waits))
            await loop.create_connection(sender.itself, str(address.hostname), address.port or 80)
    await asyncio.gather(*(sender.done for sender in senders))


def _schedule(load: Load, began: float, end: float) -> Iterator[tuple[float, bytes]]:
    for number, request in enumerate(cycle(load.requests), 1):
        if (due := began + number * load.gap if load.gap else time.perf_counter()) > end:
            return
        yield due, request


class _Sender(asyncio.Protocol):
    _head: bytes | None
    """What has come of an answer's headers, until they are whole."""
    _left: int | None
    """The bytes that the body lacks. One in chunks is known by its `_tail`."""
    _tail: bytes
    _due: float

    def __init__(self, schedule: Iterator[tuple[float, bytes]], waits: list[float]) -> None:
        self._schedule, self._waits = schedule, waits
        self.done = asyncio.get_running_loop().create_future()

    def itself(self) -> "_Sender":
        return self

    def connection_made(self, transport: Any) -> None:
        self._transport = transport
        self._send_next()

    def connection_lost(self, _: Exception | None) -> None:
        if not self.done.done():
            self.done.set_exception(TrustmonError("the server closed a connection"))

    def data_received(self, data: bytes) -> None:
        if self._head is not None:
            head, found, data = (self._head + data).partition(b"\r\n\r\n")
            if not found:
                self._head = head
                return
            if not head.startswith(b"HTTP/1.1 200"):
                self.done.set_exception(TrustmonError(f"the server answered {data[:200]!r}"))
                self._transport.close()
                return
            length = _LENGTH.search(head)
            self._head, self._left = None, int(length[1]) if length else None
        if self._left is None:
            self._tail = (self._tail + data[-len(_LAST_CHUNK) :])[-len(_LAST_CHUNK) :]
        else:
            self._left -= len(data)
        if self._left == 0 or self._tail == _LAST_CHUNK:
            self._waits.append(time.perf_counter() - self._due)
            self._send_next()

    def _send_next(self) -> None:
        self._head, self._left, self._tail = b"", None, b""
        if (planned := next(self._schedule, None)) is None:
            self.done.set_result(None)
            self._transport.close()
            return
        self._due, request = planned
        if (early := self._due - time.perf_counter()) > 0:
            asyncio.get_running_loop().call_later(early, self._send, request)
        else:
            self._transport.write(request)

    def _send(self, request: bytes) -> None:
        self._due = time.perf_counter()  # the timer's own lateness is not the server's
        self._transport.write(request)
