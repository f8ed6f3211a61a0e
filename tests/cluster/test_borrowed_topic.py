from monitor.cluster.producer import CallProducer
from tests.cluster.rig import call, some_calls
from tests.cluster.test_front import valid
from tests.cluster.test_worker import delete_records


async def test_nothing_is_written_to_a_borrowed_topic_and_everything_is_learned(rig):
    rig.topic = f"otlp_spans_{rig.namespace}"
    await rig.create_topic()
    front = await rig.front()
    await front.submit(valid({"service": ["by-http", ""], "response_time": 0.1}))
    await front.retire("by-http")
    await rig.produce(call("theirs"))
    async with CallProducer(rig.settings().cluster) as producer:  # as `tail` and `replay` do
        await producer.send(valid(some_calls(10)).calls)
    assert [record.value for record in await rig.records(rig.topic)] == [call("theirs")]
    await rig.until(lambda: front.health().lag == 5)
    rig.worker()
    rows = await rig.settled(front, 12)
    assert [row["service"] for row in rows if row["retired"]] == ["by-http"]


async def test_a_topic_that_retention_has_emptied_is_still_only_borrowed(rig):
    await rig.create_topic()
    await rig.produce(call("theirs"))
    await delete_records(rig, rig.topic, 1)
    async with CallProducer(rig.settings().cluster) as producer:
        await producer.send(valid(some_calls(10)).calls)
    assert producer.topic == f"trustmon.{rig.topic}.reported"
    assert not await rig.records(rig.topic)
    assert len(await rig.records(producer.topic)) == 1
