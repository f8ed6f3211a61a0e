"""The plug-in in LiteLLM's own Router, before real sockets."""

import asyncio
import os

import pytest

from tests.servers import wait_until

os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"  # else importing it downloads the prices

MESSAGES = [{"role": "user", "content": "Tea?"}]


@pytest.fixture
def routed(alone, a, b, monkeypatch):
    import litellm

    from monitor.client.litellm import follow

    def routed(with_ids=True, more=({}, {}), **options):
        deployments = [
            {
                "model_name": "chat",
                "litellm_params": {"model": "openai/m", "api_base": each.url, "api_key": "k"} | own,
                "model_info": {"id": each.name} if with_ids else {},
            }
            for each, own in zip((a, b), more, strict=True)
        ]
        router = litellm.Router(deployments, **{"num_retries": 1} | options)
        follow(router, alone)
        return router

    monkeypatch.setattr(litellm, "callbacks", [])
    yield routed
    litellm.logging_callback_manager._reset_all_callbacks()


async def ends(calls, count):
    await asyncio.to_thread(wait_until, lambda: len(calls) >= count)
    return [(call["service"], call.get("status"), call.get("ok")) for call in calls]


async def ask(router, is_async, **options):
    if is_async:
        return await router.acompletion("chat", MESSAGES, **options)
    return await asyncio.to_thread(router.completion, "chat", MESSAGES, **options)


both_ways = pytest.mark.parametrize("is_async", [False, True], ids=["sync", "async"])


@both_ways
async def test_a_retry_goes_to_the_next_deployment_and_both_are_reported(
    routed, calls, a, is_async
):
    a.fault, router = 500, routed()
    assert (await ask(router, is_async)).choices[0].message.content == "b"
    assert await ends(calls, 2) == [("a", 500, None), ("b", None, None)]
    assert calls[1].items() >= {"group": "chat", "operation": "chat", "output_tokens": 42}.items()
    for _ in range(10):
        await ask(router, is_async)
    assert len(a.requests) <= 3


@both_ways
async def test_retry_after_is_reported_and_honoured(routed, calls, a, is_async):
    a.fault, a.headers, router = 429, {"Retry-After": 60}, routed(disable_cooldowns=True)
    for _ in range(5):
        await ask(router, is_async)
    assert len(a.requests) == 1 and calls[0]["retry_after"] == 60


@both_ways
async def test_each_of_several_routers_reports_its_own_calls_once(routed, calls, a, is_async):
    routers = [routed(), routed(), routed(with_ids=False)]
    for count, router in enumerate(routers, 1):
        await ask(router, is_async)
        await ends(calls, count)
    assert [call["service"] for call in calls] == ["a", "a", f"openai/m@{a.address}"]


async def test_it_follows_the_advice_among_what_the_router_allows(routed, alone, a, b, monkeypatch):
    monkeypatch.setattr(alone, "ranked", lambda group, names: sorted(names, reverse=True))
    router = routed(
        more=({"tags": ["eu", "default"]}, {"tags": ["default"]}), enable_tag_filtering=True
    )
    assert (await ask(router, True)).choices[0].message.content == "b"
    assert (await ask(router, True, metadata={"tags": ["eu"]})).choices[0].message.content == "a"


async def test_a_stream_gives_its_first_token_and_one_that_is_cut_fails(routed, calls, a):
    router = routed()
    assert [chunk async for chunk in await ask(router, True, stream=True)]
    await ends(calls, 1)
    assert 0.05 <= calls[0]["first_token"] <= calls[0]["response_time"]
    a.fault = "cut"
    with pytest.raises(Exception, match="Connection"):
        [chunk async for chunk in await ask(router, True, stream=True)]
    assert await ends(calls, 2) == [("a", None, None), ("a", None, False)]


async def test_an_outer_deadline_is_reported_and_moves_traffic(routed, calls, a):
    a.fault, router = "hang", routed()
    for count in 1, 2:
        task = asyncio.create_task(ask(router, True))
        await asyncio.to_thread(wait_until, lambda count=count: len(a.requests) == count)
        task.cancel()
        await asyncio.wait([task])
    assert [call["cancelled"] for call in calls] == [True, True]
    assert (await ask(router, True)).choices[0].message.content == "b"


@both_ways
async def test_an_unknown_model_is_refused_as_before(routed, is_async):
    import litellm

    router = routed()
    with pytest.raises(litellm.BadRequestError):
        await router.acompletion("no", MESSAGES) if is_async else router.completion("no", MESSAGES)


async def test_a_deployment_with_no_id_is_named_by_its_model_and_host(routed, calls, a):
    await ask(routed(with_ids=False), True)
    assert await ends(calls, 1) == [(f"openai/m@{a.address}", None, None)]


async def test_two_keys_for_one_model_are_two_services(routed, calls, a):
    a.faults = [500]
    await ask(routed(with_ids=False, more=({}, {"api_base": a.url, "api_key": "other"})), True)
    first, second = (service for service, *_ in await ends(calls, 2))
    assert first != second and first.startswith(f"openai/m@{a.address}#")
