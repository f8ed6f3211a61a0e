import random
from datetime import UTC, datetime
from math import inf, nan

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from monitor.errors import InputError
from monitor.inputs.calls import CALL, REASONS, concat_calls, conform
from monitor.inputs.validation import validate
from monitor.settings.inputs import InputsSettings

NOW = 1_800_000_000.0
GOOD = {"service": "a", "response_time": 0.25}


def check(data, **settings):
    return validate(data, InputsSettings(**settings), NOW)


def one(**fields):
    batch = check([GOOD | fields])
    assert not batch.rejections
    return batch.calls.to_pylist()[0]


@pytest.mark.parametrize("error", [TimeoutError(), ValueError("none")])
def test_an_exception_as_the_error_fails_the_call(error):
    assert one(error=error)["ok"] is False


@pytest.mark.parametrize("unit", ["ms", "us", "ns"])
def test_a_lone_numpy_time_is_read_in_its_unit(unit):
    took = np.timedelta64(250, "ms").astype(f"timedelta64[{unit}]")
    call = one(response_time=took, time=np.datetime64("2026-09-01T00:00:00.5", unit))
    assert (call["response_time"], call["time"]) == (0.25, 1_788_220_800.5)


@pytest.mark.parametrize("null", [pd.NA, pd.NaT, np.datetime64("NaT", "s")])
@pytest.mark.parametrize("field", ["time", "user", "group", "id", "status", "ok", "error", "bytes"])
def test_the_nulls_of_numpy_and_pandas_are_missing_values(field, null):
    assert one(**{field: null}) == one(**{field: None})


def test_a_bare_call_gets_the_defaults():
    assert one() == GOOD | {"user": "default", "time": NOW, "ok": True}


@pytest.mark.parametrize(
    "table",
    [
        dict,
        pa.table,
        pa.record_batch,
        pd.DataFrame,
        lambda columns: pd.DataFrame(columns).convert_dtypes(),
        lambda columns: pd.DataFrame(columns).astype({"user": "category", "service": "category"}),
        lambda columns: pa.concat_tables([pa.table(columns)[:1], pa.table(columns)[1:]]),
        lambda columns: pa.table(columns).to_pylist(),
        lambda columns: {name: np.array(values) for name, values in columns.items()},
    ],
)
def test_every_kind_of_table_gives_the_same_calls(table):
    columns = {"service": [7, 8], "user": ["u", None], "response_time": [0.5, None]}
    assert check(table(columns | {"status": [200, 503]})).calls.to_pydict() == {
        "service": ["7", "8"],
        "user": ["u", "default"],
        "time": [NOW, NOW],
        "response_time": [0.5, None],
        "ok": [True, False],
        "status": [200, 503],
    }


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"service": None}, "missing_service"),
        ({"service": ""}, "missing_service"),
        ({"service": ["a"]}, "bad_service"),
        ({"service": True}, "bad_service"),
        ({"service": "\ud800"}, "bad_service"),
        ({"service": "é" * 257}, "name_too_long"),
        ({"user": {}}, "bad_user"),
        ({"id": "x" * 513}, "name_too_long"),
        ({"response_time": None}, "missing_response_time"),
        ({"response_time": nan}, "missing_response_time"),
        ({"response_time": inf}, "bad_response_time"),
        ({"response_time": -0.1}, "bad_response_time"),
        ({"response_time": "fast"}, "bad_response_time"),
        ({"response_time": True}, "bad_response_time"),
        ({"response_time": 10**5000}, "bad_response_time"),
        ({"response_time": 1500}, "bad_response_time"),
        ({"time": -1}, "bad_time"),
        ({"time": nan}, "bad_time"),
        ({"time": NOW * 1000}, "bad_time"),
        ({"time": "yesterday"}, "bad_time"),
        ({"status": 14}, "bad_status"),
        ({"status": 200.5}, "bad_status"),
        ({"ok": "maybe"}, "bad_ok"),
        ({"status": "unknown"}, "bad_status"),
        ({"error": 0.03}, "bad_error"),
        ({"throughput": -1}, "bad_throughput"),
        ({"latitude": 91, "longitude": 0}, "bad_latitude"),
        ({"weight": 0}, "bad_weight"),
        ({"context": {"a": {"b": 1}}}, "bad_context"),
        ({"context": dict.fromkeys(map(str, range(33)), 1)}, "bad_context"),
        ({"context": [1]}, "bad_context"),
    ],
    ids=lambda value: value if isinstance(value, str) else next(iter(value)),
)
def test_a_bad_row_costs_only_itself(fields, reason):
    batch = check([GOOD, GOOD | fields, GOOD | {"service": "b"}])
    assert batch.calls["service"].to_pylist() == ["a", "b"]
    assert [(r.row, r.reason) for r in batch.rejections] == [(1, reason)]
    assert reason in REASONS and len(batch.rejections[0].message) < 200


@pytest.mark.parametrize(
    ("status", "ok"),
    [(200, True), (302, True), (404, None), (408, False), (429, False), (500, False), (0, False)],
)
def test_a_status_settles_the_outcome_unless_ok_does(status, ok):
    assert one(status=status)["ok"] is ok
    assert one(status=status, ok=True)["ok"] is True
    assert one(status=status, ok=False)["ok"] is False


def test_statuses_can_be_reassigned():
    calls = {"service": "a", "response_time": 1, "status": [404, 403, 501, 503, 0]}
    batch = check(calls, failure_statuses=["4xx", 503], success_statuses=[404])
    assert batch.calls["ok"].to_pylist() == [True, False, None, False, None]


@pytest.mark.parametrize(
    "fields",
    [
        {"time": 1_700_000_000.5},
        {"time": "1700000000.5"},
        {"time": "2023-11-14T22:13:20.5Z"},
        {"time": "2023-11-14t22:13:20.500000000z"},
        {"time": "2023-11-15 00:13:20.5+02:00"},
        {"time": "2023-11-14 22:13:20.5"},
        {"time": datetime(2023, 11, 14, 22, 13, 20, 500_000, UTC)},
        {"time_ms": 1_700_000_000_500},
        {"timestamp_us": 1_700_000_000_500_000},
    ],
)
def test_every_spelling_of_a_time_is_the_same_instant(fields):
    assert one(**fields)["time"] == 1_700_000_000.5


def test_each_row_is_held_to_its_own_arrival():
    calls = GOOD | {"time": [5.0, 500.0, None]}
    batch = validate(calls, InputsSettings(), np.array([10.0, 20.0, 30.0]))
    assert batch.calls["time"].to_pylist() == [5, 20, 30]


def test_units_are_converted():
    assert one(response_time=None, duration_ms=1500)["response_time"] == 1.5
    assert one(bytes=1000)["throughput"] == 32
    assert one(bytes=1000, throughput=5)["throughput"] == 5
    typed = pd.DataFrame({"service": ["a"], "duration_ms": pd.to_timedelta([2], "s")})
    assert check(typed).calls["response_time"].to_pylist() == [2]


@pytest.mark.parametrize(
    ("calls", "warns"),
    [
        ({"response_time": [75.3]}, False),
        ({"response_time": [250]}, True),
        ({"response_time": [250.5, 120.2, 310.9]}, True),
        ({"response_time": [12, 9, 31, 15]}, True),
        ({"response_time": [800, 1200, 1300, 1400]}, True),
        ({"response_time_s": [12, 9, 31, 15]}, False),
        ({"response_time": [18.2, 25.1, 21.7]}, False),
        ({"response_time": [120, 120, 0.2], "ok": [False, False, True]}, False),
    ],
)
def test_milliseconds_in_a_field_of_seconds_draw_a_warning(calls, warns):
    assert bool(check({"service": "a"} | calls).warnings) == warns


def test_context_comes_from_maps_and_from_columns():
    batch = check(
        GOOD | {"context": [{"price": 1.5, "cached": True}, None], "context.tier": [2, 3]}
    )
    assert [dict(pairs) for pairs in batch.calls["context"].to_pylist()] == [
        {"price": "1.5", "cached": "true", "tier": "2"},
        {"tier": "3"},
    ]


def test_clean_columns_are_not_copied():
    names, seconds = pa.array(["a", "b"]).dictionary_encode(), pa.array([0.1, 0.2])
    calls = check({"service": names, "response_time": seconds}).calls
    assert calls["service"].indices.buffers()[1].address == names.indices.buffers()[1].address
    assert calls["response_time"].buffers()[1].address == seconds.buffers()[1].address


def test_a_dictionary_s_bad_entries_cost_only_the_rows_that_use_them():
    names = pa.DictionaryArray.from_arrays([0, 1, 2, None, 0], ["a", "x" * 600, None, "y" * 600])
    batch = check({"service": names, "response_time": 0.1})
    assert batch.calls["service"].to_pylist() == ["a", "a"]
    assert [r.reason for r in batch.rejections] == ["name_too_long", *["missing_service"] * 2]


@pytest.mark.parametrize("data", [{"service": ["a"], "response_time": [1, 2]}, "calls.csv", 7])
def test_what_is_no_table_is_refused(data):
    with pytest.raises(InputError):
        check(data)


ODD = [None, "", "a", "7", " 0.5 ", "2024-01-01T00:00:00Z", "true", True, False, 0, 1, 200, 404]
ODD += [0.25, -1, nan, inf, 1e300, 2**70, b"\xff", [], [1], {}, {"k": 1}, "x" * 600, "\x00"]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(8))
def test_a_row_s_fate_is_its_own_and_valid_calls_stay_as_they_are(seed):
    dice, fields = random.Random(seed), [*CALL.names, "bytes", "error", "duration_ms", "time_ms"]
    rows = [GOOD | {name: dice.choice(ODD) for name in dice.sample(fields, 2)} for _ in range(150)]
    whole, alone = check(rows), [check([row]) for row in rows]
    assert 0 < len(whole.calls) < len(rows)
    assert [(r.row, r.message) for r in whole.rejections] == [
        (row, r.message) for row, batch in enumerate(alone) for r in batch.rejections
    ]
    assert conform(whole.calls, CALL) == conform(concat_calls([b.calls for b in alone]), CALL)
    again = check(whole.calls)
    assert not again.rejections and conform(again.calls, CALL) == conform(whole.calls, CALL)


def test_two_columns_for_one_field_are_refused():
    table = pa.table([["a"], [0.1], [9.0]], names=["service", "response_time", "response_time"])
    for calls in (table, table.to_pandas()):
        with pytest.raises(InputError, match="two columns are named response_time"):
            validate(calls, InputsSettings(), 0.0)


@pytest.mark.parametrize(
    ("fields", "ok", "status"),
    [
        ({"status": "UP"}, True, None),
        ({"status": "Timed out"}, False, None),
        ({"status": False}, False, None),
        ({"status": "503 Service Unavailable"}, False, 503),
        ({"status": "HTTP 404"}, None, 404),
        ({"status": "DEADLINE_EXCEEDED"}, False, 504),
        ({"status": "canceled"}, None, 499),
        ({"ok": "KO"}, False, None),
        ({"ok": "passed", "status": "n/a"}, True, None),
        ({"error": "connection reset"}, False, None),
        ({"error": {"code": -32000}, "status": 200}, False, 200),
        ({"error": "no such user", "status": 404}, None, 404),
        ({"error": "retried", "ok": True}, True, None),
        ({"error": "<nil>"}, True, None),
        ({"error": 0}, True, None),
    ],
)
def test_an_outcome_may_be_in_words(fields, ok, status):
    call = one(**fields)
    assert (call["ok"], call.get("status")) == (ok, status)


@pytest.mark.parametrize("end", [{"ok": False}, {"error": "reset"}, {"cancelled": True}])
@pytest.mark.parametrize(
    "odd",
    [
        {"status": "java.net.SocketException"},
        {"status": 999},
        {"response_time": -1},
        {"response_time": 3600},
        {"response_time": "timeout"},
        {"bytes": -1},
    ],
)
def test_a_call_that_did_not_succeed_is_kept_whatever_else_is_odd_about_it(end, odd):
    assert one(**end, **odd)["ok"] is (None if "cancelled" in end else False)
    assert check([GOOD | odd]).rejections


def test_a_caller_that_gave_up_very_late_still_waited_long():
    assert one(cancelled=True, response_time=3600)["response_time"] == 900
    assert "response_time" in check([GOOD | {"ok": False, "response_time": 3600}]).warnings[0]
