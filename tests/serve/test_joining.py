"""Small requests that share a batch."""

import asyncio
import json
import random

import pytest

from monitor.errors import UnavailableError
from monitor.inputs.calls import CALL, Receipt, conform
from monitor.inputs.records import JSON, JSON_LINES, decode_body
from monitor.serve import joining
from monitor.serve.joining import Report
from monitor.serve.reporters import confine
from monitor.settings import Settings
from monitor.settings.serve import Reporter

GOOD = {"service": "a", "response_time": 0.1}
FIELDS = {
    "service": ["a", "b", 7, "é", ""],
    "user": ["u", "edge-1", None],
    "group": ["g", None],
    "response_time": [0.1, 0.2, "0.3", 2.5, 7, 250, -1],
    "latency_ms": [40, 90_000],
    "time": [900, "1970-01-01T00:10:00Z", 5000],
    "status": [200, "503", "up", 499, 404],
    "ok": [True, False, "maybe"],
    "throughput": [5, -5],
    "context": [{"region": "eu"}],
    "context.size": [3],
    "id": ["1", 2],
}
REPORTERS = [None] * 4 + [
    Reporter(token="t" * 16, user="u"),
    Reporter(token="t" * 16, pattern="e*"),
]


@pytest.mark.parametrize("seed", range(20))
def test_a_joined_request_gives_the_calls_that_it_would_alone_and_needs_no_word(seed):
    rng, settings = random.Random(seed), Settings().inputs
    reports, alone = [], []
    for number in range(30):
        rows = [
            GOOD | {name: rng.choice(FIELDS[name]) for name in rng.sample(list(FIELDS), 3)}
            for _ in range(rng.choice([1, 1, 3]))
        ]
        kind = rng.choice([JSON, JSON_LINES])
        body = (json.dumps(rows) if kind == JSON else "\n".join(map(json.dumps, rows))).encode()
        report = Report(joining.plain_rows(body, kind), 1000.0 + number, rng.choice(REPORTERS))
        batch = decode_body(body, kind, settings, report.arrival)
        reports.append(report)
        alone.append(confine(batch, report.reporter) if report.reporter else batch)

    joint, is_joined = joining.join(reports, settings)
    joined = [batch for batch, took in zip(alone, is_joined, strict=True) if took]
    assert len(joined) > 3
    assert not any(batch.rejections or batch.warnings for batch in joined)
    expected = [row for batch in joined for row in conform(batch.calls, CALL).to_pylist()]
    assert conform(joint.calls, CALL).to_pylist() == expected


def test_each_gets_the_duplicates_that_were_its_own():
    reports = [Report([GOOD] * size, 0, None) for size in (2, 5, 1, 3)]
    receipts = joining.split(Receipt(3, 3, [], [1, 3, 5]), reports, [True, False, True, True])
    assert receipts == [Receipt(1, 1, []), None, Receipt(1, 0, []), Receipt(1, 2, [])]


@pytest.mark.parametrize(("late", "own"), [(0, [0, 0]), (5, [2, 3]), (1, [None, None])])
def test_none_is_told_of_late_calls_that_may_be_its_neighbours(late, own):
    reports = [Report([GOOD] * size, 0, None) for size in (2, 3)]
    receipts = joining.split(Receipt(5, 0, [], late=late), reports, [True, True])
    assert [receipt.late for receipt in receipts] == own


async def test_requests_share_a_batch_and_a_bad_one_gets_its_own_answer(empty, monkeypatch):
    submit, sizes = empty.backend.submit, []

    async def note_and_submit(batch):
        sizes.append(len(batch.calls))
        await asyncio.sleep(0.1)  # so that the rest have all come by the next
        return await submit(batch)

    monkeypatch.setattr(empty.backend, "submit", note_and_submit)
    odd = [[GOOD, {"service": "a"}], GOOD | {"response_time": 250}, GOOD | {"id": "0"}]
    bodies = [json.dumps(each) for each in [*(GOOD | {"id": n} for n in range(30)), *odd]] + ["{"]
    posts = (empty.post("/v1/invocations", data=b, headers={"Content-Type": JSON}) for b in bodies)
    *sound, half, slow, again, broken = [await r.json() for r in await asyncio.gather(*posts)]
    assert max(sizes) >= 15
    assert not any(answer["rejected"] or answer["warnings"] for answer in sound)
    assert sorted(answer["duplicates"] for answer in (sound[0], again)) == [0, 1]
    assert all(answer["accepted"] == 1 for answer in sound[1:])
    assert (half["accepted"], [each["row"] for each in half["rejections"]]) == (1, [1])
    assert "milliseconds" in slow["warnings"][0]
    assert "not valid JSON" in broken["error"]
    status = await (await empty.get("/v1/status")).json()
    assert (status["accepted"], status["duplicates"], status["rejected"]) == (32, 1, 1)


async def test_none_is_acknowledged_if_their_commit_fails(empty, monkeypatch):
    async def refuse(_):
        raise UnavailableError("the disk is full")

    monkeypatch.setattr(empty.backend, "submit", refuse)
    answers = await asyncio.gather(*(empty.post("/v1/invocations", json=GOOD) for _ in range(5)))
    assert [answer.status for answer in answers] == [503] * 5
