import random

import pytest

from monitor.errors import InputError, TooLargeError
from monitor.inputs.records import JSON
from monitor.serve.otlp import PROTOBUF, decode_traces
from monitor.settings.inputs import InputsSettings
from tests.inputs.otlp.exports import END, as_json, export, span

PEER = {"server.address": "api"}
ERROR = {"code": 2}
MODEL = {"gen_ai.provider.name": "acme", "gen_ai.request.model": "m1"} | PEER
CHAT = MODEL | {"gen_ai.operation.name": "chat"}


def decode(request, rules=()):
    """Decode both encodings, which must agree."""
    settings = InputsSettings(rules=rules)
    batch = decode_traces(request.SerializeToString(), PROTOBUF, settings, 2e9)
    assert decode_traces(as_json(request), JSON, settings, 2e9) == batch
    return batch


def one(attributes, resource=None, rules=(), **fields):
    (call,) = decode(export(span(attributes, **fields), resource=resource), rules).calls.to_pylist()
    return call


def test_a_client_span_is_a_call():
    attributes = PEER | {"http.response.status_code": 200, "http.response.body.size": 1000}
    resource = {"service.name": "checkout", "cloud.region": "eu", "k8s.pod.name": "checkout-7f"}
    assert one(attributes, resource, trace_id=b"\xab" * 16, span_id=b"\x01" * 8) == {
        "service": "api",
        "user": "checkout@eu",
        "time": END,
        "response_time": 2,
        "ok": True,
        "status": 200,
        "throughput": 4,
        "id": "ab" * 16 + "01" * 8,
    }


def test_other_spans_are_ignored_and_unusable_ones_rejected():
    spans = span(PEER, kind=2), span({}), span(PEER, end_time_unix_nano=5), span(PEER)
    batch = decode(export(*spans))
    assert len(batch.calls) == 1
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
        (CHAT, "acme/m1/chat"),
        ({"gen_ai.system": "acme", "gen_ai.response.model": "m1-0613"} | MODEL, "acme/m1"),
    ],
)
def test_the_service_is_the_most_logical_name_and_holds_no_secret(attributes, service):
    assert one(attributes)["service"] == service


def test_an_unnamed_service_takes_its_workload_s_name():
    resource = {"service.name": "unknown_service:python", "k8s.deployment.name": "cart"}
    assert one(PEER, resource)["user"] == "cart"


@pytest.mark.parametrize(
    ("attributes", "status", "ok"),
    [
        ({}, None, True),
        ({}, ERROR, False),
        ({"error.type": "timeout"}, None, False),
        ({"http.response.status_code": 404, "error.type": "404"}, ERROR, None),
        ({"http.status_code": "503"}, None, False),
        ({"http.response.status_code": 200, "error.type": "ReadError"}, ERROR, False),
        ({"error.type": "400"}, ERROR, None),
        ({"rpc.grpc.status_code": 0}, None, True),
        ({"rpc.grpc.status_code": 14, "http.response.status_code": 200}, ERROR, False),
        ({"rpc.status_code": "NOT_FOUND"}, ERROR, None),
        ({"rpc.response.status_code": "DEADLINE_EXCEEDED"}, ERROR, False),
    ],
)
def test_the_response_s_code_comes_before_the_span_s_status(attributes, status, ok):
    assert one(PEER | attributes, status=status)["ok"] is ok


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
    ("measure", "attributes", "seconds"),
    [
        ("first_token", {"gen_ai.response.time_to_first_chunk": 0.3}, 0.3),
        ("per_token", {"gen_ai.usage.output_tokens": 100}, 0.02),
        ("per_token", {"gen_ai.usage.completion_tokens": 0}, 2),
        ("first_token", {}, 2),
    ],
)
def test_a_model_can_be_timed_by_its_tokens(measure, attributes, seconds):
    assert one(CHAT | attributes, rules=[{"response_time": measure}])["response_time"] == seconds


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
    values = ["", "a", "http://[", "http://a:b", "x" * 600, 0, -1, 200, 0.5, True, False, [], ["a"]]

    def attributes():
        return {key: dice.choice(values) for key in dice.sample(keys, 4)}

    request = export(*(span(attributes()) for _ in range(200)), resource=attributes())
    batch = decode(request, [{"group": "{url.path}", "response_time": "per_token"}])
    assert len(batch.calls) and len(batch.calls) + len(batch.rejections) == 200
