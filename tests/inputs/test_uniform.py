"""Packed records give what the same records give when they are read a row at a time."""

import json
import random

import numpy as np
import pytest

from monitor.inputs.calls import CALL, conform
from monitor.inputs.packed import Packed
from monitor.inputs.records import decode_records
from monitor.inputs.uniform import validate_uniform
from monitor.settings.inputs import InputsSettings

SETTINGS, NOW = InputsSettings(), 1_800_000_000.0
USUAL = {
    "user": ["eu", "é", "", None],
    "time": [NOW - 1.5, int(NOW) - 9, None],
    "ok": [True, False, None],
    "status": [200, 503, 404, 0],
    "group": ["g", None],
    "first_token_ms": [12, 0.5],
    "context": [{"region": "eu", "size": 3}, {}, None],
    "error": ["timeout", None, 5],
    "trace": ["abc", {"nested": [1]}],
}
ODD = [7, -1, 2.5, 10**30, 70_000, "7", "2027-01-01T00:00:00Z", True, [], {}, "\ud800", "x" * 600]


def outcome(values):
    decoded = decode_records(values, SETTINGS, NOW + np.arange(len(values)))
    places = decoded.record.tolist(), decoded.row.tolist(), decoded.rejected_records
    batch = decoded.batch
    return conform(batch.calls, CALL).to_pylist(), batch.rejections, batch.warnings, places


def is_uniform(values):
    return validate_uniform(Packed.of(values), SETTINGS, np.full(len(values), NOW)) is not None


def test_calls_of_any_fields_and_values_give_the_same():
    dice, uniform = random.Random(0), 0

    def line(keys):
        call = {"service": dice.choice("ab"), "response_time": dice.choice([1, 0.25])}
        call |= {key: dice.choice(USUAL[key]) for key in keys if dice.random() < 0.7}
        if dice.random() < 0.1:
            call[dice.choice(list(call))] = dice.choice(ODD)
        return json.dumps(call).encode()

    for _ in range(300):
        keys = dice.sample(list(USUAL), 3)
        values = [
            b"\n".join(line(keys) for _ in range(dice.choice([1, 1, 1, 0, 3])))
            + dice.choice([b"", b"\n"])
            for _ in range(6)
        ]
        assert outcome(Packed.of(values)) == outcome(values), values
        uniform += is_uniform(values)
    assert uniform > 150


CALL_A = b'{"service": "a", "response_time": 0.1}'


@pytest.mark.parametrize(
    "others",
    [
        [CALL_A + CALL_A],
        [b'{"service": "a", "context": {}', b'{"a": 1}}', CALL_A + CALL_A],
        [b'{"service": "a}', b'{b"}', CALL_A + CALL_A],
        [b'{"calls": [%b]}' % CALL_A],
        [b'{"service": "a", "responseTime": 2}'],
        [b'{"service": "a", "response_time": 1, "context.region": "eu"}'],
        [b'{"service": "a", "response_time": NaN}'],
        [b'{"service": "\xff", "response_time": 1}'],
        [b'{"service": "a", "response_time": 1, "`\\"": 1, "service": "b"}'],
        [b'{"service": "a", "x": %b}' % (b"[" * 5000 + b"]" * 5000)],
        [b"[%b]" % CALL_A, b"{", b"}"],
    ],
)
def test_what_is_not_one_plain_call_a_line_gives_the_same(others):
    for values in ([CALL_A, *others], [*others, CALL_A]):
        assert outcome(Packed.of(values)) == outcome(values)


def test_a_field_that_only_a_late_call_has_is_read_in_columns_too():
    values = [CALL_A] * 2500 + [b'{"service": "b", "status": 500}']
    assert is_uniform(values) and outcome(Packed.of(values)) == outcome(values)


def test_packed_records_are_a_sequence():
    values = [b"a", b"", b"b\nc", b"d"]
    packed = Packed.of(values)
    assert list(packed) == values and packed[-2] == b"b\nc"
    assert [list(packed[start:3]) for start in range(4)] == [values[start:3] for start in range(4)]
