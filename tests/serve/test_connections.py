import asyncio

import pytest
from aiohttp import web

from monitor.serve import connections

REQUEST = b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n"


@pytest.mark.parametrize(
    ("sent", "limit"),
    [
        (b"", "FIRST_REQUEST_SECONDS"),
        (REQUEST[:20], "FIRST_REQUEST_SECONDS"),
        (REQUEST, "IDLE_SECONDS"),
        (REQUEST + REQUEST[:20], "IDLE_SECONDS"),
    ],
)
async def test_a_connection_that_falls_silent_is_closed(monkeypatch, sent, limit):
    monkeypatch.setattr(connections, limit, 0.2)
    async with connections.running(web.Application()) as server:
        port = (await server.listen("127.0.0.1", 0)).rpartition(":")[2]
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        writer.write(sent)
        answer = await asyncio.wait_for(reader.read(), 20)
        writer.close()
    assert answer.count(b"HTTP/1.1 404") == sent.count(REQUEST)
