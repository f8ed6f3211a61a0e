import random
from email.utils import formatdate

import pytest

from monitor.errors import InputError, TooLargeError
from monitor.inputs.records import JSON
from monitor.serve.otlp import PROTOBUF, decode_traces
from monitor.settings.inputs import InputsSettings
from tests.inputs.otlp.exports import END, as_json, export, outcome, pairs, span

PEER = {"server.address": "api"}
ERROR = {"code": 2}
MODEL = {"gen_ai.provider.name": "acme", "gen_ai.request.model": "m1"}
CHAT = MODEL | {"gen_ai.operation.name": "chat"}
OPENAI = CHAT | {"gen_ai.provider.name": "openai"}
GET = {"http.request.method": "GET"}
JSON_RPC = {"rpc.system.name": "jsonrpc", "http.response.status_code": 200}
POSTGRES = {"db.system.name": "postgresql"}


def decode(request, rules=()):
    """Decode both encodings, which must agree."""
    settings = InputsSettings(rules=rules)
    batch = decode_traces(request.SerializeToString(), PROTOBUF, settings, 2e9)
    assert decode_traces(as_json(request), JSON, settings, 2e9) == batch
    return batch


def one(attributes, resource=None, rules=(), **fields):
    (call,) = decode(export(span(attributes, **fields), resource=resource), rules).calls.to_pylist()
    return call


def event(name, seconds, attributes=None):
    at = int((END - 2 + seconds) * 1e9)
    return {"name": name, "time_unix_nano": at, "attributes": pairs(attributes or {})}


def test_a_client_span_is_a_call():
    attributes = PEER | {"http.response.status_code": 200, "http.response.body.size": 1000}
    attributes |= GET | {"url.full": "https://api/users/42?key=secret"}
    resource = {"service.name": "checkout", "cloud.region": "eu", "k8s.pod.name": "checkout-7f"}
    assert one(attributes, resource, trace_id=b"\xab" * 16, span_id=b"\x01" * 8) == {
        "service": "api",
        "user": "checkout@eu",
        "time": END,
        "response_time": 2,
        "ok": True,
        "status": 200,
        "operation": "GET /users/{id}",
        "throughput": 4,
        "id": "ab" * 16 + "01" * 8,
    }


@pytest.mark.parametrize("name", ["retry-after", "retry_after"])
def test_a_captured_retry_after_header_is_read(name):
    throttled = PEER | {"http.response.status_code": 429}
    for header in "7", formatdate(END + 7, usegmt=True):
        assert one(throttled | {f"http.response.header.{name}": header})["retry_after"] == 7
    assert one(throttled | {f"http.response.header.{name}": "soon"}).get("retry_after") is None


def test_other_spans_are_counted_and_unusable_ones_rejected():
    spans = span(PEER, kind=2), span({}), span(PEER, end_time_unix_nano=5), span(PEER)
    rules = [{"match": {"span.name": "ping"}, "drop": True}]
    batch = decode(export(*spans, span(PEER, name="ping"), span({}, kind=1)), rules)
    assert len(batch.calls) == 1
    assert batch.skipped == {"not a client span": 2, "dropped by a rule": 1}
    assert [r.reason for r in batch.rejections] == ["missing_service", "malformed"]


@pytest.mark.parametrize(
    ("attributes", "service"),
    [
        ({"service.peer.name": "pay", "peer.service": "old"} | PEER, "pay"),
        ({"peer.service": "old", "service.peer.name": "pay"}, "pay"),
        ({"peer.service": "pay"} | PEER, "pay"),
        ({"url.full": "https://other/", "server.port": 443} | PEER, "api"),
        ({"net.peer.name": "api", "net.peer.port": 8080}, "api:8080"),
        ({"server.address": "::1", "server.port": 8080}, "[::1]:8080"),
        ({"url.full": "https://me:secret@API.example.com/x?key=secret"}, "api.example.com"),
        ({"http.url": "http://api:81?key=secret"}, "api:81"),
        ({"peer.service": "redis://me:secret@cache/0?key=secret"}, "redis://cache/0"),
        ({"server.address": "me:secret@api"}, "api"),
        ({"rpc.service": "pay.Pay", "rpc.method": "Charge"}, "pay.Pay"),
        ({"rpc.method": "pay.Pay/Charge"}, "pay.Pay"),
        ({"rpc.method": "pay.Pay/Charge"} | PEER, "api"),
        (CHAT, "acme/m1/chat"),
        (CHAT | {"server.address": "east", "server.port": 443}, "acme/m1/chat@east"),
        (OPENAI | {"server.address": "api.openai.com", "server.port": 443}, "openai/m1/chat"),
        (OPENAI | {"server.address": "api.groq.com"}, "openai/m1/chat@api.groq.com"),
        (CHAT | {"gen_ai.openai.api_base": "http://me:secret@gpu:81/v1"}, "acme/m1/chat@gpu:81"),
        ({"gen_ai.system": "acme", "gen_ai.response.model": "m1-0613"} | MODEL, "acme/m1"),
    ],
)
def test_the_service_is_the_most_logical_name_and_holds_no_secret(attributes, service):
    assert one(attributes)["service"] == service


@pytest.mark.parametrize(
    ("attributes", "operation"),
    [
        (GET, None),
        (GET | {"url.full": "http://api/u/ann", "url.template": "/u/{name}"}, "GET /u/{name}"),
        ({"http.method": "PUT", "http.route": "/u/:name", "http.target": "/u/a"}, "PUT /u/:name"),
        ({"http.method": "GET", "http.target": "/u/7?key=secret"}, "GET /u/{id}"),
        ({"rpc.service": "pay.Pay", "rpc.method": "Charge"}, "Charge"),
        ({"rpc.method": "pay.Pay/Charge"}, "Charge"),
        ({"rpc.method": "grpc.health.v1.Health/Check"}, "grpc.health.v1.Health/Check"),
        (JSON_RPC | {"rpc.method": "tools/call", "url.full": "http://api/"}, "tools/call"),
        (JSON_RPC | GET | {"url.full": "http://api/rpc"}, "GET /rpc"),
        ({"graphql.operation.name": "Cart", "url.full": "http://api/graphql"}, "Cart"),
        (CHAT, "chat"),
        ({"db.query.summary": "SELECT a b", "db.operation.name": "SELECT"}, "SELECT a b"),
        ({"db.operation": "find", "db.mongodb.collection": "users"}, "find users"),
        ({"db.statement": " select * from users where key = 'secret'"}, "SELECT"),
        ({"db.query.summary": "\U0001f600" * 600}, "\U0001f600" * 128),
    ],
)
def test_the_operation_is_that_of_the_highest_protocol(attributes, operation):
    assert one(PEER | attributes)["operation"] == operation


def test_an_unnamed_service_takes_its_workload_s_name():
    resource = {"service.name": "unknown_service:python", "k8s.deployment.name": "cart"}
    assert one(PEER, resource)["user"] == "cart"


@pytest.mark.parametrize(
    ("attributes", "status", "expected"),
    [
        ({}, None, "success"),
        ({}, ERROR, "failure"),
        ({"error.type": "timeout"}, None, "failure"),
        ({"http.response.status_code": 404, "error.type": "404"}, ERROR, "caller_error"),
        ({"http.status_code": "404"}, ERROR, "caller_error"),
        ({"http.status_code": "503"}, None, "failure"),
        ({"http.status_code": 200, "error.type": "ReadError"}, ERROR, "failure"),
        ({"http.status_code": 200}, ERROR, "failure"),
        ({"http.status_code": 302, "error.type": "TooManyRedirects"}, ERROR, "failure"),
        ({"http.status_code": 400, "error.type": "ThrottlingException"}, ERROR, "throttled"),
        ({"error.type": "400"}, ERROR, "caller_error"),
        (GET, None, "cancelled"),
        (GET, {"code": 1}, "success"),
        (GET, ERROR | {"message": 'Get "http://api": context canceled'}, "cancelled"),
        (GET, ERROR | {"message": "context deadline exceeded"}, "failure"),
        (GET | {"db.system": "elasticsearch"}, None, "success"),
        ({"http.status_code": 200, "error.type": "CancelledError"}, ERROR, "cancelled"),
        ({"http.status_code": 0, "error.type": "AbortError"}, ERROR, "cancelled"),
        ({"http.status_code": 503, "error.type": "CancelledError"}, ERROR, "failure"),
        ({"rpc.grpc.status_code": 0}, None, "success"),
        ({"rpc.grpc.status_code": 1}, ERROR, "cancelled"),
        ({"rpc.grpc.status_code": 14, "http.response.status_code": 200}, ERROR, "failure"),
        ({"rpc.status_code": "NOT_FOUND"}, ERROR, "caller_error"),
        ({"rpc.response.status_code": "DEADLINE_EXCEEDED"}, ERROR, "failure"),
        (JSON_RPC, None, "success"),
        (JSON_RPC | {"rpc.jsonrpc.error_code": -32603}, None, "failure"),
        (JSON_RPC | {"rpc.jsonrpc.error_code": -32602}, ERROR, "caller_error"),
        (JSON_RPC | {"rpc.response.status_code": "-32005"}, ERROR, "throttled"),
        (JSON_RPC | {"rpc.response.status_code": "5"}, ERROR, "failure"),  # not gRPC's NOT_FOUND
        ({"http.status_code": 429, "rpc.jsonrpc.error_code": -32000}, ERROR, "throttled"),
        (CHAT | {"error.type": "BadRequestError"}, ERROR, "caller_error"),
        (CHAT | {"error.type": "RateLimitError"}, ERROR, "throttled"),
        (POSTGRES | {"db.response.status_code": "23505"}, ERROR, "caller_error"),
        (POSTGRES | {"error.type": "42P01"}, ERROR, "caller_error"),
        (POSTGRES | {"db.response.status_code": "53300"}, ERROR, "failure"),
        (POSTGRES | {"db.response.status_code": "02000"}, None, "success"),
        ({"db.system": "mssql", "error.type": "547"}, ERROR, "caller_error"),
        ({"db.system": "cosmosdb", "db.response.status_code": "429"}, ERROR, "throttled"),
        ({"error.type": "23505"}, ERROR, "failure"),
    ],
)
def test_a_span_ends_as_its_innermost_code_says(attributes, status, expected):
    assert outcome(one(PEER | attributes, status=status)) == expected


def test_the_last_exception_names_the_error_of_a_span_that_failed():
    kinds = "TimeoutError", "psycopg2.errors.UniqueViolation"
    events = [event("exception", 1, {"exception.type": kind}) for kind in kinds]
    assert outcome(one(PEER | POSTGRES, events=events, status=ERROR)) == "caller_error"
    assert outcome(one(PEER | POSTGRES, events=events[::-1], status=ERROR)) == "failure"
    assert outcome(one(PEER | POSTGRES, events=events)) == "success"


@pytest.mark.parametrize(
    "attributes",
    [
        {"http.status_code": 101},
        {"http.status_code": 200, "http.response.header.content-type": ["text/event-stream"]},
    ],
)
def test_a_stream_succeeds_and_is_not_timed(attributes):
    call = one(PEER | GET | attributes)
    assert (call["ok"], call["untimed"], call["response_time"]) == (True, True, None)


@pytest.mark.parametrize(
    ("state", "weight"),
    [
        ("ot=th:0", 1),
        ("a=b, ot=rv:0123456789abcd;th:c,c=d", 4),
        ("ot=th:fd70a3d70a3d71", pytest.approx(100)),
        ("ot=p:3;r:5", 8),
        ("not=th:c", None),
        ("ot=th:xyz", None),
    ],
)
def test_a_sampled_span_stands_for_many(state, weight):
    assert one(PEER, trace_state=state)["weight"] == weight


def test_a_header_gives_the_size():
    assert one(PEER | {"http.response.header.content-length": ["500"]})["throughput"] == 2


@pytest.mark.parametrize(
    ("attributes", "tokens", "first_token"),
    [
        ({"gen_ai.usage.output_tokens": 9, "gen_ai.response.time_to_first_chunk": 0.3}, 9, 0.3),
        ({"gen_ai.usage.completion_tokens": "9", "gen_ai.server.time_to_first_token": 1}, 9, 1),
        ({"gen_ai.usage.output_tokens": -1, "gen_ai.server.time_to_first_token": 300}, None, None),
    ],
)
def test_a_model_s_answer_has_a_size_and_a_start(attributes, tokens, first_token):
    call = one(CHAT | attributes)
    assert (call.get("output_tokens"), call.get("first_token")) == (tokens, first_token)


def test_the_first_chunk_s_event_gives_the_start_unless_events_were_dropped():
    events = [event("gen_ai.content.completion.chunk", seconds) for seconds in (0.5, 1.5)]
    assert one(CHAT, events=events)["first_token"] == pytest.approx(0.5)
    assert "first_token" not in one(CHAT, events=events, dropped_events_count=3)


def test_openinference_s_successes_and_failures_are_calls_to_one_service():
    asked = {"openinference.span.kind": "LLM", "llm.system": "openai"}
    asked["llm.invocation_parameters"] = '{"model": "m1", "stream": true}'
    answered = asked | {"llm.model_name": "m1-0613", "llm.token_count.completion": 9}
    chain = {"openinference.span.kind": "CHAIN"}
    spans = span(answered, kind=1), span(asked, kind=1, status=ERROR), span(chain, kind=1)
    batch = decode(export(*spans, scope="openinference.instrumentation.openai"))
    assert batch.calls.select(["service", "ok", "output_tokens"]).to_pydict() == {
        "service": ["openai/m1/chat"] * 2,
        "ok": [True, False],
        "output_tokens": [9, None],
    }
    assert batch.skipped == {"not a client span": 1}


def test_a_model_can_be_timed_by_its_tokens():
    spans = span(CHAT | {"gen_ai.usage.output_tokens": 100}), span(CHAT)
    calls = decode(export(*spans), [{"response_time": "per_token"}]).calls
    assert calls["response_time"].to_pylist() == [0.02, None]
    assert calls["ok"].to_pylist() == [True, True] and "output_tokens" not in calls.schema.names


def test_rules_read_older_names_and_never_see_a_url_s_secrets():
    context = {"url": "{url.full}", "path": "{url.path}", "query": "{url.query}", "z": "{zone}"}
    attributes = {"http.url": "https://me:secret@api/v1/x?key=secret#secret", "url.query": "secret"}
    call = one(attributes, {"zone": "b"}, [{"context": context}])
    assert dict(call["context"]) == {"url": "https://api/v1/x", "path": "/v1/x", "z": "b"}


@pytest.mark.parametrize(("body", "kind"), [(b"\xff\xff", PROTOBUF), (b"{", JSON), (b"[]", JSON)])
def test_what_is_no_export_is_refused(body, kind):
    with pytest.raises(InputError, match="OTLP"):
        decode_traces(body, kind, InputsSettings(), 2e9)


@pytest.mark.parametrize(("unit", "kind"), [(b"\n\0", PROTOBUF), (b"{},", JSON)])
def test_millions_of_empty_messages_are_refused_before_they_take_memory(unit, kind):
    with pytest.raises(TooLargeError):
        decode_traces(unit * 5_000_000, kind, InputsSettings(), 2e9)


@pytest.mark.parametrize("seed", range(4))
def test_attributes_of_any_type_give_a_call_or_a_rejection(seed):
    dice = random.Random(seed)
    keys = [*CHAT, "server.port", "url.full", "http.status_code", "rpc.status_code", "error.type"]
    keys += ["peer.service", "http.response.body.size", "gen_ai.usage.output_tokens"]
    keys += ["rpc.system", "rpc.method", "db.system", "db.response.status_code", "db.statement"]
    keys += ["http.method", "http.route", "http.response.header.content-type", "openai.api_base"]
    values = ["", "a", "http://[", "http://a:b", "x" * 600, 0, -1, 200, 0.5, True, False, [], ["a"]]
    values += ["jsonrpc", "nan", 1e300]

    def attributes():
        return {key: dice.choice(values) for key in dice.sample(keys, dice.randrange(7))}

    request = export(*(span(attributes()) for _ in range(200)), resource=attributes())
    batch = decode(request, [{"group": "{url.path}", "response_time": "per_token"}])
    assert len(batch.calls) and len(batch.calls) + len(batch.rejections) == 200
