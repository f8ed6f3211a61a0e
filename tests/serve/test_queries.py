import asyncio
from dataclasses import asdict

import pytest

from monitor import TrustMonitor
from monitor.engine import candidates
from monitor.inputs.validation import validate
from monitor.serve import reads, responses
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


async def test_choices_that_are_asked_together_are_each_their_own_and_see_the_latest_call(empty):
    async def first_choices():
        asked = [f"group=g{n % 3}&user=u{n}" for n in range(9)] * 2 + ["group=ungrouped"]
        *found, refused = await asyncio.gather(*(empty.get(f"/v1/choose?{q}") for q in asked))
        assert refused.status == 400
        return [(await each.json())["services"][0]["service"] for each in found]

    for failing, best in [("b", "a"), ("a", "b")]:
        calls = [
            {"service": f"{name}{n}", "group": f"g{n}", "response_time": 0.1, "ok": name != failing}
            for name in "ab" * 200
            for n in range(3)
        ]
        await empty.post("/v1/invocations", json=calls)
        assert await first_choices() == [f"{best}{n % 3}" for n in range(18)]
    served = await (await empty.get("/v1/choose?group=g0&user=u0")).json()
    own = await empty.backend.read(lambda shards: asdict(shards[0].choose("g0", "u0")))
    assert served == own | {"time": served["time"], "stale": None}


async def test_large_groups_are_answered_over_several_rounds(busy, monkeypatch):
    calls = [{"service": f"x{n}", "group": f"x{n % 5}", "response_time": 0.1} for n in range(10)]
    await busy.post("/v1/invocations", json=calls)
    monkeypatch.setattr(candidates, "MOST_AT_ONCE", 1)
    monkeypatch.setattr(reads, "TURN_SECONDS", 0)
    asked = [0, 0, 1, 0, 2, 3, 1, 4]
    found = await asyncio.gather(*(busy.get(f"/v1/weights?group=x{n}") for n in asked))
    weights = [set((await each.json())["weights"]) for each in found]
    assert weights == [{f"x{n}", f"x{n + 5}"} for n in asked]


@pytest.mark.parametrize(
    "path", ["/v1/services?history=true", "/v1/report", "/v1/report?format=csv", "/v1/users"]
)
async def test_an_answer_is_the_same_in_any_number_of_pieces(busy, monkeypatch, path):
    whole = await (await busy.get(path)).read()
    for module, name in (
        (responses, "PIECE_BYTES"),
        (responses, "WHOLE_BYTES"),
        (reads, "TURN_SECONDS"),
    ):
        monkeypatch.setattr(module, name, 0)
    for response in await asyncio.gather(*(busy.get(path) for _ in range(3))):
        assert (response.headers["Transfer-Encoding"], await response.read()) == ("chunked", whole)


async def test_with_the_methods_switched_off_what_needs_them_says_so(start_server):
    client = await start_server(methods={"enabled": False})
    await client.post("/v1/invocations", json={"service": "a", "response_time": 0.1})
    for path in "/v1/explain?service=a", "/v1/services?method=tp":
        response = await client.get(path)
        assert response.status == 400
        assert "methods.enabled" in (await response.json())["error"]
    assert "switched off" in await (await client.get("/?order=tp")).text()
    assert "data-source" not in await (await client.get("/service?name=a")).text()
