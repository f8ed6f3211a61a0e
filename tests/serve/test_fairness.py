"""One sender does not hold up the others."""

import asyncio
import gzip
import threading

import pyarrow as pa
import pytest

from monitor.inputs import records
from monitor.serve import bodies
from tests.serve.test_reports import CALL, GZIPPED, LINE, LINES

LIMIT = 1 << 20


@pytest.fixture
async def stall(start_server, no_scoring):
    """A server, and two uploads of nearly the largest size that never finish."""
    client = await start_server(serve={"max_body_bytes": LIMIT})
    head = "POST /v1/invocations HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
    streams = [await asyncio.open_connection(client.host, client.port) for _ in range(2)]
    for _, writer in streams:
        writer.write(f"{head}Content-Length: {LIMIT}\r\n\r\n".encode() + b" " * (LIMIT - 1))
        await writer.drain()
    await asyncio.sleep(0.3)
    yield client, [reader for reader, _ in streams]
    for _, writer in streams:
        writer.close()


async def test_stalled_uploads_leave_room_for_small_bodies_at_once(stall, monkeypatch):
    monkeypatch.setattr(bodies, "GRACE_SECONDS", 1000, raising=False)
    assert (await stall[0].post("/v1/invocations", json=CALL)).status == 200


async def test_a_stalled_upload_gives_way_to_a_large_body(stall, monkeypatch, caplog):
    client, readers = stall
    monkeypatch.setattr(bodies, "GRACE_SECONDS", 0.1, raising=False)
    assert (await client.post("/v1/invocations", data=LINE * 10_000, headers=LINES)).status == 200
    answers = [asyncio.create_task(reader.readline()) for reader in readers]
    done, waiting = await asyncio.wait(answers, return_when=asyncio.FIRST_COMPLETED)
    assert [b" 408 " in answer.result() for answer in done] == [True]
    waiting.pop().cancel()
    assert not caplog.records


@pytest.mark.parametrize(
    ("body", "headers"),
    [
        (gzip.compress(b"x\n" * 50_000), GZIPPED),
        (b"[%b]" % b",".join([b"0"] * 50_000), {"Content-Type": records.JSON}),
        (
            records.encode_arrow(pa.table({"service": pa.nulls(50_000)})),
            {"Content-Type": records.ARROW},
        ),
    ],
    ids=["bad lines", "bad items", "null rows"],
)
async def test_a_single_call_passes_bodies_that_are_slow_to_decode(
    empty, monkeypatch, body, headers
):
    decode, release = records.decode_body, threading.Event()

    def slow_decode(data, *rest):
        if b"response_time" not in data:
            release.wait()
        return decode(data, *rest)

    monkeypatch.setattr(records, "decode_body", slow_decode)
    posts = (empty.post("/v1/invocations", data=body, headers=headers) for _ in range(3))
    heavy = asyncio.gather(*posts)
    try:
        await asyncio.sleep(0.3)
        async with asyncio.timeout(120):  # the first call may have the engine compiled
            assert (await empty.post("/v1/invocations", json=CALL)).status == 200
    finally:
        release.set()
    assert [(await answer.json())["rejected"] for answer in await heavy] == [50_000] * 3


async def test_a_single_call_is_taken_while_one_body_fills_the_queue(start_server, no_scoring):
    client, release = await start_server(serve={"max_waiting_calls": 2000}), threading.Event()
    busy = asyncio.create_task(client.backend.read(lambda _: release.wait()))
    try:
        large = asyncio.create_task(client.post("/v1/invocations", json=[CALL] * 2000))
        while not client.backend.health().lag:  # noqa: ASYNC110
            await asyncio.sleep(0.01)
        assert (await client.post("/v1/invocations", json=[CALL] * 100)).status == 429
        single = asyncio.create_task(client.post("/v1/invocations", json=CALL))
        while client.backend.health().lag == 2000 and not single.done():  # noqa: ASYNC110
            await asyncio.sleep(0.01)
    finally:
        release.set()
    await busy
    assert [(await answer).status for answer in (large, single)] == [200, 200]
