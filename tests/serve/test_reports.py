import asyncio
import gzip
import json
import tracemalloc

import pytest
from google.rpc.status_pb2 import Status

from monitor.inputs.records import ARROW, encode_arrow, encode_json_lines
from monitor.serve import bodies
from tests.servers import wait_until
from tests.state.traffic import batch

CALL = {"service": "a", "response_time": 0.1}
LINE = json.dumps(CALL).encode() + b"\n"
LINES = {"Content-Type": "application/x-ndjson; charset=utf-8"}
GZIPPED = LINES | {"Content-Encoding": "gzip"}


async def status(client):
    return await (await client.get("/v1/status")).json()


@pytest.fixture
async def small(start_server, no_scoring):
    return await start_server(serve={"max_body_bytes": 100 * len(LINE)})


async def test_calls_come_as_json_lines_gzip_chunks_or_arrow(empty):
    async def chunks():
        yield LINE[:9]
        yield LINE[9:]

    for options, count in [
        ({"json": CALL}, 1),
        ({"json": [CALL] * 2}, 2),
        ({"data": encode_json_lines(batch(3).calls), "headers": LINES}, 3),
        ({"data": gzip.compress(LINE * 4), "headers": GZIPPED}, 4),
        ({"data": chunks(), "headers": LINES}, 1),
        ({"data": encode_arrow(batch(5).calls), "headers": {"Content-Type": ARROW}}, 5),
    ]:
        assert (await (await empty.post("/v1/invocations", **options)).json())["accepted"] == count
    assert (await status(empty))["accepted"] == 16


async def test_bad_rows_are_named_and_counted_and_stop_nothing(empty):
    response = await empty.post("/v1/invocations", data=LINE + b"{\n" * 150 + LINE, headers=LINES)
    answer = await response.json()
    assert (response.status, answer["accepted"], answer["rejected"]) == (200, 2, 150)
    assert len(answer["rejections"]) == 100
    assert answer["rejections"][0]["place"] == "line 2"
    assert (await status(empty))["rejected"] == 150


async def test_a_request_sent_twice_counts_once_if_its_calls_have_ids(empty):
    for expected in [(1, 0), (0, 1)]:
        answer = await (await empty.post("/v1/invocations", json=CALL | {"id": "1"})).json()
        assert (answer["accepted"], answer["duplicates"]) == expected


async def test_the_answer_counts_the_late_calls(empty):
    now, old = CALL, CALL | {"time": 1000}
    for calls, late in [([now] * 30, 0), ([old, now], 1), ([old] * 100 + [now], 100)]:
        assert (await (await empty.post("/v1/invocations", json=calls)).json())["late"] == late


async def test_milliseconds_in_place_of_seconds_are_pointed_out(empty):
    rows = [CALL | {"response_time": 100 + i} for i in range(50)]
    answer = await (await empty.post("/v1/invocations", json=rows)).json()
    assert "milliseconds" in answer["warnings"][0]


@pytest.mark.parametrize(
    ("body", "headers"),
    [
        (b"{", {"Content-Type": "application/json"}),
        (b"not gzip", GZIPPED),
        (gzip.compress(LINE * 9, mtime=0)[:-4], GZIPPED),
    ],
    ids=["json", "not gzip", "truncated gzip"],
)
async def test_an_unreadable_body_is_a_400(empty, body, headers):
    response = await empty.post("/v1/invocations", data=body, headers=headers)
    assert response.status == 400
    assert (await response.json())["error"]


async def test_an_unknown_compression_is_named_as_such(empty):
    headers = LINES | {"Content-Encoding": "zstd"}
    assert (await empty.post("/v1/invocations", data=LINE, headers=headers)).status == 415


async def test_the_limit_is_on_the_body_after_decompression(small):
    for lines, expected in [(100, 200), (101, 413)]:
        for body, headers in [(LINE * lines, LINES), (gzip.compress(LINE * lines), GZIPPED)]:
            response = await small.post("/v1/invocations", data=body, headers=headers)
            assert response.status == expected
    assert (await status(small))["accepted"] == 200


async def test_a_body_that_inflates_hugely_is_never_held(start_server, no_scoring):
    client = await start_server(serve={"max_body_bytes": 1 << 20})
    body = gzip.compress(bytes(100 << 20))
    tracemalloc.start()
    try:
        assert (await client.post("/v1/invocations", data=body, headers=GZIPPED)).status == 413
        assert tracemalloc.get_traced_memory()[1] < 20 << 20
    finally:
        tracemalloc.stop()


async def test_bodies_past_the_servers_memory_are_told_to_come_back(small, monkeypatch):
    submit, waiting, release = small.backend.submit, [], asyncio.Event()

    async def slow_submit(calls):
        waiting.append(calls)
        await release.wait()
        return await submit(calls)

    def post():
        return small.post("/v1/invocations", data=LINE * 100, headers=LINES)

    monkeypatch.setattr(small.backend, "submit", slow_submit)
    held = asyncio.gather(post(), post())
    await asyncio.to_thread(wait_until, lambda: len(waiting) == 2)
    refused = await post()
    assert (refused.status, refused.headers["Retry-After"]) == (429, "1")
    release.set()
    await held
    assert (await post()).status == 200
    assert (await status(small))["accepted"] == 300


async def test_a_sender_that_stalls_is_timed_out(empty, monkeypatch):
    async def stalled():
        yield LINE
        await asyncio.Event().wait()

    monkeypatch.setattr(bodies, "BODY_SECONDS", 0.1)
    assert (await empty.post("/v1/invocations", data=stalled(), headers=LINES)).status == 408
    assert (await status(empty))["accepted"] == 0


async def test_otlp_is_answered_in_its_own_encoding(empty):
    protobuf = {"Content-Type": "application/x-protobuf"}
    nothing = await empty.post("/v1/traces", data=b"", headers=protobuf)
    assert (nothing.status, nothing.content_type) == (200, "application/x-protobuf")
    broken = await empty.post("/v1/traces", data=b"\xff", headers=protobuf)
    assert broken.status == 400
    assert Status.FromString(await broken.read()).message
    broken = await empty.post("/v1/traces", json={"resourceSpans": 1})
    assert (broken.status, list(await broken.json())) == (400, ["message"])


async def test_a_known_service_can_be_retired(busy):
    assert (await busy.post("/v1/retire", json={"service": "nobody"})).status == 404
    assert (await busy.post("/v1/retire", json={"name": "s0"})).status == 400
    assert (await busy.post("/v1/retire", json={"service": "s0"})).status == 200
    choice = await (await busy.get("/v1/choose?group=g0")).json()
    assert [each["service"] for each in choice["services"]] == ["s2", "s4"]
