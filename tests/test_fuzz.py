"""Our own parsers, on damaged input: each reads it or refuses it by name, and none crashes.

`FUZZ_SEED=N FUZZ_ROUNDS=100000 pytest tests/test_fuzz.py` goes further than CI does.
"""

import json
import os
import random
import re
from contextlib import suppress

import pyarrow as pa
import pytest

from monitor import TrustMonitor
from monitor.cluster.envelopes import Envelope, Place
from monitor.cluster.notes import Note, note_of
from monitor.errors import TrustmonError
from monitor.inputs import records
from monitor.inputs.calls import CALL, conform, without_timing
from monitor.inputs.mapping import without_secrets
from monitor.inputs.operations import http_operation
from monitor.inputs.periods import read_duration, read_time
from monitor.inputs.remote import base_url
from monitor.inputs.validation import validate
from monitor.serve.otlp import PROTOBUF, decode_traces
from monitor.settings.inputs import InputsSettings
from monitor.state.commits import Commit, Header, Reader
from tests.inputs.logs.reading import read
from tests.inputs.logs.test_formats import envoy, envoy_json, istio, nginx
from tests.inputs.otlp.exports import as_json, export, span
from tests.inputs.shapes import labelled

SEED = os.environ.get("FUZZ_SEED", "1")
ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "300"))
SETTINGS, NOW = InputsSettings(), 1_800_000_000.0

ODD = [
    *(b"", b"-", b"-1", b"0", b"1e999", b"NaN", b"9" * 30, b"9" * 5000, b"null", b"true", b"[]"),
    *(b"{}", b"[[1]]", b'"', b"\\", b"\\ud800", b"\xff", b"\x00", b"\r", b"\n", b",", b":", b"%"),
    *("٣²".encode(), b"x" * 600, b"\xff\xff\xff\x7f", b"0001-01-01", b"9999-12-31T23:59:60"),
]


def damaged(sample, dice):
    """Change a few bytes, words or stretches."""
    data = bytearray(sample)
    for _ in range(dice.choice([1, 1, 2, 5])):
        at = dice.randrange(len(data) + 1)
        end, words = at + dice.randrange(20), list(re.finditer(rb'"[\w.]+"|[\w.]+', bytes(data)))
        match dice.choice(["byte", "byte", "word", "word", "insert", "delete", "repeat", "cut"]):
            case "byte":
                data[at : at + 1] = dice.randbytes(1)
            case "word" if words:
                data[slice(*dice.choice(words).span())] = dice.choice(ODD)
            case "insert":
                data[at:at] = dice.choice(ODD)
            case "delete":
                del data[at:end]
            case "repeat":
                data[at:at] = data[at:end] * dice.choice([1, 50])
            case "cut":
                del data[at:]
    return bytes(data)


def body(decode, content_type):
    return lambda data: check(decode(data, content_type, SETTINGS, NOW))


def check(batch):
    """Whatever is accepted is a sound table, which validating again leaves as it is."""
    batch.calls.validate(full=True)
    again = validate(without_timing(batch.calls), SETTINGS, float("inf"))
    assert not again.rejections
    assert conform(again.calls, CALL)["service"] == conform(batch.calls, CALL)["service"]


def text(parse):
    return lambda data: parse(data.decode(errors="replace"))


FULL = {"service": "a", "user": "u", "group": "g", "time": "2024-05-01T12:00:00Z", "status": 503}
FULL |= {"response_time_ms": 25, "id": 7, "weight": 2, "error": "timeout", "context.eu": 1.5}
JSON = json.dumps(FULL).encode()
CSV = ",".join(FULL).encode() + (b"\n" + ",".join(map(str, FULL.values())).encode()) * 3
VALID = validate(labelled(3, 2), SETTINGS, NOW).calls
ARROW = [records.encode_arrow(t) for t in (pa.Table.from_pylist([FULL]), labelled(3, 2), VALID)]
HTTP = {"url.full": "https://me:pw@a.example:8443/v1/7?k=s", "http.response.status_code": 503}
MODEL = {"gen_ai.request.model": "m", "gen_ai.usage.output_tokens": 5, "error.type": "Timeout"}
SPANS = export(
    span(HTTP | {"http.request.method": "GET"}, trace_state="ot=th:8", span_id=b"12345678"),
    span(MODEL),
    span({"rpc.system": "grpc", "rpc.method": "pay.Pay/Charge", "rpc.grpc.status_code": 14}),
    resource={"service.name": "shop", "cloud.region": "eu"},
)
HAPROXY = (
    "10.0.0.9:4711 [01/May/2024:12:00:00.000] web shop/one 0/0/1/240/250 200 1000 - - ---- "
    '1/1/0/0/0 0/0 "GET /a?k=s HTTP/1.1"'
)
LOGS = [envoy(), envoy_json(), istio(), nginx("a:80, b:80", "502, 200", "0.1, 0.2"), HAPROXY]

PARSERS = {
    "JSON": (body(records.decode_body, records.JSON), [JSON, b'{"calls": [%b, {}]}' % JSON]),
    "JSON lines": (body(records.decode_body, records.JSON_LINES), [JSON + b"\n" + JSON]),
    "Arrow": (body(records.decode_body, records.ARROW), ARROW),
    "OTLP": (body(decode_traces, PROTOBUF), [SPANS.SerializeToString()]),
    "OTLP JSON": (body(decode_traces, records.JSON), [as_json(SPANS)]),
    "CSV": (lambda data: check(read(data)), [CSV, CSV.replace(b",", b";")]),
    "logs": (lambda data: check(read(data)), [f"{line}\n{line}".encode() for line in LOGS]),
    "times": (text(lambda t: read_time(t, "start")), [b"2024-05-01T12:00:00+02:00", b"1714564800"]),
    "durations": (text(read_duration), [b"1h30m", b"90"]),
    "paths": (
        text(lambda t: http_operation("GET", without_secrets(t))),
        [HTTP["url.full"].encode()],
    ),
    "addresses": (text(base_url), [b"https://[::1]:9480/v1/invocations"]),
    "notes": (
        note_of,
        [Note({"malformed": 2}, retire="a").header()[1]],
    ),
    "envelopes": (Envelope.decode, [Envelope("a:0", Place(0), Place(1), retire="a").encode()]),
    "commits": (lambda data: Reader([data]), list(Commit(Header({"offset": 1})).encode())),
}


@pytest.mark.parametrize("name", PARSERS)
def test_damaged_input_is_read_or_refused(name):
    (parse, samples), dice = PARSERS[name], random.Random(f"{SEED} {name}")
    for sample in samples:
        parse(sample)
    for _ in range(ROUNDS):
        data = damaged(dice.choice(samples), dice)
        try:
            with suppress(TrustmonError):
                parse(data)
        except Exception as error:
            error.add_note(f"The input was {data!r}")
            raise


def test_the_engine_learns_whatever_a_damaged_record_gives():
    dice, monitor = random.Random(SEED), TrustMonitor()
    samples = [JSON, *ARROW, SPANS.SerializeToString(), as_json(SPANS)]
    values = [damaged(dice.choice(samples), dice) for _ in range(ROUNDS)]
    batches = [records.decode_records([value], SETTINGS, NOW).batch for value in values]
    assert sum(monitor.learn(batch).accepted for batch in batches) > ROUNDS / 20
    assert all(0 <= trust <= 1 for trust in monitor.services()["trust"].to_pylist())
