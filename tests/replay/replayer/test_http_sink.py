import asyncio
import time

import pyarrow as pa
import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from monitor.errors import SettingsError, UnavailableError
from monitor.runtime.embedded import EmbeddedBackend
from monitor.serve.app import build_app
from monitor.settings import Settings
from monitor.state.sqlite import SqliteStore
from replay.datasets.synthetic import skewed_calls
from replay.replayer import http_sink
from replay.replayer.faults import Faults
from replay.replayer.http_sink import HttpSink
from tests.servers import free_port

CALLS = skewed_calls(300, 3, 5).to_batches()[0]
TOKEN = "a-token-of-some-length"


@pytest.fixture
async def start(tmp_path):
    """Start the real server, behind any faults, and give its address and its totals."""
    servers = []

    async def start(*faults, **tables):
        settings = Settings(**tables)
        backend = EmbeddedBackend(SqliteStore(tmp_path), settings)
        app = build_app(backend, settings)
        app.middlewares.extend(faults)
        servers.append(TestServer(app))
        await servers[-1].start_server()
        return str(servers[-1].make_url("/")), lambda: backend.read(lambda s: s[0].totals())

    yield start
    for server in servers:
        await server.close()


async def send(url, calls=CALLS):
    async with HttpSink(url, faults := Faults()) as sink:
        await sink.send(calls)
    return sink, faults


async def test_a_request_whose_answer_was_lost_counts_once(start):
    mishaps = ["dropped", "busy"]

    @web.middleware
    async def flaky(request, handler):
        mishap = mishaps.pop() if mishaps and request.method == "POST" else None
        if mishap == "busy":
            return web.Response(status=429, headers={"Retry-After": "1"})
        response = await handler(request)
        if mishap == "dropped":
            request.transport.abort()
            await asyncio.sleep(0)
        return response

    url, totals = await start(flaky)
    began = time.monotonic()
    sink, _ = await send(url)
    assert time.monotonic() - began >= 1
    seen = await totals()
    assert (seen.accepted, seen.duplicates, sink.duplicates) == (300, 300, 0)


async def test_a_second_replay_counts_again_unless_the_calls_have_ids(start):
    url, totals = await start()
    calls = CALLS.append_column("id", pa.array([str(n) if n < 100 else None for n in range(300)]))
    await send(url, calls)
    sink, _ = await send(url, calls)
    assert ((await totals()).accepted, sink.duplicates) == (500, 100)


async def test_requests_shrink_to_the_servers_limit(start):
    url, totals = await start(serve={"max_body_bytes": 8000})
    await send(url)
    assert (await totals()).accepted == 300


async def test_what_the_server_rejects_is_counted(start):
    url, totals = await start(inputs={"max_response_time": 0.01})
    sink, faults = await send(url)
    assert 100 < sink.rejected == faults.rejected == 300 - (await totals()).accepted


async def test_a_server_that_is_already_later_is_pointed_out(start):
    url, _ = await start()
    _, first = await send(url, CALLS.set_column(2, "time", pa.array([time.time()] * 300)))
    _, second = await send(url)
    assert (first.warnings, second.warnings) == ([], [http_sink.ALREADY_LATER])


async def test_a_token_is_sent_and_a_missing_one_is_named(start, monkeypatch):
    url, totals = await start(serve={"report_token": TOKEN})
    with pytest.raises(SettingsError, match="TRUSTMON_TOKEN"):
        await send(url)
    monkeypatch.setenv("TRUSTMON_TOKEN", TOKEN)
    await send(url)
    assert (await totals()).accepted == 300


async def test_an_absent_server_is_named(monkeypatch):
    monkeypatch.setattr(http_sink, "FIRST_PATIENCE", 0)
    with pytest.raises(UnavailableError, match="trustmon serve"):
        await send(f"127.0.0.1:{free_port()}")
