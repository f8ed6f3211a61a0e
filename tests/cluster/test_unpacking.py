"""Records come out of a response as aiokafka's own parser reads them."""

import random
import struct
import tracemalloc

import pytest
from aiokafka import TopicPartition
from aiokafka.consumer import fetcher
from aiokafka.errors import CorruptRecordException
from aiokafka.record.default_records import DefaultRecordBatchBuilder
from aiokafka.record.legacy_records import LegacyRecordBatchBuilder

from monitor.cluster.kafka import inflation, unpacking
from monitor.cluster.kafka.unpacking import Body, unpack
from monitor.cluster.notes import HEADER

NOW = 1_800_000_000_000


def batch(offset, records, codec=0):
    builder = DefaultRecordBatchBuilder(2, codec, 0, -1, -1, -1, 1 << 30)
    for record in records:
        builder.append(*record)
    return struct.pack(">q", offset) + builder.build()[8:]


def random_response(dice):
    def some_bytes():
        return dice.choice([None, b"", dice.randbytes(dice.choice([1, 63, 64, 9000]))])

    batches, offset = [], 5
    for _ in range(12):
        records = []
        for number in sorted(dice.sample(range(200), dice.randint(1, 20))):  # as if compacted
            names = dice.choices([HEADER, "trustmoN", "trustmon2", ""], k=dice.randrange(3))
            headers = [(name, some_bytes()) for name in names]
            stamp = dice.choice([NOW, 0, NOW + dice.randrange(-500, 500)])
            records.append((number, stamp, some_bytes(), some_bytes(), headers))
        batches.append(batch(offset, records, codec=dice.randrange(5)))
        offset += records[-1][0] + 1
    return b"".join(batches) + batches[0][:30]  # a response may end within a batch


def reader(response, offset):
    records, key = fetcher.MemoryRecords(response), TopicPartition("calls", 0)
    return fetcher.PartitionRecords(key, records, [], offset, None, None, True, 1)


def ours(response, offset=0):
    found, source = [], reader(response, offset)
    for records, is_last in inflation._fetches(source):
        notes = map(records.notes.get, range(len(records)))
        found += zip(records.offsets, records.timestamps, records.values, notes, strict=True)
        assert source.next_fetch_offset == found[-1][0] + 1
        if is_last:
            break
    return found


def theirs(response, offset=0):
    return [
        (
            each.offset,
            each.timestamp or 0,
            each.value or b"",
            dict(each.headers).get(HEADER) or None,
        )
        for each in reader(response, offset)
    ]


@pytest.mark.parametrize("seed", range(8))
def test_any_batches_give_the_same_records_from_any_offset_however_they_are_cut(seed, monkeypatch):
    dice = random.Random(seed)
    monkeypatch.setattr(unpacking, "FETCH_RECORDS", dice.choice([1, 7, 1000]))
    monkeypatch.setattr(inflation, "FETCH_BYTES", dice.choice([1, 100_000]))
    response = random_response(dice)
    offset = dice.randrange(fetcher.MemoryRecords(response).next_batch().next_offset)
    assert ours(response, offset) == theirs(response, offset)


@pytest.mark.parametrize(("version", "codec"), [(0, 0), (1, 0), (1, 1)])
def test_the_formats_from_before_kafka_0_11_are_read(version, codec):
    builder = LegacyRecordBatchBuilder(version, codec, 1 << 20)
    for number, value in enumerate([b"a", None, b"c" * 300]):
        builder.append(number, NOW + number, b"key", value)
    response = struct.pack(">q", 2 * codec) + builder.build()[8:]  # a wrapper has its last offset
    assert ours(response) == theirs(response) and len(ours(response)) == 3


def test_millions_of_headers_take_no_more_memory_than_their_bytes():
    response = batch(0, [(0, NOW, None, b"call", [("", None)] * 2_000_000 + [(HEADER, b"{}")])])
    unpacking.compile_ahead()
    tracemalloc.start()
    try:
        assert ours(response) == [(0, NOW, b"call", b"{}")]
        assert tracemalloc.get_traced_memory()[1] < 4 * len(response)
    finally:
        tracemalloc.stop()


def test_a_batch_with_any_bit_of_its_records_changed_is_refused():
    sound = batch(0, [(0, NOW, None, b"a call", [])])
    for bit in range(8 * 61, 8 * len(sound)):
        damaged = bytearray(sound)
        damaged[bit // 8] ^= 1 << bit % 8
        with pytest.raises(CorruptRecordException, match="CRC"):
            ours(bytes(damaged))


def test_a_damaged_batch_is_read_or_refused():
    dice, refused = random.Random(0), 0
    sound = batch(0, [(n, NOW, b"k", b"value", [(HEADER, b"{}")]) for n in range(4)])[61:]
    for _ in range(3000):
        data = bytearray(sound[: dice.choice([None, dice.randrange(1, len(sound))])])
        at = dice.randrange(len(data))
        data[at : at + 1] = dice.choice([dice.randbytes(1), b"\xfe" + b"\xff" * 8 + b"\x01"])
        try:
            [(records, _)] = unpack([Body(bytes(data), 0, NOW, True)], 0)
            assert all(value in data for value in records.values)
        except CorruptRecordException:
            refused += 1
    assert 1000 < refused < 3000
