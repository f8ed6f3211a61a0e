"""Readers leave the engine to the calls."""

import asyncio
import threading
import time
from itertools import count, pairwise

import pytest

from monitor.serve import reads as module
from monitor.serve.reads import Reads
from monitor.views.totals import sum_totals
from tests.state.traffic import batch


@pytest.fixture
def reads(empty):
    return Reads(empty.backend, 600)


async def test_those_who_wait_for_one_address_share_an_answer_that_began_after_they_asked(reads):
    numbers, begun = count(), asyncio.Event()

    async def answer():
        begun.set()
        await asyncio.sleep(0.01)
        return next(numbers)

    first = asyncio.create_task(reads.share("/a", answer))
    await begun.wait()
    later = await asyncio.gather(*(reads.share("/a", answer) for _ in range(5)))
    assert (await first, later, await reads.share("/a", answer)) == (0, [1] * 5, 2)
    assert not reads._shared


async def test_calls_are_committed_while_an_endless_answer_is_written(reads, empty):
    is_committed = threading.Event()
    writing = asyncio.gather(reads.write(b"" for _ in iter(is_committed.is_set, True)))
    try:
        await asyncio.sleep(0.01)
        assert (await asyncio.wait_for(empty.backend.submit(batch(3)), 120)).accepted == 3
    finally:
        is_committed.set()
    await writing


async def test_long_queries_rest_while_calls_arrive_and_quick_ones_go_by(reads, empty, monkeypatch):
    monkeypatch.setattr(module, "CREDIT_SECONDS", 0)
    monkeypatch.setattr(module, "ARRIVING_SECONDS", 1000)
    await empty.backend.submit(batch(3))
    starts = []

    def long(_):
        starts.append(time.monotonic())
        time.sleep(0.05)

    queries = asyncio.gather(*(reads.query("long", long) for _ in range(3)))
    await reads.turn(lambda *_: None)
    assert len(starts) < 3
    await queries
    assert all(b - a > 0.04 / module.LONG_SHARE for a, b in pairwise(starts))


async def test_a_query_that_fails_fails_no_other(reads):
    both = reads.query("a", lambda _: 1 / 0), reads.query("b", sum_totals)
    error, totals = await asyncio.gather(*both, return_exceptions=True)
    assert (type(error), totals.accepted) == (ZeroDivisionError, 0)


async def test_a_brief_query_waits_for_a_thread_whose_own_asker_has_given_up(empty):
    entered, release = threading.Event(), threading.Event()
    long = asyncio.create_task(empty.backend.read(lambda _: (entered.set(), release.wait())))
    await asyncio.to_thread(entered.wait)
    long.cancel()
    await asyncio.wait([long])
    brief = asyncio.create_task(empty.backend.read(lambda _: release.is_set(), brief=True))
    await asyncio.sleep(0.01)
    release.set()
    assert await brief
