"""Calls written as the spans and log lines that would have told of them."""

import json
from datetime import UTC, datetime
from typing import Any
from uuid import UUID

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


def as_envoy(call: Call) -> str:
    started = datetime.fromtimestamp(call["time"] - _seconds(call), UTC)
    return (
        f'[{started:%Y-%m-%dT%H:%M:%S.%f}Z] "GET /v1/rates HTTP/1.1" {_status(call)} - 0 2048 '
        f'{_seconds(call) * 1000:.0f} - "10.0.0.1" "curl/8.5" "{UUID(int=1)}" '
        f'"api.example.com" "host-{call["service"]}:80"\n'
    )


def as_nginx(call: Call) -> str:
    fields = {
        "msec": f"{call['time']:.3f}",
        "host": "api.example.com",
        "uri": "/v1/rates",
        "proxy_host": "rates",
        "upstream_addr": f"host-{call['service']}:80",
        "upstream_status": str(_status(call)),
        "upstream_response_time": f"{_seconds(call):.3f}",
        "upstream_response_length": "2048",
    }
    return json.dumps(fields) + "\n"


def _set(owner: Any, attributes: dict[str, Any]) -> None:
    for key, value in attributes.items():
        kind = "string_value" if isinstance(value, str) else "int_value"
        owner.attributes.add(key=key, value={kind: value})


def _seconds(call: Call) -> float:
    return call["response_time"] or 0.0


def _status(call: Call) -> int:
    return 200 if call["ok"] else 503
