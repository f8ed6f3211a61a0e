import csv
import gzip
import io
import json
import random
import time
from datetime import UTC, datetime

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from monitor.errors import InputError, SettingsError
from monitor.inputs.files import FileOptions, read_calls, source
from monitor.settings.inputs import InputsSettings
from tests.inputs.otlp.exports import as_json, export, span

CLEAN = """time,service,response_time,bytes,ok
2024-03-14T15:30:00Z,Zürich,0.25,12500,true
2024-03-02T10:00:00Z,007,1.5,3000,false
"""
MARCH_2, MARCH_14 = (
    datetime(2024, 3, *at, tzinfo=UTC).timestamp() for at in [(2, 10), (14, 15, 30)]
)
CALLS = [
    {"service": "007", "time": MARCH_2, "response_time": 1.5, "ok": False, "throughput": 16},
    {"service": "Zürich", "time": MARCH_14, "response_time": 0.25, "ok": True, "throughput": 400},
]
ROWS = list(csv.DictReader(io.StringIO(CLEAN)))


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        path = tmp_path / "calls"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        with read_calls(path, InputsSettings(), FileOptions(**options)) as recording:
            batches = list(recording)
        read.warnings, read.recording = recording.warnings, recording
        read.faults = [(r.place, r.reason) for batch in batches for r in batch.rejections]
        return [
            {k: v for k, v in call.items() if v not in (None, "default")}
            for batch in batches
            for call in batch.calls.to_pylist()
        ]

    return read


def respelled(*replacements):
    text = CLEAN
    for old, new in zip(replacements[::2], replacements[1::2], strict=True):
        text = text.replace(old, new)
    return text


def dated(first, second):
    return respelled("2024-03-14T15:30:00Z", first, "2024-03-02T10:00:00Z", second)


def parquet(rows):
    sink = io.BytesIO()
    pq.write_table(pa.Table.from_pylist(rows), sink)
    return sink.getvalue()


SAVED = {
    "clean": CLEAN,
    "gzip": gzip.compress(CLEAN.encode()),
    "mark and CRLF": "\ufeff" + respelled("\n", "\r\n"),
    "CR": respelled("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "tabs": respelled(",", "\t"),
    "padding": respelled(",", " , "),
    "titles": 'Calls, by "service"\nsep=,\n\n' + CLEAN,
    "empty rows": respelled("\n", "\n\n,,,,\n  \n"),
    "headers": respelled("response_time", "Response Time (seconds)", "ok", "SUCCESS"),
    "milliseconds": respelled("response_time", "durationMs", "0.25", "250", "1.5", '"1,500.0"'),
    "decimal commas": respelled(",", ";", ".", ",", "12500", "12.500", "3000", "3 000"),
    "quoted decimal commas": respelled("0.25", '"0,25"', "1.5", '"1,5"'),
    "thousands": respelled("12500", '"12,500"'),
    "yes and no": respelled("true", "Yes", "false", "NO"),
    "decomposed accents": respelled("ü", "u\u0308"),
    "a note of many lines": respelled(
        "ok\n", "ok,note\n", "true", 'true,"a\n\nb"', "false", "false,"
    ),
    "day first": dated("14/03/2024 15:30", "02/03/2024 10:00"),
    "month first": dated("3/14/24 3:30 PM", "3/2/24 10:00 AM"),
    "dots": dated("14.03.2024 15:30:00", "02.03.2024 10:00:00"),
    "slashes": dated("2024/03/14 15:30:00", "2024/03/02 10:00:00"),
    "month names": dated("14 Mar 2024 15:30", "2 Mar 2024 10:00"),
    "zones": dated("14/Mar/2024:16:30:00 +0100", "02/Mar/2024:05:00:00 -0500"),
    "commas in dates": dated('"Mar 14, 2024 15:30"', '"Mar 2, 2024 10:00"')
    .replace("0.25", '"0,25"')
    .replace("1.5", '"1,5"'),
    "mixed with ISO": dated("14.03.2024 15:30", "2024-03-02T10:00:00Z"),
    "JSON lines": "\n\n".join(map(json.dumps, ROWS)),
    "JSON with other keys": json.dumps(
        [{k.title(): v for k, v in r.items()} for r in ROWS], indent=1
    ),
    "Parquet": parquet(ROWS),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_file_as_people_save_it_gives_the_clean_file_s_calls(read, name):
    assert read(SAVED[name]) == CALLS and not read.faults


@pytest.mark.parametrize(
    ("content", "message", "options"),
    [
        (respelled("service", "Host"), "service=Host", {"columns": {"service": "host"}}),
        (
            respelled("response_time", "latency"),
            "response_time_ms=latency",
            {"columns": {"response_time_s": "latency"}},
        ),
        (
            respelled("0.25", "250", "1.5", "1500"),
            "look like milliseconds",
            {"columns": {"response_time_ms": "response_time"}},
        ),
        (respelled(",", ";", "0.25", "0,250", "1.5", "1,500"), None, {}),
        (CLEAN.encode("utf-16"), "--encoding", {"encoding": "utf-16"}),
    ],
    ids=["service", "unit", "milliseconds", "unambiguous", "UTF-16"],
)
def test_an_unclear_file_names_the_option_that_settles_it(read, content, message, options):
    if message:
        with pytest.raises(InputError, match=message):
            read(content)
    assert read(content, **options) == CALLS


def test_an_ambiguous_date_or_number_is_never_guessed(read):
    dates = dated("04/03/2024 15:30", "02/03/2024 10:00")
    with pytest.raises(InputError, match=r"04/03/2024.*--time-format"):
        read(dates)
    assert read(dates, time_format="%d/%m/%Y %H:%M")[0]["time"] == MARCH_2
    numbers = "service;duration_ms\na;1,234\n"
    with pytest.raises(InputError, match=r"1,234.*--decimal"):
        read(numbers)
    with pytest.raises(InputError, match=r"1.234.*--decimal"):
        read(numbers.replace(",", "."))
    assert read(numbers, decimal=",")[0]["response_time"] == 0.001234
    assert read(numbers, decimal=".")[0]["response_time"] == 1.234


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        (b"PK\x03\x04...", "spreadsheet"),
        (gzip.compress(CLEAN.encode())[:-12], "cannot read"),
        (parquet(ROWS)[:-20], "cannot read"),
        ('1.2.3.4 - - [14/Mar/2024:15:30:00 +0000] "GET / HTTP/1.1" 200 5\n', "log_format"),
        (respelled("bytes", "Service"), "could each be service"),
        (dated("45365.64", "45353.41"), "spreadsheet's days"),
        ('{"service": "a", "latency": 5}\n', "response_time_ms=latency"),
    ],
    ids=lambda value: value[:12] if isinstance(value, str) else "bytes",
)
def test_an_unreadable_file_names_the_cause(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_a_wrong_field_in_an_option_names_the_nearest(read):
    with pytest.raises(SettingsError, match="did you mean duration_ms"):
        read(CLEAN, columns={"duraton_ms": "x"})


def test_each_bad_row_is_rejected_with_its_line(read):
    lines = [b"Title", b"service,response_time,note", b'a,1,"two', b'lines"', b"", b"b,slow,"]
    lines += [b"c,1", b'd,1,"open', b"e,1,", b"\xe9,1,", b'f,1,"shut"', b",1,", b'g,1,"open']
    assert [call["service"] for call in read(b"\n".join(lines))] == ["a", "e", "f"]
    assert read.faults == [
        ("calls line 6", "bad_response_time"),
        ("calls line 7", "malformed"),
        ("calls line 8", "malformed"),
        ("calls line 10", "malformed"),
        ("calls line 12", "missing_service"),
        ("calls line 13", "malformed"),
    ]
    assert "'note'" in read.warnings[0]


def test_other_formats_place_their_rejections_too(read):
    rows = [ROWS[0], ROWS[1] | {"service": None}]
    read("\n{oops\n" + "\n".join(map(json.dumps, rows)))
    assert read.faults == [("calls line 2", "malformed"), ("calls line 4", "missing_service")]
    read(parquet(rows))
    assert read.faults == [("calls row 2", "missing_service")]


def test_exported_traces_are_a_file_of_calls(read):
    line = as_json(export(span({"server.address": "api"})))
    assert len(read(line + b"\n" + line, user="edge")) == 2
    assert read(json.dumps(json.loads(line), indent=2), user="edge")[0]["user"] == "edge"


def test_a_call_with_no_time_does_not_move_an_old_file_to_today(read):
    calls = read(CLEAN + ",late,1,,true\n2199-01-01T00:00:00Z,later,1,,true\n")
    assert [call["time"] for call in calls] == [MARCH_2, *[MARCH_14] * 3]
    assert read.recording.end == MARCH_14 and "2 calls have no time" in read.warnings[0]


@pytest.mark.parametrize("ordered", [True, False])
def test_calls_come_in_time_order_and_ties_keep_theirs(read, monkeypatch, ordered):
    monkeypatch.setattr(source, "BLOCK", 3000)
    times = np.random.default_rng(0).integers(1, 50, 1000)
    times = np.sort(times) if ordered else times
    rows = [{"service": str(i), "time": int(t), "response_time": 1} for i, t in enumerate(times)]
    rows[-1]["context.k"] = "v"
    calls = read("\n".join(map(json.dumps, rows)))
    assert [int(call["service"]) for call in calls] == np.argsort(times, kind="stable").tolist()
    assert [call["context"] for call in calls if "context" in call] == [[("k", "v")]]
    assert (read.recording.calls, read.recording.start, read.recording.end) == (1000, 1, 49)


def test_progress_rises_to_the_file_s_size(tmp_path, monkeypatch):
    monkeypatch.setattr(source, "BLOCK", 20_000)
    size = (tmp_path / "calls").write_text("service,response_time\n" + "a,1\n" * 20_000)
    told = []
    read_calls(tmp_path / "calls", InputsSettings(), progress=lambda *at: told.append(at)).close()
    assert len(told) > 2 and told == sorted(told) and told[-1] == (size, size)


@pytest.mark.parametrize("seed", range(12))
def test_whatever_a_csv_writer_wrote_is_read_back_wherever_blocks_are_cut(read, monkeypatch, seed):
    dice = random.Random(seed)
    monkeypatch.setattr(source, "BLOCK", dice.randrange(100, 400))
    names = ["s" + "".join(dice.choices('ab ,;|\t"\né', k=4)) + "e" for _ in range(120)]
    text, quoting = io.StringIO(), dice.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    writer = csv.writer(text, delimiter=dice.choice(",;|\t"), quoting=quoting)
    writer.writerow(["time", "service", "response_time", "group", "user"])
    writer.writerows([i + 1, name, 0.5, "g", name] for i, name in enumerate(names))
    assert [call["service"] for call in read(text.getvalue())] == names and not read.faults


@pytest.mark.parametrize("seed", range(4))
def test_a_damaged_file_gives_calls_or_a_message(read, seed):
    dice, read_through = random.Random(seed), 0
    for content in SAVED.values():
        damaged = bytearray(content.encode() if isinstance(content, str) else content)
        for _ in range(2):
            damaged[dice.randrange(len(damaged))] = dice.choice(b'",;\n\x00\xff{[ 9')
        try:
            read_through += len(read(bytes(damaged))) > 0
        except InputError as error:
            assert "calls" in str(error)
    assert read_through


def test_lines_that_a_log_gains_while_it_is_read_are_not_from_the_future(tmp_path):
    log, written = tmp_path / "calls.jsonl", []

    def grow(*_):
        if len(written) < 2:
            written.append(time.time())
            call = {"service": "a", "response_time": 1, "time": written[-1]}
            with log.open("a") as file:
                print(json.dumps(call), file=file)

    grow()
    with read_calls(log, InputsSettings(), progress=grow) as recording:
        assert (recording.calls, recording.end, recording.warnings) == (2, written[-1], [])
