"""The recipes of docs/spans.md, with OpenTelemetry's own instrumentation and a real server."""

import gzip
import os
import re
import sys
from pathlib import Path

import pytest
import requests
import yaml
from google.rpc.status_pb2 import Status
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse

from monitor.serve.otlp import PROTOBUF, decode_traces
from monitor.settings.inputs import InputsSettings
from tests.inputs.otlp import stand_ins
from tests.inputs.otlp.exports import as_json, export, outcome, span
from tests.inputs.recipes import DEFAULT_URL, counts, recipe, run, users
from tests.servers import free_port, wait_until
from tests.servers.collector import Collector

PROGRAM = Path(__file__).with_name("instrumented.py")
CONVENTIONS = pytest.mark.parametrize("conventions", ["", "http"], ids=["older", "current"])


@pytest.fixture
def web():
    with stand_ins.web() as web:
        yield web


def instrumented(url, *arguments, conventions=""):
    exports = recipe("From an SDK", "sh", "spans").replace(DEFAULT_URL, url)
    variables = dict(re.findall(r"export (\w+)=(\S+)", exports))
    variables["OTEL_SEMCONV_STABILITY_OPT_IN"] = conventions
    run([sys.executable, PROGRAM, *arguments], env=os.environ | variables)


def calls_of(web, *arguments, **options):
    """Run the program, and decode what it exports."""
    instrumented(f"http://{web.address}", *arguments, **options)
    batches = [
        decode_traces(gzip.decompress(body), PROTOBUF, InputsSettings(), 1e10)
        for body in web.exports
    ]
    assert not any(batch.rejections for batch in batches)
    return [call for batch in batches for call in batch.calls.to_pylist()]


@CONVENTIONS
def test_requests_is_reported_to_the_server_without_its_secrets(server, web, conventions):
    closed = f"127.0.0.1:{free_port()}"
    instrumented(server.url, "requests", web.address, closed, conventions=conventions)
    assert counts(server, web.address, closed) == [(3, 1), (3, 3)]
    assert "checkout@eu-west-1" in users(server)
    metrics = requests.get(f"{server.url}/metrics", timeout=120).text
    assert re.search(r'rows_skipped_total{reason="not a client span"} [1-9]', metrics)
    stored = [path.read_bytes() for path in server.directory.rglob("*") if path.is_file()]
    assert stored and not any(b"hunter2" in content for content in stored)


@CONVENTIONS
def test_httpx(web, conventions):
    calls = calls_of(web, "httpx", web.address, conventions=conventions)
    assert {call["service"] for call in calls} == {web.address}
    assert {call["operation"]: outcome(call) for call in calls} == {
        "GET /users/{id}": "success",
        "GET /missing": "caller_error",
        "GET /broken": "failure",
        "POST /hang": "cancelled",
        "GET /hang": "failure",
    }


def test_grpc(web):
    with stand_ins.pay() as address:
        calls = calls_of(web, "grpc", address)
    assert {call["service"] for call in calls} == {"pay.Pay"}
    assert {call["operation"]: outcome(call) for call in calls} == {
        "Charge": "success",
        "Missing": "caller_error",
        "Broken": "failure",
        "Cancelled": "cancelled",
        "Hang": "failure",
        "Watch": "success",
        "Refund": "success",
    }


def test_the_openai_sdk(web):
    name = re.compile(rf"openai/(\w+)/chat@{web.address}")
    calls = {name.fullmatch(c["service"])[1]: c for c in calls_of(web, "openai", web.address)}
    assert {model: outcome(call) for model, call in calls.items()} == {
        "plain": "success",
        "invalid": "caller_error",
        "limited": "throttled",
        "broken": "failure",
        "streamed": "success",
        "hang": "failure",
        "linger": "cancelled",
    }
    plain, streamed = calls["plain"], calls["streamed"]
    assert plain["output_tokens"] == streamed["output_tokens"] == stand_ins.TOKENS
    assert plain["operation"] == "chat" and plain.get("first_token") is None
    assert stand_ins.FIRST_TOKEN <= streamed["first_token"] <= streamed["response_time"]


def test_the_collector_s_unsampled_pipeline_reaches_the_route_as_the_protocol_has_it(server):
    collector = yaml.safe_load(
        recipe("From a collector", "yaml", "spans").replace(DEFAULT_URL, server.url)
    )
    pipeline = collector["service"]["pipelines"]["traces/trustmon"]
    assert not any("sampl" in processor for processor in pipeline["processors"])
    url = collector["exporters"][pipeline["exporters"][0]]["endpoint"] + "/v1/traces"

    def post(body, kind):
        packed = gzip.compress(body)
        headers = {"Content-Type": kind, "Content-Encoding": "gzip"}
        return requests.post(url, iter([packed[:9], packed[9:]]), headers=headers, timeout=120)

    good = span({"peer.service": "collected"}, trace_id=b"\xab" * 16, span_id=b"\xcd" * 8)
    binary = post(export(good, span({})).SerializeToString(), "application/x-protobuf")
    assert ExportTraceServiceResponse.FromString(binary.content).partial_success.rejected_spans == 1
    retried = post(as_json(export(good)), "application/json; charset=utf-8")
    assert (retried.status_code, retried.json()) == (200, {})
    assert counts(server, "collected") == [(1, 0)]
    refused = post(b"\xff", "application/x-protobuf")
    assert refused.status_code == 400 and "OTLP" in Status.FromString(refused.content).message


@pytest.mark.slow
@pytest.mark.timeout(1800)
def test_a_real_collector_passes_on_every_span(server, web, tmp_path):
    settings = recipe("From a collector", "yaml", "spans").replace(DEFAULT_URL, server.url)
    with Collector(tmp_path, yaml.safe_load(settings)) as collector:
        instrumented(f"http://{collector.address}", "requests", *[web.address] * 20)
        wait_until(lambda: counts(server, web.address) == [(60, 20)])
    assert "deprecated" not in collector.log.read_text()
