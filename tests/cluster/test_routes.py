import asyncio
from uuid import uuid4

import numpy as np
import pyarrow as pa
import pytest

from monitor.cluster.kafka.broker import Broker
from monitor.cluster.kafka.sender import Sender
from monitor.cluster.routes import Routes
from monitor.errors import StateError
from monitor.state.backup import export_state, import_state, read_backup
from monitor.state.redis import open_stores
from tests.cluster.rig import call, cancel

THREE = {"shards": 3}
GROUPS = [f"group-{n}" for n in range(8)]


async def open_routes(rig):
    cluster = rig.settings().cluster
    broker, sender = Broker(cluster), Sender(cluster)
    rig.push_async_callback(broker.close)
    rig.push_async_callback(sender.close)
    return Routes(await broker.ensure(f"{rig.group}.routes", 1), 3, broker, sender)


def batch(services, groups):
    return pa.record_batch({"service": services, "group": pa.array(groups, pa.string())})


async def test_a_group_lives_together_even_if_some_calls_leave_it_out(rig):
    routes = await open_routes(rig)
    services = [f"{group}/{n}" for group in GROUPS for n in range(5)]
    groups = [None] * len(services) + np.repeat(GROUPS, 5).tolist()
    shards = (await routes.shards_of(batch(services * 2, groups))).reshape(2, len(GROUPS), 5)
    assert (shards == shards[0, :, :1]).all()
    assert set(shards.flat) == {0, 1, 2}


async def test_decoders_that_meet_a_service_at_once_in_other_groups_agree(rig):
    services = [f"service-{n}" for n in range(50)]
    decoders = [await open_routes(rig) for _ in GROUPS]
    first, *others = await asyncio.gather(
        *(
            routes.shards_of(batch(services, [group] * 50))
            for routes, group in zip(decoders, GROUPS, strict=True)
        )
    )
    assert all((shards == first).all() for shards in others)
    later = await open_routes(rig)
    assert await later.load()
    assert (await later.shards_of(pa.record_batch({"service": services})) == first).all()


async def test_a_service_that_changes_group_stays_whole_even_after_an_import(rig, tmp_path):
    await rig.create_topic(partitions=2)
    worker, front = rig.worker(cluster=THREE), await rig.front()
    for sent, group in enumerate([None, *GROUPS, None], start=1):
        await rig.produce(call("roamer", group=group), partition=sent % 2)
        rows = await rig.settled(front, sent)
    assert [(row["group"], row["calls"]) for row in rows] == [(GROUPS[-1], 10)]

    await rig.produce(*(call(f"in {group}", group=group) for group in GROUPS))
    await rig.settled(front, 18)
    await cancel(worker)
    elsewhere = {"namespace": uuid4().hex}
    export_state(open_stores(rig.settings().cluster), tmp_path / "backup.zip", rig.settings())
    snapshots = read_backup(tmp_path / "backup.zip", rig.settings())
    import_state(snapshots, open_stores(rig.settings(elsewhere).cluster, 3), replace=False)
    await rig.produce(*(call(f"in {group}") for group in GROUPS))
    rig.worker(cluster=elsewhere)
    rows = await rig.settled(await rig.front(cluster=elsewhere), 26)
    assert sorted(row["calls"] for row in rows) == [2] * 8 + [10]


async def test_the_number_of_shards_cannot_change(rig):
    await rig.create_topic()
    await rig.produce(call())
    rig.worker(cluster=THREE)
    await rig.settled(await rig.front(), 1)
    with pytest.raises(StateError, match=r"has 3 shard.*new --namespace"):
        await rig.worker(cluster={"shards": 2})
