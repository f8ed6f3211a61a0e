"""The routes of history and of the report."""

import pytest

from monitor import TrustMonitor
from monitor.serve.period import files
from monitor.serve.period.wording import Summary
from monitor.views.report import report
from tests.engine.history.direct import DAY, HOUR, MARCH, assert_agree, between, calls_over, learned


@pytest.fixture
async def calls(empty):
    calls = calls_over(1, 3000)
    await empty.post("/v1/invocations", json=calls.to_dict("records"))
    return calls


@pytest.mark.parametrize(
    "period",
    [
        {"from": MARCH + HOUR, "to": MARCH + 3 * HOUR},
        {"from": "2025-03-01T01:00:00Z", "to": "2025-03-01T05:00:00+02:00"},
        {"from": "2025-03-01 10:00", "to": "2025-03-01 12:00", "tz": "Asia/Tokyo"},
    ],
)
async def test_both_answer_for_the_period_however_it_is_written(empty, calls, period):
    calls = between(calls, MARCH + HOUR, MARCH + 3 * HOUR)
    answer = await (await empty.get("/v1/report", params=period)).json()
    assert_agree(answer["services"], calls, "service", "service")
    query, calls = period | {"service": "s1", "step": "10m"}, calls[calls["service"] == "s1"]
    answer = await (await empty.get("/v1/history", params=query)).json()
    assert_agree(answer["points"], calls, "time", calls["time"] // 600 * 600)


async def test_a_wrong_question_is_refused_with_its_cause(empty, calls):
    for url, status, words in [
        ("history?service=nope", 404, "nope"),
        ("history?service=s0&step=0", 400, "above zero"),
        ("history?service=s0&start=1", 400, "from, to"),
        ("report?from=5&to=4", 400, "must come before"),
        ("report?from=nan", 400, "cannot read from"),
        ("report?to=1e99", 400, "cannot read to"),
        ("report?tz=../../etc", 400, "unknown time zone"),
        ("report?service=nope", 404, "nope"),
        ("report?group=nope", 404, "nope"),
        ("report?service=S0", 404, "did you mean 's0'?"),
        ("history?service=s0%20", 404, "did you mean 's0'?"),
    ]:
        response = await empty.get(f"/v1/{url}")
        assert response.status == status and words in (await response.json())["error"]


@pytest.mark.parametrize("format", ["json", "csv", "html"])
async def test_a_period_with_no_calls_is_an_empty_report(empty, format):
    assert (await empty.get(f"/v1/report?format={format}")).status == 200
    assert (await empty.get(f"/v1/report?format={format}&from=7d")).status == 200


def test_shards_that_keep_different_detail_report_one_period():
    busy, quiet = calls_over(9, 40_000), calls_over(9, 900).assign(service="quiet")
    start, end = MARCH + DAY + 600, MARCH + 9 * DAY - 600
    document = report([learned(quiet), TrustMonitor(), learned(busy)], start, end)
    assert (document["from"], document["to"]) == (MARCH + DAY, end)
    expected = sum(between(each, MARCH + DAY, end)["weight"].sum() for each in (busy, quiet))
    assert sum(row["calls"] for row in document["services"]) == expected


def test_a_report_says_when_its_calls_cover_only_part_of_the_period():
    calls = {"service": ["old", "old", "new", "new"], "response_time": 0.1}
    monitor = learned(calls | {"time": [MARCH + day * DAY for day in (0, 30, 28, 30)]})
    old, new = (
        files.html(
            Summary(report([monitor, TrustMonitor()], MARCH, MARCH + 31 * DAY, None, [name], True))
        )
        for name in ("old", "new")
    )
    assert "only from 2025-03-29 00:00 to 2025-03-31 00:01" in new and "only from" not in old


def test_calls_that_found_no_service_count_against_their_group_alone():
    calls = {"service": ["a", "pool"], "group": "pool", "status": [200, 503], "time": MARCH}
    document = report([learned(calls | {"no_upstream": [False, True], "response_time": 0.1})])
    assert [row["availability"] for row in document["services"]] == [1]
    assert document["unserved"] == [{"group": "pool", "calls": 1}]


def test_shares_are_of_the_judged_calls():
    monitor = learned({"service": ["a"] * 4, "status": [200, 503, 404, 404], "response_time": 0.1})
    assert monitor.users()["good_share"].to_pylist() == [0.5]
    assert monitor.services()["failure_share"].to_pylist() == [0.5]
    assert (
        learned({"service": ["a"], "status": 404, "response_time": 0.1})
        .users()["good_share"]
        .null_count
    )
