import json
import random
from datetime import UTC, datetime

import pytest

from monitor.errors import InputError
from monitor.inputs.calls import CALL, concat_calls, conform
from monitor.inputs.files import source
from tests.inputs.logs.reading import column, fate, outcome, read

START = datetime(2024, 5, 1, 12, tzinfo=UTC).timestamp()
ITSELF, NO_GRPC_STATUS = "skipped: answered by the proxy itself", "skipped: a gRPC call"
CHARGE = "POST /pay.Pay/Charge HTTP/2"


def envoy(
    code=200,
    flags="-",
    host="tcp://10.0.0.2:80",
    agent="curl",
    request="GET /a?k=s HTTP/2",
    ms="250 240",
):
    return (
        f'[2024-05-01T12:00:00.000Z] "{request}" {code} {flags} 10 1000 {ms} '
        f'"10.0.0.9" "{agent}" "id" "shop" "{host}"'
    )


def envoy_json(**fields):
    usual = {"start_time": "2024-05-01T12:00:00.000Z", "duration": 250, "response_code": 200}
    return json.dumps(usual | {"upstream_host": "10.0.0.2:80", "bytes_sent": "1000"} | fields)


def istio(cluster="outbound|80||shop", authority="shop:80", name="-", agent="curl"):
    return (
        '[2024-05-01T12:00:00.000Z] "GET /a?k=s HTTP/1.1" 200 - via_upstream - "-" 10 1000 250 240 '
        f'"-" "{agent}" "id" "{authority}" "10.0.0.2:80" {cluster} a:1 b:2 c:3 {name} default'
    )


def nginx(addresses="a:80", statuses="200", times="0.250", **fields):
    upstream = {"upstream_addr": addresses, "upstream_status": statuses}
    return json.dumps({"msec": "100.000", "upstream_response_time": times} | upstream | fields)


def ingress(upstream="10.0.0.2:80 1000 0.250 200", status=200, pools="[shop-80] []"):
    return (
        f'10.0.0.9 - - [01/May/2024:14:00:01 +0200] "GET /a?k=s HTTP/2.0" {status} 9 "-" "a b" '
        f"77 0.251 {pools} {upstream} 0a1b"
    )


def haproxy(state="--", status=200, server="shop/one", timers="0/0/1/200/250", prefix=""):
    return (
        f"{prefix}10.0.0.9:5 [01/May/2024:12:00:00.000] edge~ {server} {timers} {status} 1000 - - "
        f'{state}-- 1/1/0/0/0 0/0 "GET /a?k=s HTTP/1.1"'
    )


def traefik(status=200, **fields):
    usual = {"StartUTC": "2024-05-01T12:00:00Z", "Duration": 250_000_000, "OriginContentSize": 1000}
    request = {"ServiceAddr": "10.0.0.2:80", "RequestMethod": "GET", "RequestPath": "/a?k=s"}
    statuses = {"DownstreamStatus": status, "OriginStatus": status}
    return json.dumps(usual | request | statuses | fields)


FORGED = 'x" "y" "z" "forged:80'


@pytest.mark.parametrize(
    "line",
    [
        envoy(),
        envoy(agent=FORGED),
        envoy() + "\r",
        envoy_json(method="GET", **{"x-envoy-origin-path": "/a?k=s"}),
        istio("-"),
        istio("-", agent=FORGED),
        traefik(),
    ],
)
def test_a_line_is_a_call_that_ends_after_its_duration(line):
    assert read(line).calls.to_pylist() == [
        {
            "service": "10.0.0.2:80",
            "user": "default",
            "time": START + 0.25,
            "response_time": 0.25,
            "ok": True,
            "status": 200,
            "throughput": 32,
            "operation": "GET /a",
        }
    ]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        (envoy(200, "UT"), "failed"),
        (envoy(503, "UF,URX"), "failed"),
        (envoy(0, "UC"), "failed"),
        (envoy(404), "unjudged"),
        (envoy(0, "DC"), "cancelled"),
        (envoy(200, "DC"), "untimed"),
        (envoy(503, "DC"), "failed"),
        (envoy(101, "UC", ms="7200000 -"), "untimed"),
        (envoy(ms="7200000 3"), "untimed"),
        (envoy(504, "UT", ms="7200000 -"), "failed"),
        (envoy(0, "DC", ms="7200000 -"), "cancelled"),
        (envoy(503, "UH", "-"), "no_upstream"),
        (envoy(404, "NR", "-"), ITSELF),
        (envoy(503, "UO"), "failed"),
        (envoy(503, "UF,UO", ms="250 -"), "failed"),
        (envoy(503, "UO", ms="0 -"), ITSELF),
        (envoy(0, request="- - -"), "skipped: a TCP connection"),
        (envoy(request=CHARGE), NO_GRPC_STATUS),
        (envoy(request="POST /Pay/Charge HTTP/2", agent="grpc-go/1"), NO_GRPC_STATUS),
        (envoy(request=CHARGE, agent="connect-go/1"), "good"),
        (envoy(request="POST /Account/Login HTTP/2"), "good"),
        (envoy(503, "UH", "-", request=CHARGE), "no_upstream"),
        (envoy_json(upstream_host=None), ITSELF),
        (envoy_json(response_code=0, response_flags="DC"), "cancelled"),
        (envoy_json(path="/pay.Pay/Charge", grpc_status="Unavailable"), "failed"),
        (envoy_json(path="/pay.Pay/Charge", grpc_status=0), "good"),
        (envoy_json(response_flags="UH", upstream_cluster="BlackHoleCluster"), ITSELF),
        (envoy_json().replace("response_code", "code"), "rejected: its status is missing"),
        (envoy_json(start_time="noon"), "rejected: its time is unreadable"),
        (envoy_json(duration="inf"), "rejected: response_time"),
        (nginx("", "", ""), ITSELF),
        (nginx("-", "-", "-"), ITSELF),
        (nginx("pool", "502"), "no_upstream"),
        (nginx(statuses="-"), "cancelled"),
        (nginx(statuses="-", status="499"), "cancelled"),
        (nginx(statuses="-", status="502"), "failed"),
        (nginx(statuses="101", times="4000.0"), "untimed"),
        (nginx("a:1, b:1", "502"), "rejected: its fields list different numbers of attempts"),
        (ingress("- - - -", 503), "no_upstream"),
        (ingress("- - - -", 308), ITSELF),
        (ingress("- - - -", 503, "[] []"), ITSELF),
        (haproxy("SD"), "failed"),
        (haproxy("sH", 504), "failed"),
        (haproxy("PH", 502), "failed"),
        (haproxy("CH", -1), "cancelled"),
        (haproxy("CD"), "untimed"),
        (haproxy("sD", 101), "untimed"),
        (haproxy("sQ", 503, "shop/<NOSRV>"), "no_upstream"),
        (haproxy("LR", 200, "edge/<STATS>"), ITSELF),
        (haproxy("KD"), "skipped: ended by the proxy itself"),
        (traefik(OriginStatus=0), "skipped: a response that broke off"),
        (traefik(503, ServiceAddr=None, RouterName="api@internal"), ITSELF),
    ],
)
def test_a_line_tells_how_its_call_ended(line, expected):
    assert fate(line).startswith(expected)


@pytest.mark.parametrize(
    ("line", "group"),
    [
        (envoy(), None),
        (envoy(503, "UH", "-"), None),
        (envoy_json(upstream_cluster="pool"), "pool"),
        (istio("PassthroughCluster"), None),
        (istio("outbound|80||shop;"), "outbound|80||shop"),
        (istio("inbound|80||"), "inbound|80||shop"),
        (istio("inbound|80||", "shop.eu.svc.cluster.local"), "inbound|80||shop.eu.svc"),
        (istio("inbound|80||", "www.example.com"), None),
        (istio("inbound|80||", "10.0.0.2:80"), None),
        (istio("inbound|80||", name="outbound_.81_._.shop.eu"), "outbound|81||shop.eu"),
        (istio("inbound|80||", name="outbound_.81_.v2_.shop.eu"), "outbound|81|v2|shop.eu"),
        (nginx(proxy_host="pool"), "pool"),
        (nginx("pool", "502"), "pool"),
        (nginx("10.0.0.2:81", proxy_host="10.0.0.2:81"), None),
        (nginx("unix:/run/a", proxy_host="localhost"), None),
        (nginx(proxy_host="upstream_balancer", host="shop"), "shop"),
        (nginx(proxy_host="upstream_balancer", host="shop", proxy_upstream_name="cart"), "cart"),
        (ingress(), "shop-80"),
        (ingress(pools="[shop-80] [canary-80]"), "canary-80"),
        (haproxy(), "shop"),
    ],
)
def test_only_alternatives_share_a_group(line, group):
    assert column(read(line), "group") == [group]


@pytest.mark.parametrize("block", [1, 10_000])
def test_traefik_s_service_with_no_server_left_is_known_by_its_router(monkeypatch, block):
    monkeypatch.setattr(source, "BLOCK", block)
    down = traefik(503, ServiceAddr=None, RouterName="www")
    served = [traefik(RouterName=r, ServiceName=s) for r, s in [("www", "shop"), ("api", "pay")]]
    assert column(read(down, *served, down), "group") == ["www", "shop", "pay", "shop"]


def test_each_nginx_attempt_is_a_call_at_its_own_time():
    line = nginx("a:80, [::1]:80 : unix:/c", "502, - : 200", "1.000, 2.000 : 0.500", proxy_host="p")
    calls = read(nginx(), line).calls[1:]
    assert calls.select(["service", "time", "status", "group"]).to_pydict() == {
        "service": ["a:80", "[::1]:80", "unix:/c"],
        "time": [97.5, 99.5, 100],
        "status": [502, 0, 200],
        "group": [None, None, "p"],
    }
    retried = read(ingress("a:1, b:1 0, 9 0.500, 0.250 504, 200"))
    assert column(retried, "time") == [START + 0.75, START + 1]
    assert column(retried, "ok") == [False, True]


def test_a_remembered_field_comes_from_the_last_line_like_it_wherever_blocks_end(monkeypatch):
    dice, last, lines, expected = random.Random(0), {}, [], []
    for _ in range(200):
        router, service = dice.choice(["a", "b", "c", None]), dice.choice(["x", "y", None, None])
        lines.append(traefik(RouterName=router, ServiceName=service))
        expected.append(service or last.get(router))
        last |= {router: service} if router and service else {}
    monkeypatch.setattr(source, "BLOCK", 5000)
    assert column(read(*lines), "group") == expected


def test_json_values_are_read_as_they_are_spelled_whatever_else_their_column_holds():
    values = {200: "200", 2.0: "2", 0.25: "0.25", True: "true", 10**30: str(10**30), None: None}
    rules = [{"user": "{who}"}]
    for others in {}, {"é": "é"}, {float("nan"): None}:
        batch = read(*(nginx(who=who) for who in values | others), nginx(), rules=rules)
        spelled = [*values.values(), *others.values(), None]
        assert column(batch, "user") == [each or "default" for each in spelled]


def test_a_duration_that_is_refused_is_quoted_as_it_was_logged():
    batch = read(nginx(), nginx(times="soon"), nginx(times="-1"))
    assert column(batch, "response_time") == [0.25]
    assert [r.message.rpartition(" ")[2] for r in batch.rejections] == ["'soon'", "'-1'"]


@pytest.mark.parametrize(
    ("prefix", "end"),
    [
        ("", 0.25),
        ("May  1 12:00:00 lb haproxy[7]: ", 0.25),
        ("2024-05-01T12:00:00.250000-01:00 lb haproxy[7]: ", 3600.25),
        ("<134>1 2024-05-01T12:00:00.250000-01:00 lb haproxy 7 - - ", 3600.25),
    ],
)
def test_haproxy_s_time_is_syslog_s_if_that_has_a_zone(prefix, end):
    (call,) = read(haproxy(prefix=prefix) + " 0/0/0/0/0 shop/TLSv1.3/AES").calls.to_pylist()
    assert (call["service"], call["time"]) == ("shop/one", START + end)


JMETER = "timeStamp,elapsed,label,responseCode,threadName,success,URL"


@pytest.mark.parametrize("stamp", [f"{START:.0f}000", "2024/05/01 12:00:00.000"])
def test_jmeter_s_verdict_stands_whatever_its_code(stamp):
    ends = ["200,t,true", "200,t,false", "404,t,true", "Non HTTP response code: x,t,false"]
    batch = read(JMETER, *(f"{stamp},1500,login,{end},u" for end in ends))
    assert column(batch, "ok") == [True, False, True, False]
    assert set(column(batch, "time")) == {START + 1.5} and set(column(batch, "service")) == {
        "login"
    }


def test_an_option_replaces_what_a_format_reads_for_a_field():
    row = f"{START:.0f}000,1500,login,200,t,true,u"
    batch = read(JMETER, row, columns={"service": "url", "time_ms": "timeStamp", "user": "Nope"})
    assert (column(batch, "service"), column(batch, "time")) == (["u"], [START])
    assert "'Nope'" in batch.warnings[0]


@pytest.mark.parametrize("digits", ["", "000", "000000000"])
def test_k6_gives_one_call_of_a_request_s_many_rows(digits):
    header = "metric_name,timestamp,metric_value,group,method,service,status,url"
    rest = "::login,GET,,503,https://me:pw@a.example/users/7?k=s"
    metrics = "http_reqs", "http_req_duration", "http_req_duration_x"
    batch = read(header, *(f"{name},{START:.0f}{digits},1500.000000,{rest}" for name in metrics))
    (call,) = batch.calls.to_pylist()
    assert (call["service"], call["operation"]) == ("a.example", "GET /users/{id}")
    assert (call["time"], call["response_time"], call["ok"]) == (START, 1.5, False)
    assert "group" not in call and batch.skipped.total() == 2


def test_rules_rename_judge_and_drop_the_calls_of_a_log():
    rules = [
        {"match": {"path": "/healthz"}, "drop": True},
        {"match": {"cancelled": "true"}, "outcome": "failure", "context": {"via": "{protocol}"}},
        {"match": {"status": 404}, "outcome": "success"},
        {"group": "{authority}{path}"},
    ]
    lines = envoy_json(upstream_cluster="pool"), envoy(request="GET /healthz HTTP/2"), "oops"
    batch = read(*lines, envoy(0, "DC"), envoy(404), envoy(503, "UH", "-"), rules=rules)
    assert column(batch, "group") == ["pool", *["shop/a"] * 3]
    assert list(map(outcome, batch.calls.to_pylist())) == ["good", "failed", "good", "no_upstream"]
    assert column(batch, "context") == [None, [("via", "HTTP/2")], None, None]
    assert batch.skipped == {"dropped by a rule": 1}
    assert [r.place for r in batch.rejections] == ["log line 3"]


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ('a - - [01/May/2024:12:00:00 +0000] "GET / HTTP/1.1" 200 5 "-" "-" 1 "r" "u" 3ms', "json"),
        ('<?xml version="1.0"?>\n<testResults version="1.2">', "output_format=csv"),
    ],
)
def test_a_log_in_another_of_its_program_s_forms_says_what_to_set(text, advice):
    with pytest.raises(InputError, match=advice):
        read(text)


SAMPLES = {
    "envoy": [envoy(), envoy_json(), envoy(0, "DC"), envoy(503, "UH", "-")],
    "istio": [istio(), istio("inbound|80||")],
    "nginx": [nginx("a:1, b:1", "502, 200", "0, 1"), nginx(), nginx("pool", "502")],
    "ingress-nginx": [ingress(), ingress("a:1, b:1 0, 9 0.500, 0.250 504, 200")],
    "haproxy": [haproxy(), haproxy("CH", -1)],
    "traefik": [traefik(), traefik(499)],
}
DAMAGE = [b"", b'"', b" ", b"-", b", ", b"9" * 5000, b"\xff", b"null", b"[]", b"nan", b"\\ud800"]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("kind", SAMPLES)
def test_a_damaged_line_costs_only_itself_and_is_never_quoted(kind, seed):
    dice = random.Random(seed)

    def damaged():
        line = dice.choice(SAMPLES[kind]).encode()
        at = dice.randrange(len(line))
        return line[:at] + dice.choice(DAMAGE) + line[at + dice.randrange(4) :]

    def settled(batches):
        calls = conform(concat_calls([batch.calls for batch in batches]), CALL)
        return calls.drop_columns("time"), [r.message for b in batches for r in b.rejections]

    options = {"format": kind, "rules": [{"context": {"path": "{path}"}}]}
    lines = [each for _ in range(60) for each in (damaged(), dice.choice(SAMPLES[kind]))]
    whole = read(*lines, **options)
    assert whole.rejections
    assert not any(r.row % 2 or "k=s" in r.message for r in whole.rejections)
    assert settled([whole]) == settled([read(line, **options) for line in lines])
