import json
import random
from datetime import UTC, datetime

import pytest

from monitor.inputs.file_options import FileFormat, FileOptions
from monitor.inputs.files import FieldReader
from monitor.inputs.files.lines import LineReader
from monitor.settings.inputs import InputsSettings

START = datetime(2024, 5, 1, 12, tzinfo=UTC).timestamp()


def read(kind, *lines, rules=()):
    reader = FieldReader(InputsSettings(rules=rules), FileOptions())
    encoded = [line if isinstance(line, bytes) else line.encode() for line in lines]
    return LineReader(FileFormat(kind), reader).read(encoded, 1)[0]


def envoy(code=200, flags="-", host="tcp://10.0.0.2:80", agent="curl", request="GET /a?k=s HTTP/2"):
    return (
        f'[2024-05-01T12:00:00.000Z] "{request}" {code} {flags} 10 1000 250 240 '
        f'"10.0.0.9" "{agent}" "id" "shop" "{host}"'
    )


def envoy_json(**fields):
    usual = {"start_time": "2024-05-01T12:00:00.000Z", "duration": 250, "response_code": 200}
    return json.dumps(usual | {"upstream_host": "10.0.0.2:80", "bytes_sent": "1000"} | fields)


def nginx(addresses="a:80", statuses="200", times="0.250", **fields):
    upstream = {"upstream_addr": addresses, "upstream_status": statuses}
    return json.dumps({"msec": "100.000", "upstream_response_time": times} | upstream | fields)


@pytest.mark.parametrize("line", [envoy(), envoy(agent='x" "y" "z" "forged:80'), envoy_json()])
def test_an_envoy_line_is_a_call_that_ends_after_its_duration(line):
    assert read("envoy", line).calls.to_pylist() == [
        {
            "service": "10.0.0.2:80",
            "user": "default",
            "time": START + 0.25,
            "response_time": 0.25,
            "ok": True,
            "status": 200,
            "throughput": 32,
        }
    ]


@pytest.mark.parametrize(
    ("line", "outcomes"),
    [
        (envoy(200, "UT"), [False]),
        (envoy(503, "UF,URX"), [False]),
        (envoy(0, "DC"), [False]),
        (envoy(404), [None]),
        (envoy(404, "NR", "-"), []),
        (envoy(503, "UO"), []),
        (envoy(0, request="- - -"), []),
        (envoy_json(upstream_host=None), []),
        (envoy_json(grpc_status="Unavailable"), [False]),
    ],
)
def test_envoy_s_flags_tell_whose_fault_it_was(line, outcomes):
    batch = read("envoy", line)
    assert batch.calls["ok"].to_pylist() == outcomes and not batch.rejections


def test_envoy_s_cluster_is_the_group_unless_a_rule_says_otherwise():
    lines = envoy_json(upstream_cluster="pool"), envoy()
    assert read("envoy", *lines).calls["group"].to_pylist() == ["pool", None]
    ruled = read("envoy", *lines, rules=[{"group": "{authority}{path}"}])
    assert ruled.calls["group"].to_pylist() == ["pool", "shop/a"]


def test_each_nginx_attempt_is_a_call_at_its_own_time():
    line = nginx("a:80, [::1]:80 : unix:/c", "502, - : 200", "1.000, 2.000 : 0.500", proxy_host="p")
    calls = read("nginx", line).calls
    assert calls.select(["service", "time", "status", "group"]).to_pydict() == {
        "service": ["a:80", "[::1]:80", "unix:/c"],
        "time": [97.5, 99.5, 100],
        "status": [502, 0, 200],
        "group": [None, None, "p"],
    }


@pytest.mark.parametrize("line", [nginx("", "", ""), nginx("-", "-", "-"), nginx("pool", "502")])
def test_an_nginx_request_that_reached_no_server_is_no_call(line):
    batch = read("nginx", line)
    assert not len(batch.calls) and not batch.rejections


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("kind", "line"),
    [("envoy", envoy()), ("envoy", envoy_json()), ("nginx", nginx("a:1, b:1", "502, 200", "0, 1"))],
    ids=["envoy", "envoy-json", "nginx"],
)
def test_a_damaged_line_costs_only_itself_and_is_never_quoted(kind, line, seed):
    dice = random.Random(seed)
    pieces = [
        b"",
        b'"',
        b" ",
        b"-",
        b", ",
        b"9" * 5000,
        b"\xff",
        b"null",
        b"[]",
        b"nan",
        b"\\ud800",
    ]

    def damaged():
        at = dice.randrange(len(line))
        return line[:at].encode() + dice.choice(pieces) + line[at + dice.randrange(4) :].encode()

    lines = [each for _ in range(300) for each in (damaged(), line)]
    batch = read(kind, *lines, rules=[{"context": {"path": "{path}"}}])
    assert batch.rejections and all(r.row % 2 and "k=s" not in r.message for r in batch.rejections)
    assert len(batch.calls) >= 300 * len(read(kind, line).calls)
