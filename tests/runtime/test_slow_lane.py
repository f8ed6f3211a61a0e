import asyncio
import subprocess
import sys

import pytest

from monitor.errors import InputError, NotFoundError, OverloadedError, UnavailableError
from monitor.runtime import slow_lane as module
from monitor.runtime.embedded import EmbeddedBackend
from monitor.runtime.slow_lane import SlowLane
from monitor.settings import Settings
from monitor.state.sqlite import SqliteStore
from tests.servers import wait_until
from tests.state.traffic import batch


@pytest.fixture
async def backend(tmp_path):
    backend = EmbeddedBackend(SqliteStore(tmp_path), Settings())
    await backend.start()
    await backend.submit(batch(600))
    yield backend
    await backend.stop()


async def test_the_subprocess_answers_as_the_library_does_and_is_replaced_if_it_dies(backend):
    lane = SlowLane(backend, Settings().methods)
    asking = asyncio.create_task(lane.explain("s5"))
    (await asyncio.to_thread(wait_until, lambda: lane._process)).kill()
    with pytest.raises(UnavailableError):
        await asking

    running = asyncio.create_task(lane.run())
    await asyncio.to_thread(wait_until, lambda: lane.scores, 240)
    scores, explanation = await backend.read(lambda s: (s[0].methods(), s[0].explain("s5")))
    assert lane.scores.services.to_pylist() == scores.services.to_pylist()
    assert await lane.explain("s5") == explanation
    with pytest.raises(InputError, match="colour"):
        await lane.explain("s5", given={"colour": "red"})

    process = lane._process
    running.cancel()
    await asyncio.wait([running])
    assert process.returncode is not None


async def test_the_subprocess_ends_while_nothing_is_new_and_its_scores_stay(backend, monkeypatch):
    monkeypatch.setattr(module, "IDLE_SECONDS", 0)
    lane = SlowLane(backend, Settings(methods={"interval": 0.05}).methods)
    running = asyncio.create_task(lane.run())
    await asyncio.to_thread(wait_until, lambda: lane.scores and not lane._process, 240)
    await asyncio.sleep(0.2)
    assert lane.scores and not lane._process
    await backend.submit(batch(5, 1))
    await asyncio.to_thread(wait_until, lambda: lane._process)
    running.cancel()
    await asyncio.wait([running])


async def test_an_unknown_service_and_a_crowd_of_questions_are_refused(backend, monkeypatch):
    monkeypatch.setattr(module, "MAX_WAITING_QUESTIONS", 1)
    lane = SlowLane(backend, Settings().methods)
    errors = await asyncio.gather(lane.explain("x"), lane.explain("x"), return_exceptions=True)
    assert list(map(type, errors)) == [NotFoundError, OverloadedError]


def test_the_subprocess_ends_when_its_parent_is_gone():
    command = [sys.executable, "-m", "monitor.runtime.slow_process"]
    assert subprocess.run(command, input=b"", timeout=120).returncode == 0
