import asyncio
import threading
import time

import pytest

from monitor import TrustMonitor
from monitor.engine.alerts import silences
from monitor.errors import InputError, OverloadedError, UnavailableError
from monitor.inputs.silences import new_silence
from monitor.inputs.validation import validate
from monitor.runtime import embedded
from monitor.runtime.embedded import EmbeddedBackend
from monitor.settings import Settings
from monitor.state.commits import Reader
from monitor.state.sqlite import SqliteStore
from monitor.views.totals import sum_totals
from tests.delivery.shard import OVER, PAGED, outage
from tests.state.traffic import START, batch, knowledge


class GatedStore(SqliteStore):
    """A real store whose writes can be held up or made to fail."""

    def __init__(self, folder):
        super().__init__(folder)
        self.entered, self.open = threading.Event(), threading.Event()
        self.open.set()
        self.failure = None

    def append(self, *arguments, **options):
        self.entered.set()
        assert self.open.wait(120)
        if self.failure:
            raise self.failure
        super().append(*arguments, **options)

    async def hold(self, backend):
        """Start a commit of one call, and keep it from finishing."""
        self.open.clear()
        self.entered.clear()
        task = asyncio.create_task(backend.submit(batch(1)))
        await asyncio.to_thread(self.entered.wait, 120)
        return task


@pytest.fixture
def store(tmp_path):
    return GatedStore(tmp_path)


@pytest.fixture
async def backend(store):
    backend = EmbeddedBackend(store, Settings(serve={"max_waiting_calls": 100}))
    await backend.start()
    yield backend
    store.open.set()
    await backend.stop()


async def submitted(backend, batches):
    tasks = [asyncio.create_task(backend.submit(each)) for each in batches]
    await asyncio.sleep(0)
    return tasks


async def test_requests_that_arrive_during_a_commit_share_the_next(backend, store, monkeypatch):
    monkeypatch.setattr(embedded, "GATHER_SECONDS", 100)
    first = await store.hold(backend)
    others = await submitted(backend, [batch(size) for size in range(1, 10)])
    assert not any(task.done() for task in [first, *others])
    store.open.set()
    assert [receipt.accepted for receipt in await asyncio.gather(*others)] == list(range(1, 10))
    assert backend.health().shards[0].header.commits == 2


async def test_a_commit_that_is_out_of_time_leaves_the_rest_in_order(backend, monkeypatch):
    monkeypatch.setattr(embedded, "GATHER_SECONDS", 0)
    batches, alone = [batch(20, i, start=START + 2 * i) for i in range(5)], TrustMonitor()
    await asyncio.gather(*map(backend.submit, batches))
    for each in batches:
        alone.learn(each)
    assert await backend.read(lambda shards: knowledge(shards[0])) == knowledge(alone)
    assert backend.health().shards[0].header.commits == 5


async def test_overload_is_refused_until_the_backlog_clears(backend, store):
    waiting = [await store.hold(backend), *await submitted(backend, [batch(99)])]
    with pytest.raises(OverloadedError):
        await backend.submit(batch(1))
    assert backend.health().lag == 100
    store.open.set()
    await asyncio.gather(*waiting)
    assert (await backend.submit(batch(500))).accepted == 500
    assert (await backend.read(sum_totals)).accepted == 600


async def test_a_failed_commit_leaves_no_trace_and_marks_the_scores_stale(backend, store):
    await backend.submit(batch(10))
    store.failure = UnavailableError("full")
    with pytest.raises(UnavailableError):
        await backend.submit(batch(7))
    assert (await backend.read(sum_totals)).accepted == 10
    assert backend.health().problems == ["disk: full"]
    assert backend.health().stale


async def test_a_fault_in_one_commit_does_not_stop_the_next(backend, store):
    store.failure = ZeroDivisionError()
    with pytest.raises(ZeroDivisionError):
        await backend.submit(batch(7))
    store.failure = None
    await backend.submit(batch(10))
    assert (await backend.read(sum_totals)).accepted == 10


async def test_stopping_finishes_what_was_submitted(store):
    backend = EmbeddedBackend(store, Settings())
    await backend.start()
    tasks = await submitted(backend, [batch(5)] * 3)
    await backend.stop()
    assert [receipt.accepted for receipt in await asyncio.gather(*tasks)] == [5, 5, 5]


async def test_a_commit_in_which_an_alert_changed_stores_rows_and_others_only_calls(backend, store):
    scene, has_rows = outage(), []
    for span in [(0, 100), (100, 500), (500, PAGED), (PAGED, PAGED + 1), (PAGED + 1, OVER)]:
        calls = scene.calls[scene.among(*span)]
        await backend.submit(validate(calls, Settings().inputs, time.time()))
        last = await backend.read(lambda _: Reader(store.read()[-1].chunks()).commit)
        has_rows.append(bool(last.parts))
    assert has_rows == [True, False, True, False, True]


async def test_a_stream_that_stopped_before_a_restart_is_dated_from_its_last_call(tmp_path):
    first = EmbeddedBackend(SqliteStore(tmp_path), Settings())
    await first.start()
    await first.submit(batch(10))
    await first.stop()
    second = EmbeddedBackend(SqliteStore(tmp_path), Settings(alerts={"stream_timeout": 0.5}))
    await second.start()
    async with asyncio.timeout(60):
        while True:
            if alerts := await second.read(lambda shards: shards[0].alerts().to_pylist()):
                break
            await asyncio.sleep(0.1)
    await second.stop()
    assert (alerts[0]["kind"], alerts[0]["onset"]) == ("StreamStopped", first.health().last_call)


async def test_a_refused_silence_fails_no_other_request_of_its_commit(backend, store, monkeypatch):
    monkeypatch.setattr(silences, "MAX_SILENCES", 0)
    first = await store.hold(backend)
    refused = asyncio.create_task(backend.silence(new_silence(time.time(), user="u", duration=60)))
    (other,) = await submitted(backend, [batch(5)])
    store.open.set()
    with pytest.raises(InputError, match="remove some"):
        await refused
    assert ((await first).accepted, (await other).accepted) == (1, 5)
