"""Calls written as the spans and log lines that would have told of them."""

from typing import Any

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.trace.v1.trace_pb2 import Span

Call = dict[str, Any]


def as_export(calls: list[Call]) -> ExportTraceServiceRequest:
    """One workload's client spans, with the attributes of an instrumented HTTP client."""
    request = ExportTraceServiceRequest()
    origin = request.resource_spans.add()
    _set(origin.resource, {"service.name": "checkout", "cloud.region": "eu-west-1"})
    spans = origin.scope_spans.add().spans
    for number, call in enumerate(calls, 1):
        end, host = int(call["time"] * 1e9), f"api-{call['service']}.example.com"
        span = spans.add(
            trace_id=number.to_bytes(16),
            span_id=number.to_bytes(8),
            name="GET",
            kind=Span.SPAN_KIND_CLIENT,
            start_time_unix_nano=end - int(_seconds(call) * 1e9),
            end_time_unix_nano=end,
        )
        attributes = {
            "http.request.method": "GET",
            "url.full": f"https://{host}/v1/rates?page={number}",
            "server.address": host,
            "server.port": 443,
            "network.protocol.version": "1.1",
            "user_agent.original": "python-requests/2.32",
            "http.response.status_code": _status(call),
            "http.response.body.size": 2048,
        }
        _set(span, attributes)
    return request


def _set(owner: Any, attributes: dict[str, Any]) -> None:
    for key, value in attributes.items():
        kind = "string_value" if isinstance(value, str) else "int_value"
        owner.attributes.add(key=key, value={kind: value})


def _seconds(call: Call) -> float:
    return call["response_time"] or 0.0


def _status(call: Call) -> int:
    return 200 if call["ok"] else 503
