"""What a learner does when Redis comes back with less than it had."""

import shutil
import time

import numpy as np
import pyarrow as pa
import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer
from aiokafka import TopicPartition
from aiokafka.admin import RecordsToDelete

from monitor.cluster import learner
from monitor.cluster.kafka import unpacking
from monitor.delivery.liveness import Liveness
from monitor.inputs.records import encode_arrow
from monitor.serve.metrics.budget import Budget
from monitor.serve.metrics.reading import Reading
from monitor.serve.metrics.webhooks import webhook_metrics
from tests.cluster.rig import Rig, call, cancel, some_calls
from tests.delivery.receiver import Receiver
from tests.servers import Redis


@pytest.fixture
async def rig(kafka, tmp_path):
    with Redis(tmp_path / "redis") as redis:
        async with Rig(kafka, redis) as rig:
            await rig.create_topic()
            yield rig


@pytest.mark.parametrize("comes_back", ["whole", "older", "empty"])
async def test_redis_going_away_is_waited_out_and_what_it_lost_is_rebuilt(
    rig, tmp_path, comes_back
):
    calls, directory = some_calls(3000), rig.redis.directory
    rig.worker(cluster={"shards": 2})
    front = await rig.front()
    await rig.produce(encode_arrow(calls[:1000]))
    await rig.settled(front, 1000)
    shutil.copytree(directory, tmp_path / "older")
    await rig.produce(encode_arrow(calls[1000:2000]))
    before = await rig.settled(front, 2000)
    rig.redis.kill()
    await rig.until(lambda: front.health().problems)
    assert "Redis is unavailable" in front.health().stale
    assert await rig.settled(front, 2000) == before

    await rig.produce(encode_arrow(calls[2000:]))
    if comes_back != "whole":
        shutil.rmtree(directory / "appendonlydir")
    if comes_back == "older":
        shutil.copytree(tmp_path / "older", directory, dirs_exist_ok=True)
    rig.redis.start()
    rows = await rig.settled(front, 3000)
    sent = calls["service"].value_counts().to_pylist()
    assert {row["service"]: row["calls"] for row in rows} == {
        n["values"]: n["counts"] for n in sent
    }
    await rig.until(lambda: front.health().stale is None)
    assert front.health().missing == 0


async def test_a_rebuild_says_how_much_retention_has_eaten(rig):
    worker, front = rig.worker(), await rig.front()
    await rig.produce(*[call("eaten")] * 7)
    await rig.settled(front, 7)
    shards = f"{rig.group}.shards"
    eaten = RecordsToDelete(len(await rig.records(shards)))
    await rig.produce(call("kept"))
    await rig.settled(front, 8)
    await (await rig.admin()).delete_records({TopicPartition(shards, 0): eaten})
    rig.redis.client().flushall()
    await rig.until(lambda: front.health().missing == 7)
    assert [row["service"] for row in await rig.settled(front, 1)] == ["kept"]
    assert not worker.done()


def incident(service, start, length):
    """A minute of good calls, one of failures, and then good calls again."""
    seconds = np.arange(0, length, 0.1)
    is_down = (seconds >= 60) & (seconds < 120)
    columns = {"time": start + seconds, "ok": ~is_down, "response_time": np.full(len(seconds), 0.1)}
    return pa.record_batch(columns | {"service": [service] * len(seconds)})


async def mirrored(rig, front):
    """Wait until Kafka knows how far shard 0 has been learned."""
    admin, shards = await rig.admin(), TopicPartition(f"{rig.group}.shards", 0)
    learned = front.health().shards[0].header.position["offset"]

    async def is_mirrored():
        return (await admin.list_consumer_group_offsets(rig.group))[shards].offset >= learned

    await rig.until(is_mirrored)


async def test_a_rebuild_tells_no_one_of_an_incident_long_over(rig, monkeypatch):
    notices = []

    async def receive(request):
        notices.append(await request.json())
        return web.Response()

    app = web.Application()
    app.router.add_post("/", receive)
    receiver = await rig.enter_async_context(TestServer(app, host="127.0.0.1"))
    front, old = await rig.front(), incident("old", time.time() - 7200, 1800)
    worker = rig.worker(alerts={"webhook": str(receiver.make_url("/"))})
    for start, end in [(0, 1050), (1050, len(old))]:  # the first ends while the alert fires
        await rig.produce(encode_arrow(old[start:end]))
        await rig.settled(front, end)
    assert await front.read(lambda shards: len(shards[0].alerts()))
    await mirrored(rig, front)
    await cancel(worker)
    notices.clear()
    rig.redis.client().flushall()

    # A rebuild so slow that it commits after each envelope, and passes for a live stream.
    handle = learner.Learner.handle

    async def handle_and_wait(self, fetch):
        await handle(self, fetch)
        await rig.until(lambda: not self._has_news)

    monkeypatch.setattr(Liveness, "is_live", lambda *_: True)
    monkeypatch.setattr(unpacking, "FETCH_RECORDS", 1)
    monkeypatch.setattr(learner.Learner, "handle", handle_and_wait)
    await rig.produce(encode_arrow(incident("new", time.time() - 420, 420)))
    rig.worker(alerts={"webhook": str(receiver.make_url("/"))})
    await rig.until(lambda: any(notice["alert"]["subject"] == "new" for notice in notices))
    alerts = (notice["alert"] for notice in notices)
    assert {alert["subject"] for alert in alerts if alert["kind"] != "ServiceSilent"} == {"new"}


async def test_a_firing_alert_passes_to_the_next_worker_without_firing_again(rig):
    front, calls = await rig.front(), incident("a", time.time() - 1800, 1800)

    async def alerts():
        return await front.read(lambda shards: shards[0].alerts().to_pylist())

    worker = rig.worker()
    await rig.produce(encode_arrow(calls[:1050]))
    await rig.settled(front, 1050)
    (firing,) = await alerts()
    assert firing["ended"] is None
    await cancel(worker)
    rig.worker()
    await rig.produce(encode_arrow(calls[1050:]))
    await rig.settled(front, len(calls))
    (ended,) = await alerts()
    assert (ended["id"], ended["started"]) == (firing["id"], firing["started"])
    assert ended["ended"]


@pytest.mark.parametrize("is_rebuilt", [False, True])
async def test_the_next_worker_dates_a_stopped_stream_from_the_last_call_to_any_shard(
    rig, is_rebuilt
):
    worker, front = rig.worker(cluster={"shards": 2}), await rig.front()
    await rig.produce(call("first", group="d"))  # in shard 0, which watches the stream
    await rig.settled(front, 1)
    began = time.time()
    await rig.produce(call("last", group="a"))  # in shard 1
    await rig.settled(front, 2)
    await mirrored(rig, front)
    await cancel(worker)
    stopped = time.time()
    if is_rebuilt:
        rig.redis.client().flushall()
    rig.worker(cluster={"shards": 2}, alerts={"stream_timeout": 1})
    await rig.until(lambda: front.read(lambda shards: len(shards[0].alerts())))
    (alert,) = await front.read(lambda shards: shards[0].alerts().to_pylist())
    assert alert["kind"] == "StreamStopped" and began < alert["onset"] < stopped


async def test_a_front_exports_a_notice_that_was_refused_to_a_worker(rig):
    receiver = rig.enter_context(Receiver())
    receiver.status = 400
    rig.worker(alerts={"webhook": receiver.url, "stream_timeout": 1})
    front, began = await rig.front(), time.time()
    await rig.produce(call())

    async def shows_the_drop():
        reading = await front.read(lambda shards: Reading.of(shards, Budget.of(100)))
        *_, last_drop = webhook_metrics(reading.receivers, time.time())
        return any(sample.value > began for part in last_drop.parts() for sample in part.samples)

    await rig.until(shows_the_drop)
