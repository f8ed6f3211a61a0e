"""No record stops a worker: it is learned in bounded memory, or becomes a dead letter."""

import json

import pytest

from monitor.cluster import decoder
from monitor.inputs.records import encode_arrow
from tests.cluster.rig import call
from tests.inputs.shapes import labelled


async def produce(rig, codec, *values):
    producer = await rig.producer(compression_type=codec, max_request_size=100 << 20)
    for value in values:
        await producer.send_and_wait(rig.topic, value)


async def causes(rig):
    letters = await rig.records(f"{rig.group}.dead-letters")
    return {
        int(letter.key.rpartition(b"/")[2]): json.loads(dict(letter.headers)["rejections"])[0]
        for letter in letters
    }


async def test_records_that_expand_too_far_are_dead_letters_and_the_rest_are_learned(rig):
    await rig.create_topic()
    for codec in ("gzip", "zstd", "lz4"):
        await produce(rig, codec, call() + b" " * (65 << 20), call())
    too_many, many = labelled(1_000_000, 30, "x" * 500), labelled(100_000, 30, "x" * 500)
    await produce(rig, "zstd", encode_arrow(too_many), encode_arrow(many), call())
    rig.worker()
    front = await rig.front()
    await rig.settled(front, 100_004)
    found = await causes(rig)
    assert list(found) == [0, 2, 4, 6]
    assert "64 MiB" in found[0]["message"] and "256 MiB" in found[6]["message"]
    assert await front.read(lambda shards: shards[0].totals().rejected) == {"malformed": 4}
    assert front.health().missing == 0


@pytest.mark.parametrize("partitions", [1, 6])
async def test_a_compressed_backlog_is_inflated_a_little_at_a_time(rig, monkeypatch, partitions):
    cursors, held, handle = set(), [], decoder.Decoder.handle

    async def note_and_handle(lane, fetch):
        cursors.add(fetch.cursor)
        waiting = (each.records for cursor in cursors for each in cursor.waiting)
        held.append(sum(len(value) for records in waiting for value in records.values))
        await handle(lane, fetch)

    monkeypatch.setattr(decoder.Decoder, "handle", note_and_handle)
    await rig.create_topic(partitions)
    await produce(rig, "zstd", *[call() + b" " * (3 << 20)] * 30)
    rig.worker()
    await rig.settled(await rig.front(), 30)
    assert max(held) < 16 << 20


async def test_a_record_that_meets_a_fault_of_ours_costs_only_itself(rig, monkeypatch):
    decode = decoder.decode_records

    def faulty(values, *rest):
        if call("poison") in values:
            raise MemoryError
        return decode(values, *rest)

    monkeypatch.setattr(decoder, "decode_records", faulty)
    await rig.create_topic()
    await rig.produce(*[call()] * 5, call("poison"), *[call()] * 5)
    rig.worker()
    await rig.settled(await rig.front(), 10)
    assert "MemoryError" in (await causes(rig))[5]["message"]


async def test_a_record_with_a_million_headers_is_learned(rig):
    await rig.create_topic()
    producer = await rig.producer(compression_type="zstd", max_request_size=100 << 20)
    await producer.send_and_wait(rig.topic, call(), headers=[("", b"")] * 1_000_000)
    rig.worker()
    await rig.settled(await rig.front(), 1)
