"""Deleting a service and reloading the settings, in a cluster."""

import asyncio
import time

from monitor.cluster.agreement import Agreement
from monitor.cluster.worker import Worker
from monitor.engine.history import model
from monitor.inputs.calls import Batch
from monitor.state.redis import Namespace
from monitor.views.report import report
from tests.cluster.rig import cancel, some_calls
from tests.inputs.otlp.exports import as_json, export, span

OLD_NAME = {"server.address": "old-a", "http.response.status_code": 200}
RULES = {"rules": [{"match": {"service": "old-(?P<name>.+)"}, "service": "{name}"}]}


async def test_a_deletion_keeps_its_place_among_the_calls_and_outlives_its_worker(rig, monkeypatch):
    monkeypatch.setattr(model, "FEWEST_CELLS", 16)  # so that pages are committed too
    monkeypatch.setattr(model, "CELLS_A_SERVICE", 4)
    front, calls = await rig.front(), some_calls(600, start=time.time() - 60)
    await front.submit(Batch(calls))
    await front.delete("service-1")
    await front.submit(Batch(calls))
    worker = rig.worker(cluster={"shards": 2})
    await rig.settled(front, 1200)
    await cancel(worker)
    rig.worker()
    await front.delete("service-7")

    names = calls["service"].to_pylist()
    expected = {name: names.count(name) * (1 + (name != "service-1")) for name in set(names)}
    del expected["service-7"]

    async def is_reported():
        rows = (await front.read(report))["services"]
        return {row["service"]: row["calls"] for row in rows} == expected

    await rig.until(is_reported, 60)


async def test_one_workers_reload_reaches_every_shard_and_the_front(rig, caplog):
    caplog.set_level("INFO", "monitor")
    rig.worker(cluster={"shards": 2})
    worker = Worker(rig.settings(cluster={"shards": 2}))
    rig.workers.append(task := asyncio.create_task(worker.run()))
    rig.push_async_callback(cancel, task)
    front = await rig.front()
    await front.submit(Batch(some_calls(600, start=time.time() - 60)))
    await rig.settled(front, 600)

    worker.reconfigure(rig.settings(objectives={"response_time": 5, "target": 0.9}, inputs=RULES))
    front.reconfigure(rig.settings(routing={"tolerance": 0.5}))

    def is_reloaded(shards):
        held = [
            (each.settings.objectives.target, each.settings.routing.tolerance) for each in shards
        ]
        return held == [(0.9, 0.5)] * 2

    await rig.until(lambda: front.read(is_reloaded), 60)
    await rig.until(lambda: "Took up another worker's" in caplog.text, 60)
    await rig.produce(as_json(export(span(OLD_NAME))))
    rows = {row["service"]: row for row in await rig.settled(front, 601)}
    assert (rows["a"]["good"], rows["a"]["objective"]) == (1, 5)


def test_the_latest_reload_holds_and_each_worker_keeps_its_own_webhook(rig):
    hooked = rig.settings(alerts={"webhook": "http://127.0.0.1:9/secret"})
    namespace = Namespace(hooked.cluster)
    first, second = Agreement(namespace, rig.settings()), Agreement(namespace, hooked)
    first.join(), second.join()
    first.propose(reloaded := rig.settings(alerts={"page_after": 5}, inputs=RULES))
    first.renew()
    namespace.client.delete(key := namespace.key("settings"))  # Redis loses it
    assert second.renew() is hooked and first.renew() is reloaded
    taken = second.renew()
    assert (taken.inputs, taken.alerts.page_after) == (reloaded.inputs, 5)
    assert taken.alerts.webhook == hooked.alerts.webhook and second.renew() is taken
    assert b"secret" not in namespace.client.get(key)
    Agreement(namespace, reloaded).join()
