import json
import random

import numpy as np
import pyarrow as pa
import pytest

from monitor.errors import InputError, TooLargeError
from monitor.inputs.calls import CALL, MAX_ROWS, conform
from monitor.inputs.records import (
    ARROW,
    JSON,
    JSON_LINES,
    decode_body,
    decode_records,
    encode_arrow,
    encode_json_lines,
)
from monitor.settings.inputs import InputsSettings
from tests.inputs.otlp.exports import as_json, export, span

SETTINGS, NOW = InputsSettings(), 1_800_000_000.0


def call(service="a", **fields):
    return json.dumps({"service": service, "response_time": 0.1} | fields).encode()


def body(text, content_type):
    return decode_body(text, content_type, SETTINGS, NOW)


def arrow(*services):
    return encode_arrow(pa.record_batch({"service": services, "status": [500] * len(services)}))


@pytest.mark.parametrize("form", [b"%b", b"[%b]", b'{"calls": [%b]}', b"\xef\xbb\xbf%b\r\n"])
def test_json_is_one_call_or_a_list(form):
    assert body(form % call(), JSON).calls["service"].to_pylist() == ["a"]


def test_what_strict_json_forbids_costs_one_call_of_a_list():
    calls = [call(response_time=float("nan")), b'{"service":"\xff"}', b"7", call("b")]
    batch = body(b"[%b]" % b",".join(calls), JSON)
    assert batch.calls["service"].to_pylist() == ["b"]
    reasons = [r.reason for r in batch.rejections]
    assert reasons == ["missing_response_time", "bad_service", "malformed"]


def test_a_call_s_context_may_be_flat():
    text = call(**{"context.region": "eu", "context": {"k": 1}}) + b"\n" + call()
    contexts = body(text, JSON_LINES).calls["context"].to_pylist()
    assert contexts == [[("k", "1"), ("region", "eu")], None]


def test_a_bad_line_is_rejected_with_its_number():
    batch = body(b"\n".join([call(), b"", b'{"service": ', b"[" * 100_000, call("b")]), JSON_LINES)
    assert batch.calls["service"].to_pylist() == ["a", "b"]
    assert [(r.reason, r.place) for r in batch.rejections] == [
        ("malformed", "line 3"),
        ("malformed", "line 4"),
    ]


@pytest.mark.parametrize(
    ("encode", "kind"), [(encode_arrow, ARROW), (encode_json_lines, JSON_LINES)]
)
def test_encoded_calls_come_back_the_same(encode, kind):
    text = call(context={"k": 1}, status=404, id=7, group="g") + b"\n" + call(ok=False, weight=2)
    calls = body(text, JSON_LINES).calls
    assert conform(body(encode(calls), kind).calls, CALL) == conform(calls, CALL)


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        (b"{}\n" * (MAX_ROWS + 1), JSON_LINES),
        (b"[%b{}]" % (b"{}," * 4 * MAX_ROWS), JSON),
        (encode_arrow(pa.record_batch({"service": pa.nulls(2**30)})), ARROW),
    ],
    ids=["lines", "objects", "arrow"],
)
def test_too_many_rows_are_refused(text, kind):
    with pytest.raises(TooLargeError):
        body(text, kind)


@pytest.mark.parametrize("names", [pa.array(["a"]), pa.array(["a"]).dictionary_encode()])
def test_compressed_arrow_is_refused_before_it_is_inflated(names):
    sink, table = pa.BufferOutputStream(), pa.table({"service": names})
    with pa.ipc.new_stream(
        sink, table.schema, options=pa.ipc.IpcWriteOptions(compression="zstd")
    ) as w:
        w.write(table)
    with pytest.raises(InputError, match="compressed"):
        body(sink.getvalue().to_pybytes(), ARROW)


SPANS = export(span({"server.address": "o"}), span({}))
RECORDS = [
    call("single"),
    None,
    b"not json",
    arrow("x", None, "y"),
    b"\n" + call("first") + b"\n{}\n" + call("third"),
    SPANS.SerializeToString(),
    as_json(SPANS),
    json.dumps([json.loads(call("listed"))], indent=2).encode(),
    arrow("z")[:50],
]


def test_each_call_and_rejection_of_a_fetch_is_traced_to_its_record_and_row():
    decoded = decode_records(RECORDS, SETTINGS, NOW + np.arange(len(RECORDS)))
    calls = decoded.batch.calls
    assert list(zip(calls["service"].to_pylist(), decoded.record, decoded.row, strict=True)) == [
        ("single", 0, 0),
        ("x", 3, 0),
        ("y", 3, 2),
        ("first", 4, 0),
        ("third", 4, 2),
        ("o", 5, 0),
        ("o", 6, 0),
        ("listed", 7, 0),
    ]
    assert calls["time"].to_pylist()[:4] == [NOW, NOW + 3, NOW + 3, NOW + 4]
    rows = [rejection.row for rejection in decoded.batch.rejections]
    assert decoded.rejected_records == [2, 3, 4, 5, 6, 8] and rows == [0, 1, 1, 1, 1, 0]


def test_halves_of_a_call_in_two_records_are_not_joined():
    decoded = decode_records([call()[:15], call()[15:]], SETTINGS, NOW)
    assert not len(decoded.batch.calls) and decoded.rejected_records == [0, 1]


@pytest.mark.parametrize("seed", range(6))
def test_a_damaged_record_never_raises_or_affects_its_neighbours(seed):
    dice = random.Random(seed)

    def damaged():
        value = bytearray(dice.choice(RECORDS) or b" ")
        for _ in range(dice.choice([0, 1, 1, 3])):
            value[dice.randrange(len(value))] = dice.randrange(256)
        return bytes(value)

    def outcomes(values):
        decoded = decode_records(values, SETTINGS, NOW)
        found = [[] for _ in values]
        calls = conform(decoded.batch.calls, CALL).to_pylist()
        for record, row, each in zip(decoded.record, decoded.row, calls, strict=True):
            found[record].append((row, each))
        for record, each in zip(decoded.rejected_records, decoded.batch.rejections, strict=True):
            found[record].append(each)
        return found

    values = [damaged() for _ in range(150)]
    assert outcomes(values) == [outcomes([value])[0] for value in values]


def test_rules_apply_to_the_spans_of_a_fetch_and_leave_its_calls_alone():
    settings = InputsSettings(rules=[{"match": {"service": "b"}, "drop": True}, {"group": "g"}])
    spans = export(*(span({"server.address": host}) for host in "bc"))
    decoded = decode_records([call("b"), spans.SerializeToString(), as_json(spans)], settings, NOW)
    calls = decoded.batch.calls.select(["service", "group"]).to_pydict()
    assert calls == {"service": ["b", "c", "c"], "group": [None, "g", "g"]}
    assert decoded.record.tolist() == [0, 1, 2] and decoded.batch.skipped.total() == 2
