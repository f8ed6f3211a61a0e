import asyncio
import json
import os
import time

import numpy as np
import pyarrow as pa
import pytest
import requests
from aiokafka import TopicPartition
from aiokafka.admin import RecordsToDelete
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from monitor import TrustMonitor
from monitor.cluster.kafka.lanes import MAX_WAITING
from monitor.cluster.learner import Learner
from monitor.cluster.worker import Worker
from monitor.errors import SettingsError, StateError
from monitor.inputs.records import encode_arrow, encode_json_lines
from monitor.state.redis import open_stores
from tests.cluster.processes import WorkerProcess
from tests.cluster.rig import call, cancel, some_calls
from tests.servers import free_port, wait_until
from tests.state.store_contract import contents, entry


def counts(rows):
    return {row["service"]: row["calls"] for row in rows}


async def delete_records(rig, topic, before):
    admin = await rig.admin()
    await admin.delete_records({TopicPartition(topic, 0): RecordsToDelete(before)})


async def group_offsets(rig, admin):
    offsets = await admin.list_consumer_group_offsets(rig.group)
    return {partition.topic: found.offset for partition, found in offsets.items()}


async def test_every_form_of_record_gives_the_embedded_engines_scores(rig):
    calls = some_calls(3000)
    await rig.create_topic(partitions=3)
    singles = [json.dumps(row).encode() for row in calls[:1000].to_pylist()]
    batches = [encode_json_lines(calls[1000:2000]), encode_arrow(calls[2000:])]
    for codec, values in {"zstd": singles, "lz4": batches[:1], "snappy": batches[1:]}.items():
        producer = await rig.producer(compression_type=codec)
        for value in values:
            await producer.send(rig.topic, value, partition=1)
        await producer.flush()
    rig.worker()
    embedded = TrustMonitor()
    embedded.observe(calls)
    assert await rig.settled(await rig.front(), 3000) == embedded.services().to_pylist()


async def test_bad_rows_are_counted_and_go_to_the_dead_letters_while_the_rest_go_on(rig):
    await rig.create_topic()
    mixed = b"\n".join([call("a"), call("b", response_time=-1), call("c")])
    await rig.produce(b"\xff not json", mixed, call("d"), headers=[("trustmon", b"not ours")])
    rig.worker()
    front = await rig.front()
    assert counts(await rig.settled(front, 3)) == {"a": 1, "c": 1, "d": 1}
    assert sum((await front.read(lambda shards: shards[0].totals().rejected)).values()) == 2
    letters = await rig.records(f"{rig.group}.dead-letters")
    assert {letter.key.decode(): letter.value for letter in letters} == {
        f"{rig.topic}/0/0": b"\xff not json",
        f"{rig.topic}/0/1": mixed,
    }
    [cause] = json.loads(dict(letters[-1].headers)["rejections"])
    assert cause["row"] == 1
    assert "response_time" in cause["message"]


async def test_a_dead_letter_says_where_spans_are_and_does_not_copy_their_urls(rig):
    await rig.create_topic()
    await rig.produce(b'{"resourceSpans": "https://me:hunter2@example.com/"}', call())
    rig.worker()
    await rig.settled(await rig.front(), 1)
    letter = (await rig.records(f"{rig.group}.dead-letters"))[0]
    assert letter.key == f"{rig.topic}/0/0".encode()
    assert "hunter2" not in str(letter)


async def test_aborted_transactions_and_tombstones_count_for_nothing(rig):
    await rig.create_topic(config={"cleanup.policy": "compact"})
    producer = await rig.producer(transactional_id=rig.namespace)
    for service, is_kept in [("a", True), ("b", False), ("a", True), ("c", False)]:
        await producer.begin_transaction()
        await producer.send_and_wait(rig.topic, call(service), key=b"key")
        await producer.send_and_wait(rig.topic, None, key=b"gone")
        await (producer.commit_transaction() if is_kept else producer.abort_transaction())
    rig.worker()
    front = await rig.front()
    assert counts(await rig.settled(front, 2)) == {"a": 2}
    assert await front.read(lambda shards: shards[0].totals().rejected) == {}
    assert front.health().missing == 0


async def test_offsets_that_compaction_removed_are_not_missing(rig):
    eager = {"min.cleanable.dirty.ratio": 0, "segment.ms": 1}
    await rig.create_topic(config={"cleanup.policy": "compact"} | eager)
    for key in "abbbc":
        await rig.produce(call(key), key=key.encode())

    async def is_compacted():
        return len(await rig.records(rig.topic)) == 3

    await rig.until(is_compacted)
    rig.worker()
    front = await rig.front()
    assert counts(await rig.settled(front, 3)) == {"a": 1, "b": 1, "c": 1}
    assert front.health().missing == 0


async def test_a_call_takes_its_records_time_but_never_a_future_one(rig):
    await rig.create_topic()
    past = int(time.time()) - 600
    await rig.produce(call("past"), timestamp_ms=past * 1000)
    rig.worker()
    front = await rig.front()
    assert [row["last_seen"] for row in await rig.settled(front, 1)] == [past]
    await rig.produce(call("future", time=past + 3000), timestamp_ms=(past + 3000) * 1000)
    await rig.settled(front, 2)
    assert past < await front.read(lambda shards: shards[0].totals().time) <= time.time()


async def test_a_partition_that_runs_ahead_in_catch_up_makes_no_call_late(rig):
    await rig.create_topic(partitions=2)
    calls = some_calls(30_000)
    day = np.linspace(time.time() - 86_400, time.time() - 60, len(calls))
    calls = calls.set_column(calls.schema.get_field_index("time"), "time", pa.array(day))
    await rig.produce(encode_arrow(calls.take(np.arange(0, 30_000, 100))), partition=0)
    await rig.produce(*(json.dumps(row).encode() for row in calls.to_pylist()), partition=1)
    rig.worker()
    front = await rig.front()
    await rig.settled(front, 30_300)
    # Only the sparse partition's one record can come after calls that are newer than its own.
    assert await front.read(lambda shards: shards[0].totals().late) <= 300


async def test_kafkas_tools_see_both_stages_offsets(rig):
    await rig.create_topic()
    await rig.produce(call(), call(), call())
    rig.worker()
    await rig.settled(await rig.front(), 3)
    admin = await rig.admin()

    async def is_mirrored():
        offsets = await group_offsets(rig, admin)
        return offsets.get(rig.topic) == 3 and offsets.get(f"{rig.group}.shards", 0) > 0

    await rig.until(is_mirrored)


async def test_a_slow_learner_leaves_its_backlog_in_kafka(rig, monkeypatch):
    held, release, handle = [], asyncio.Event(), Learner.handle

    async def stall(learner, fetch):
        held.append(fetch.cursor)
        await release.wait()
        await handle(learner, fetch)

    monkeypatch.setattr(Learner, "handle", stall)
    await rig.create_topic()
    rig.worker()
    for sent in range(1, 9):
        await rig.produce(call())

        async def is_decoded(sent=sent):
            return held and len(await rig.records(f"{rig.group}.shards")) > sent

        await rig.until(is_decoded)
    assert len(held[0].waiting) == MAX_WAITING
    release.set()
    await rig.settled(await rig.front(), 8)


async def test_retention_that_outruns_the_workers_is_reported(rig):
    await rig.create_topic()
    await rig.produce(*[call("old")] * 2, *[call("a")] * 3)
    await delete_records(rig, rig.topic, 2)
    worker, front = rig.worker(), await rig.front()
    await rig.settled(front, 3)
    assert front.health().missing == 0
    admin = await rig.admin()

    async def is_committed():
        return (await group_offsets(rig, admin)).get(rig.topic) == 5

    await rig.until(is_committed)
    await cancel(worker)
    await rig.produce(*[call("lost")] * 4, call("b"))
    await delete_records(rig, rig.topic, 9)
    rig.worker()
    assert counts(await rig.settled(front, 4)) == {"a": 3, "b": 1}
    assert front.health().missing == 4


async def test_a_topic_that_is_made_again_is_read_from_its_beginning(rig):
    await rig.create_topic()
    await rig.produce(*[call("a")] * 5)
    worker, front = rig.worker(), await rig.front()
    await rig.settled(front, 5)
    await (await rig.admin()).delete_topics([rig.topic])
    with pytest.raises(StateError, match="deleted or replaced"):
        await worker
    rig.workers.clear()
    await rig.create_topic()
    await rig.produce(call("b"))
    rig.worker()
    assert counts(await rig.settled(front, 6)) == {"a": 5, "b": 1}


async def test_workers_must_agree_until_the_last_has_stopped(rig):
    await rig.create_topic()
    await rig.produce(call())
    first, front = rig.worker(), await rig.front()
    await rig.settled(front, 1)
    changed = {"objectives": {"response_time": 5.0}}
    with pytest.raises(SettingsError, match="other settings for objectives"):
        await rig.worker(**changed)
    rig.workers.pop()
    await cancel(first)
    rig.worker(**changed)
    await rig.produce(call(response_time=3))
    [row] = await rig.settled(front, 2)
    assert row["objective"] == 5.0
    assert await front.read(lambda shards: shards[0].settings.objectives.response_time) == 5.0


async def test_state_of_a_newer_format_is_refused_untouched(rig):
    await rig.create_topic()
    await rig.produce(call())
    worker = rig.worker()
    await rig.settled(await rig.front(), 1)
    await cancel(worker)
    [store] = open_stores(rig.settings().cluster)
    store.claim()
    *_, (last, data) = contents(store)
    store.append(entry("newer", data[:8] + b"\xff" + data[9:]), last)
    log = contents(store)
    with pytest.raises(StateError, match="upgrade trustmon"):
        await rig.worker()
    assert contents(store) == log


def test_the_command_says_what_it_lacks(trustmon):
    result = trustmon("worker", "--redis", "redis://127.0.0.1:1")
    assert result.returncode == 1
    assert result.stderr == "trustmon: a cluster needs Kafka: give --kafka HOST:PORT\n"


async def test_a_collectors_spans_are_learned_and_a_retried_export_counts_once(rig):
    request = ExportTraceServiceRequest()
    spans = request.resource_spans.add().scope_spans.add().spans
    for number in (1, 2):
        span = spans.add(kind=3, trace_id=b"t" * 16, span_id=bytes([number]) * 8)
        span.end_time_unix_nano = time.time_ns()
        span.start_time_unix_nano = span.end_time_unix_nano - 10**8
        span.attributes.add(key="server.address").value.string_value = "api.example.com"
    await rig.create_topic()
    await rig.produce(request.SerializeToString(), request.SerializeToString(), call("last"))
    rig.worker()
    assert counts(await rig.settled(await rig.front(), 3)) == {"api.example.com": 2, "last": 1}


@pytest.mark.timeout(100)
async def test_a_session_timeout_that_the_broker_refuses_ends_the_worker_with_its_cause(rig):
    settings = rig.settings()
    cluster = settings.cluster.model_copy(update={"session_timeout": 0.5})  # ours takes 1 s
    with pytest.raises(SettingsError, match=r"session_timeout.*group\.min\.session"):
        await asyncio.wait_for(Worker(settings.model_copy(update={"cluster": cluster})).run(), 60)


async def test_a_worker_exports_metrics_of_its_own_to_those_with_the_token(rig, tmp_path):
    await rig.create_topic()
    await rig.produce(call(), call(), b"{")
    options = ["--kafka", rig.kafka.address, "--redis", rig.redis.url, "--topic", rig.topic]
    address, token = f"127.0.0.1:{free_port()}", "a token for reading"
    worker = WorkerProcess(tmp_path, *options, "--namespace", rig.namespace, "--listen", address)
    rig.callback(worker.launch(env=os.environ | {"TRUSTMON_SERVE_READ_TOKEN": token}).kill)

    def scrape(**options):
        return requests.get(f"http://{address}/metrics", timeout=60, **options)

    def has_worked():
        if worker.process.poll() is not None:
            raise RuntimeError(worker.log.read_text())
        lines = set(scrape(auth=("", token)).text.splitlines())
        assert any(line.startswith("trustmon_worker_commits_total{") for line in lines)
        return lines >= {
            f'trustmon_worker_partitions{{topic="{rig.group}.shards"}} 1.0',
            f'trustmon_worker_records_total{{topic="{rig.topic}"}} 3.0',
            "trustmon_worker_calls_total 2.0",
            "trustmon_worker_dead_letters_total 1.0",
        }

    await asyncio.to_thread(wait_until, has_worked, 240)
    assert scrape().status_code == 401
    assert worker.stop() == 0
