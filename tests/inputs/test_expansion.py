"""A few bytes of input may stand for gigabytes."""

import random

import numpy as np
import pyarrow as pa
import pytest

from monitor import TrustMonitor
from monitor.errors import TooLargeError
from monitor.inputs.calls import CALL, conform
from monitor.inputs.mapping import Mapper
from monitor.inputs.otlp.spans import span_rows
from monitor.inputs.records import ARROW, decode_body, decode_records, encode_arrow
from monitor.inputs.validation import validate
from monitor.settings.inputs import InputsSettings
from tests.inputs.otlp.exports import export, span
from tests.inputs.shapes import labelled, repeated

SETTINGS, NOW = InputsSettings(), 1_800_000_000.0
ROWS, LONG = 30_000, "x" * 10_000  # 300 MB, just over the limit


def views():
    view = np.frombuffer(pa.array([LONG], pa.string_view()).buffers()[1], np.uint8)[:16]
    buffers = [None, pa.py_buffer(np.tile(view, ROWS)), pa.py_buffer(LONG.encode())]
    return pa.Array.from_buffers(pa.string_view(), ROWS, buffers)


def in_lists(values):
    return pa.ListArray.from_arrays(np.arange(ROWS + 1, dtype=np.int32), values)


ZEROS, ONES = np.zeros(ROWS, np.int32), np.ones(ROWS, np.int32)
SHARED = {
    "dictionary": lambda: repeated(LONG, ROWS),
    "runs": lambda: pa.RunEndEncodedArray.from_arrays([ROWS], [LONG]),
    "views": views,
    "lists": lambda: in_lists(repeated(LONG, ROWS)),
    "list views": lambda: pa.ListViewArray.from_arrays(ZEROS, ONES, [LONG]),
    "structs": lambda: pa.StructArray.from_arrays([views()], ["name"]),
    "unions": lambda: pa.UnionArray.from_dense(
        pa.array(ZEROS, pa.int8()), pa.array(ZEROS), [pa.array([LONG])]
    ),
    "dictionary of lists": lambda: repeated([LONG], ROWS),
    "nulls": lambda: pa.FixedSizeListArray.from_arrays(pa.nulls(ROWS * 1000), 1000),
}


def body(table):
    return decode_body(encode_arrow(table), ARROW, SETTINGS, NOW)


@pytest.mark.parametrize("form", SHARED)
def test_a_column_that_would_grow_too_large_is_refused(form):
    with pytest.raises(TooLargeError, match="in parts"):
        body(pa.table({"service": SHARED[form]()}))


def test_a_column_that_is_no_field_may_stand_for_any_size():
    assert len(body(labelled(ROWS, 0).append_column("url", repeated(LONG, ROWS))).calls) == ROWS


def test_one_long_entry_of_a_dictionary_costs_only_the_row_that_has_it():
    names = pa.DictionaryArray.from_arrays(np.arange(ROWS).clip(0, 1), [LONG, "a"])
    batch = body(pa.table({"service": names, "response_time": np.ones(ROWS)}))
    assert [(each.row, each.reason) for each in batch.rejections] == [(0, "name_too_long")]


def test_a_dictionary_that_every_delta_copies_is_refused():
    sink, names = pa.BufferOutputStream(), ["x" * 1_000_000]
    schema = pa.schema({"service": pa.dictionary(pa.int32(), pa.string())})
    options = pa.ipc.IpcWriteOptions(emit_dictionary_deltas=True)
    with pa.ipc.new_stream(sink, schema, options=options) as writer:
        for number in range(1, 300):
            names.append(str(number))
            column = pa.DictionaryArray.from_arrays(pa.array([number], pa.int32()), names)
            writer.write(pa.record_batch([column], schema))
    with pytest.raises(TooLargeError):
        decode_body(sink.getvalue().to_pybytes(), ARROW, SETTINGS, NOW)


def test_a_stream_of_very_many_small_batches_is_told_to_join_them():
    row = pa.record_batch({"service": ["a"]} | {f"other{n}": [1] for n in range(999)})
    with pytest.raises(TooLargeError, match="join them"):
        body(pa.Table.from_batches([row] * 140))


def test_repeated_labels_are_held_once_all_the_way_to_the_sample():
    batch = body(labelled(ROWS, 10, "x" * 400))
    assert batch.calls.nbytes < 120 * ROWS
    assert body(batch.calls.slice(5, 100)).calls["context"].type == batch.calls["context"].type
    monitor = TrustMonitor()
    monitor.learn(batch)
    assert monitor.samples()["context"][0].as_py() == [("k0", "x" * 400), ("k1", "x" * 400)]


def test_too_many_labels_are_refused():
    with pytest.raises(TooLargeError):
        body(labelled(1_000_000, 12))


@pytest.mark.parametrize("seed", range(10))
def test_columns_of_labels_mean_what_the_same_rows_do(seed):
    dice = random.Random(seed)
    kinds = [["a", "é", "", "x" * 512], [1, -2], [0.5, 3.0, float("nan")], [True, False], [b"b"]]
    columns = {}
    for key in range(dice.choice([1, 3, 40])):
        values = dice.choices([*dice.choice(kinds), None], k=30)
        if dice.random() < 0.2:
            values = [None] * 29 + [dice.choice(["x" * 513, [1], b"\xff"])]
            dice.shuffle(values)
        column = pa.array(values)
        is_encoded = dice.random() < 0.5 and not pa.types.is_nested(column.type)
        name = f"context.{key}" if dice.random() < 0.97 else "context."
        columns[name] = column.dictionary_encode() if is_encoded else column
    table = pa.table({"service": ["a"] * 30, "response_time": [1.0] * 30} | columns)
    by_column, by_row = (validate(data, SETTINGS, NOW) for data in (table, table.to_pylist()))
    assert by_column.rejections == by_row.rejections
    assert conform(by_column.calls, CALL).to_pylist() == conform(by_row.calls, CALL).to_pylist()


@pytest.mark.parametrize(
    "large",
    [encode_arrow(labelled(5000, 10, "x" * 400)), b'{"service":"a","ok":false}\n' * 100_000],
    ids=["arrow", "json"],
)
def test_a_fetch_is_decoded_only_as_far_as_takes_little_memory(large):
    decoded = decode_records([large] * 3, SETTINGS, NOW)
    assert set(decoded.record) == {0}
    assert decoded.records == 1


def test_a_resource_s_long_name_is_not_copied_to_every_span():
    spans = export(*[span({"server.address": "a"})] * 3000, resource={"service.name": LONG * 10})
    assert sum(len(row["user"]) for row in span_rows(spans, Mapper([]))) < 2 << 20
    rejections = decode_records([spans.SerializeToString()], SETTINGS, NOW).batch.rejections
    assert [each.reason for each in rejections] == ["name_too_long"] * 3000


def test_a_resource_s_long_field_that_a_rule_would_copy_is_refused():
    spans = export(*[span({"server.address": "a"})] * 3000, resource={"team": LONG * 10})
    settings = InputsSettings(rules=[{"group": "{team}"}])
    [rejection] = decode_records([spans.SerializeToString()], settings, NOW).batch.rejections
    assert "in parts" in rejection.message
