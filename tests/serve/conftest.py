from contextlib import AsyncExitStack

import pytest
from aiohttp.test_utils import TestClient, TestServer

from monitor.runtime.embedded import EmbeddedBackend
from monitor.runtime.slow_lane import SlowLane
from monitor.serve.app import build_app
from monitor.settings import Settings
from monitor.state.sqlite import SqliteStore
from tests.state.traffic import batch


@pytest.fixture
def no_scoring(monkeypatch):
    """Spares a test the slow lane's subprocess."""

    async def run(self):
        pass

    monkeypatch.setattr(SlowLane, "run", run)


@pytest.fixture
async def start_server(tmp_path):
    """Starts the embedded server in this process, and returns a client with its `backend`."""
    async with AsyncExitStack() as stack:

        async def start(**tables):
            settings = Settings(**tables)
            backend = EmbeddedBackend(SqliteStore(tmp_path / "state"), settings)
            client = TestClient(TestServer(build_app(backend, settings)))
            client.backend = backend
            return await stack.enter_async_context(client)

        yield start


@pytest.fixture
async def empty(start_server, no_scoring):
    return await start_server()


@pytest.fixture
async def busy(empty):
    await empty.backend.submit(batch(3000))
    return empty
