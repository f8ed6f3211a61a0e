import asyncio
import time

import pytest

from monitor import TrustMonitor
from monitor.cluster import freshness
from monitor.cluster import front as front_module
from monitor.errors import OverloadedError, StateError, UnavailableError
from monitor.inputs.validation import validate
from monitor.settings import Settings
from monitor.views.services import list_operations
from tests.cluster.rig import Rig, cancel, some_calls
from tests.servers import Redis, free_port
from tests.views import traffic


def valid(calls):
    return validate(calls, Settings().inputs, time.time())


async def test_a_front_is_ready_and_takes_calls_before_any_worker_exists(rig):
    front = await rig.front()
    receipt = await front.submit(valid({"service": ["a", "b", ""], "response_time": 0.1}))
    assert (receipt.accepted, receipt.rejected) == (2, 1)
    await rig.until(lambda: front.health().lag)
    assert front.health().problems == []
    assert front.health().stale == "no worker is learning shard 0"
    rig.worker()
    await rig.settled(front, 2)
    assert await front.read(lambda shards: shards[0].totals().rejected) == {"missing_service": 1}
    await rig.until(lambda: front.health().stale is None)


async def test_a_batch_of_many_records_keeps_its_order_and_two_fronts_agree(rig):
    calls = some_calls(100_000)
    fronts = [await rig.front(), await rig.front()]
    await fronts[0].submit(valid(calls))
    rig.worker()
    embedded = TrustMonitor()
    embedded.observe(calls)
    for front in fronts:
        assert await rig.settled(front, len(calls)) == embedded.services().to_pylist()


async def test_a_retirement_keeps_its_place_among_the_calls(rig):
    front = await rig.front()
    await front.submit(valid({"service": ["gone", "back"], "response_time": 0.1}))
    await front.retire("gone")
    await front.retire("back")
    await front.submit(valid({"service": ["back"], "response_time": 0.1}))
    rig.worker(cluster={"shards": 2})
    rows = await rig.settled(front, 3)
    assert [row["service"] for row in rows if not row["retired"]] == ["back"]


async def test_scores_become_stale_when_the_last_worker_stops(rig, monkeypatch):
    monkeypatch.setattr(freshness, "STALE_AFTER", 3)
    worker, front = rig.worker(), await rig.front()
    await rig.until(lambda: front.health().stale is None)
    await cancel(worker)
    await rig.until(lambda: front.health().stale == "no worker is learning shard 0")


async def test_too_much_waiting_for_kafka_is_refused_and_the_rest_is_kept(rig, monkeypatch):
    monkeypatch.setattr(front_module, "MAX_PENDING_BYTES", 100_000)
    front, batch = await rig.front(), valid(some_calls(1000))
    results = await asyncio.gather(*(front.submit(batch) for _ in range(9)), return_exceptions=True)
    refused = sum(isinstance(result, OverloadedError) for result in results)
    assert 0 < refused < 9
    await front.submit(batch)
    rig.worker()
    await rig.settled(front, 1000 * (10 - refused))


async def test_a_large_batch_that_waits_for_kafka_leaves_room_for_a_small_one(rig, monkeypatch):
    monkeypatch.setattr(front_module, "MAX_PENDING_BYTES", 100_000)
    front, batches = await rig.front(), [valid(some_calls(count)) for count in (20_000, 1)]
    receipts = await asyncio.gather(*map(front.submit, batches))
    assert [receipt.accepted for receipt in receipts] == [20_000, 1]


async def test_a_front_starts_without_its_servers_and_says_so(rig):
    nowhere = f"127.0.0.1:{free_port()}"
    front = await rig.front(cluster={"kafka": nowhere, "redis": f"redis://{nowhere}"})
    assert [problem.partition(":")[0] for problem in front.health().problems] == ["kafka", "redis"]
    assert front.health().stale
    with pytest.raises(UnavailableError, match="Kafka is unavailable"):
        await front.submit(valid(some_calls(1)))


async def test_an_evicting_redis_is_refused_by_fronts_and_workers(kafka, tmp_path):
    with Redis(tmp_path) as redis:
        redis.client().config_set("maxmemory", "1gb", "maxmemory-policy", "allkeys-lru")
        async with Rig(kafka, redis) as rig:
            for start in (rig.front, rig.worker):
                with pytest.raises(StateError, match="allkeys-lru"):
                    await start()


async def test_a_front_breaks_services_down_by_operation(rig):
    front, calls = await rig.front(), traffic.table(traffic.api(200), traffic.models(200))
    await front.submit(valid(calls))
    rig.worker()
    await rig.settled(front, len(calls))
    embedded = traffic.watch(traffic.api(200), traffic.models(200))
    assert (await front.read(list_operations)).to_pylist() == embedded.operations().to_pylist()
