import asyncio

import pytest

from monitor import TrustMonitor
from monitor.inputs.validation import validate
from monitor.settings import Settings
from tests.state.traffic import START, batch
from tests.views import traffic


async def get(client, path, **parameters):
    response = await client.get(path, params=parameters or None)
    assert response.status == 200, await response.text()
    return await response.json()


@pytest.fixture(scope="module")
def library():
    monitor = TrustMonitor()
    monitor.learn(batch(3000))
    return monitor


async def test_the_server_answers_as_the_library_does(busy, library):
    for path, key, table in [
        ("/v1/services?history=true", "services", library.services()),
        ("/v1/services?history=true&user=u1&group=g0", "services", library.services("u1", "g0")),
        ("/v1/users", "users", library.users()),
        ("/v1/callers?service=s1", "callers", library.callers("s1")),
    ]:
        answer = await get(busy, path)
        assert answer[key] == table.to_pylist()
        assert (answer["time"], answer["stale"]) == (library.totals().time, None)


async def test_filters_keep_the_rank_within_the_whole_group(busy):
    (service,) = (await get(busy, "/v1/services", service="s4"))["services"]
    assert service["rank"] == 3
    assert "history" not in service
    best = (await get(busy, "/v1/services", group="g1", limit=2))["services"]
    assert [each["service"] for each in best] == ["s1", "s3"]
    assert (await get(busy, "/v1/services", group="nothing"))["services"] == []


async def test_one_user_is_paired_with_each_service(busy, library):
    answer = await get(busy, "/v1/predict?user=u1&service=s0&service=s5")
    expected = library.predict(["u1", "u1"], ["s0", "s5"])["trust"].to_pylist()
    assert [each["trust"] for each in answer["predictions"]] == expected


async def test_a_name_that_looks_like_a_number_or_null_is_text(empty):
    for name in ("007", "null", "a b&c=é"):
        await empty.post("/v1/invocations", json={"service": name, "ok": False})
        (found,) = (await get(empty, "/v1/services", service=name))["services"]
        assert found["service"] == name


async def test_queries_about_unknown_names_allocate_nothing(busy):
    before = await busy.backend.read(lambda shards: shards[0].snapshot())
    for path in ["services?user=x", "predict?user=x&service=y", "choose?group=z&user=x"]:
        await get(busy, f"/v1/{path}")
    assert await busy.backend.read(lambda shards: shards[0].snapshot()) == before


async def test_a_firing_alert_is_listed_until_its_service_is_retired(busy):
    outage = [
        {"service": "s0", "user": f"u{i % 4}", "ok": False, "time": START + 300 + i / 2}
        for i in range(200)
    ]
    await busy.post("/v1/invocations", json=outage)
    (alert,) = (await get(busy, "/v1/alerts?firing=true&kind=TrustDrop&subject=s0"))["alerts"]
    await busy.post("/v1/retire", json={"service": "s0"})
    assert (await get(busy, "/v1/alerts?firing=true&subject=s0"))["alerts"] == []
    assert alert["id"] in [each["id"] for each in (await get(busy, "/v1/alerts"))["alerts"]]


async def test_a_stream_that_stops_is_one_alert_and_its_scores_say_so(start_server, no_scoring):
    client = await start_server(alerts={"stream_timeout": 0.2})
    await client.backend.submit(batch(100))
    await asyncio.sleep(0.2)
    await client.backend.submit(batch(0))  # a commit with no calls
    alerts = (await get(client, "/v1/alerts?firing=true"))["alerts"]
    assert [alert["kind"] for alert in alerts] == ["StreamStopped"]
    assert "no call" in (await get(client, "/v1/services"))["stale"]


@pytest.mark.parametrize(
    ("path", "named"),
    [
        ("services?limit=-1", "limit"),
        ("services?limit=many", "limit"),
        ("services?grup=a", "grup"),
        ("services?group=a&group=b", "group"),
        ("services?method=magic", "magic"),
        ("callers", "service"),
        ("alerts?kind=Trustdrop", "TrustDrop"),
        ("predict", "service"),
        ("predict?user=a&user=b&service=c", "one user"),
        ("choose", "group"),
        ("choose?group=ungrouped", "group"),
        ("explain?service=a&given=region", "NAME=VALUE"),
    ],
)
async def test_a_wrong_question_is_a_400_that_names_the_cause(empty, path, named):
    response = await empty.get(f"/v1/{path}")
    assert response.status == 400
    assert named in (await response.json())["error"]


async def test_operations_are_listed_for_a_service_or_a_group(empty):
    assert (await get(empty, "/v1/operations"))["operations"] == []
    await empty.backend.submit(validate(traffic.table(), Settings().inputs, 2e9))
    library = traffic.watch()
    for asked in ({}, {"service": "api-0"}, {"group": "llm"}, {"service": "nothing"}):
        answer = await get(empty, "/v1/operations", **asked)
        assert answer["operations"] == library.operations(**asked).to_pylist()
    assert len((await get(empty, "/v1/operations", limit=3))["operations"]) == 3
