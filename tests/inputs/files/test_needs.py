"""Files that would be misread without options."""

import io
import json
import re
import shlex

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from monitor.cli.reading import file_options
from monitor.errors import InputError
from monitor.inputs.files import read_calls, source
from monitor.settings.inputs import InputsSettings


@pytest.fixture
def read(tmp_path):
    def read(content, *columns, **options):
        (path := tmp_path / "calls").write_bytes(
            content.encode() if isinstance(content, str) else content
        )
        options = file_options(columns=list(columns), **options)
        with read_calls(path, InputsSettings(), options) as recording:
            read.warnings = recording.warnings
            return [call for batch in recording for call in batch.calls.to_pylist()]

    return read


def refusal(read, content, *columns):
    with pytest.raises(InputError) as refused:
        read(content, *columns)
    return str(refused.value)


def offered(message):
    """The arguments of `--column` in a message, as a shell would read them."""
    return [shlex.split(each)[0] for each in re.findall(r"--column ('[^']+'|\w+=\w+)", message)]


def as_csv(rows):
    cells = [rows[0], *(row.values() for row in rows)]
    return "".join(",".join("" if c is None else str(c) for c in row) + "\n" for row in cells)


def as_parquet(rows):
    pq.write_table(pa.Table.from_pylist(rows), sink := io.BytesIO())
    return sink.getvalue()


def as_json_lines(rows):
    return "\n".join(json.dumps({k: v for k, v in row.items() if v is not None}) for row in rows)


def rows_with(header, *values):
    return [{"service": "a", "latency_s": 1.5, header: value} for value in values]


@pytest.mark.parametrize("write", [as_csv, as_parquet, as_json_lines])
@pytest.mark.parametrize(
    ("header", "good", "bad"),
    [
        ("error_code", None, 429),
        ("Error Message", None, "connection reset"),
        ("errors", 0, 2),
        ("failed", False, True),
        ("is_up", 1, 0),
        ("response_code", 200, 503),
        ("result", "PASS", "FAIL"),
        ("note", "ok", "Timeout"),
    ],
)
def test_failures_in_an_unread_column_stop_a_file_until_an_option_says_what_they_are(
    read, monkeypatch, write, header, good, bad
):
    monkeypatch.setattr(source, "BLOCK", 100)
    content = write(rows_with(header, *[good] * 30, bad))
    reading, ignoring = offered(refusal(read, content))
    assert [call["ok"] for call in read(content, reading)] == [*[True] * 30, False]
    assert all(call["ok"] for call in read(content, ignoring)) and not read.warnings[1:]


@pytest.mark.parametrize(
    ("header", "value"),
    [("error_rate", 1), ("timeout", 30), ("error_msg", "none"), ("zip", 503), ("tier", "critical")],
)
def test_a_column_that_holds_no_failures_stops_nothing(read, header, value):
    assert len(read(as_csv(rows_with(header, value)))) == 1


def test_a_file_whose_failures_are_read_may_describe_them_in_other_columns(read, monkeypatch):
    monkeypatch.setattr(source, "BLOCK", 40)
    content = "service,latency_s,status,error_msg\n" + "a,1,404,gone\n" * 9 + "a,1,500,broke\n"
    assert len(read(content)) == 10


def test_one_message_gives_all_the_options(read):
    content = (
        "Checked At;Host;Elapsed;Error Text\n"
        "01/02/2024 10:00;a;1,250;\n02/02/2024 10:00;a;2,500;x\n"
    ).encode("utf-16")
    message = refusal(read, content)
    columns = ["service=Host", "response_time_ms=Elapsed", "time=Checked At", "error=Error Text"]
    assert set(columns) <= set(offered(message))
    assert all(option in message for option in ("--encoding", "--decimal", "--time-format"))
    calls = read(content, *columns, encoding="utf-16", decimal=",", time_format="%d/%m/%Y %H:%M")
    assert [(c["response_time"], c["ok"]) for c in calls] == [(0.00125, True), (0.0025, False)]


@pytest.mark.parametrize("title", ["", "Probes\n\n"])
def test_a_file_with_no_header_says_so_and_is_read_by_position(read, title):
    content = title + "2024-03-02T10:00:00Z,a,ok,0.3\n2024-03-02T10:05:00Z,b,fail,2\n"
    message = refusal(read, content)
    assert "no header" in message
    calls = read(content, *offered(message))
    assert [(c["service"], c["ok"], c["response_time"]) for c in calls] == [
        ("a", True, 0.3),
        ("b", False, 2),
    ]


@pytest.mark.parametrize(
    ("content", "columns"),
    [
        ("Name,Took\na,2\n", ["service=1", "latency_s=2"]),
        ("0,1\na,2\n", ["service=0", "latency_s=1"]),
        ("service,2024\na,2\n", ["latency_s=2024"]),
    ],
    ids=["positions", "pandas", "year"],
)
def test_a_header_stays_one_when_options_are_numbers(read, content, columns):
    assert [(c["service"], c["response_time"]) for c in read(content, *columns)] == [("a", 2)]


@pytest.mark.parametrize("header", ["Cancelled", "first_token", "status"])
def test_a_column_that_only_has_a_field_s_name_can_be_ignored(read, header):
    content = as_csv(rows_with(header, "Monday", "Tuesday", None))
    assert len(read(content, offered(refusal(read, content))[-1])) == 3


def test_a_status_of_ones_and_zeros_is_not_read_as_only_its_failures(read):
    content = as_csv(rows_with("status", 1, 1, 0))
    calls = read(content, offered(refusal(read, content))[0])
    assert [call["ok"] for call in calls] == [True, True, False]


def test_successes_that_are_marked_cancelled_draw_a_warning(read):
    read("time,service,latency_s,status,cancelled\n1,a,1,200,yes\n")
    assert "ignore=" in read.warnings[0]
    read("time,service,latency_s,status,cancelled\n1,a,1,,yes\n1,a,1,200,no\n")
    assert not read.warnings


@pytest.mark.parametrize(("other", "warns"), [(200, True), ("UP", True), (429, False)])
def test_an_empty_status_draws_a_warning_where_successes_have_one(read, other, warns):
    read(f"time,service,latency_s,status\n1,a,30,\n1,a,1,{other}\n")
    assert bool(read.warnings) == warns


def test_an_option_for_a_key_that_no_call_has_is_a_mistake(read):
    assert "'eror'" in refusal(read, as_json_lines(rows_with("error", "x")), "error=eror")


def test_an_operation_is_text_like_any_name(read):
    assert read('service,latency_s,operation\na,"0,5","1,2"\n')[0]["operation"] == "1,2"
