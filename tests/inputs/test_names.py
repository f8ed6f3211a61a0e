from datetime import date

import pandas as pd
import pyarrow as pa
import pytest

from monitor.inputs.validation import validate
from monitor.settings.inputs import InputsSettings

NOW = 2e9
DAY = 1704067200


def calls(data, *fields):
    batch = validate(data, InputsSettings(), NOW)
    assert not batch.rejections
    return [tuple(call[field] for field in fields) for call in batch.calls.to_pylist()]


@pytest.mark.parametrize("table", [pd.DataFrame, pa.Table.from_pylist, list, lambda rows: rows[0]])
@pytest.mark.parametrize("failure", [{"Status": 500}, {"status_code": 500}, {"success": False}])
def test_a_failure_counts_under_any_name_that_a_file_may_give_it(table, failure):
    rows = [{"Service": "a", "Response Time (ms)": 250, "note": "x"} | failure]
    assert calls(table(rows), "service", "response_time", "ok") == [("a", 0.25, False)]


def test_the_closest_spelling_wins_within_each_call():
    call = {"service": "a", "response_time": 1}
    outcomes = [
        {"status": 200, "Status": 501, "status_code": 502},
        {"Status": 501, "status_code": 502},
        {"status_code": 502},
    ]
    rows = [call | outcome for outcome in outcomes]
    assert calls(rows, "status") == [(200,), (501,), (502,)]
    assert [calls(row, "status")[0] for row in rows] == [(200,), (501,), (502,)]


@pytest.mark.parametrize("index", ["service", "time", ["time", "service"]])
def test_a_data_frame_s_index_is_read(index):
    frame = pd.DataFrame({"service": "a", "time": [pd.Timestamp("2024")], "response_time": 1})
    assert calls(frame.set_index(index), "service", "time") == [("a", DAY)]


def test_an_index_of_timestamps_is_the_time_unless_a_column_is():
    frame = pd.DataFrame({"service": "a", "response_time": 1}, index=[pd.Timestamp("2024")])
    assert calls(frame, "time") == [(DAY,)]
    assert calls(frame.assign(time_ms=5000), "time") == [(5,)]


def test_a_date_is_its_midnight():
    assert calls({"service": "a", "response_time": 1, "time": date(2024, 1, 1)}, "time") == [(DAY,)]
