"""OTLP exports for tests."""

import json
from base64 import b64decode

from google.protobuf.json_format import MessageToDict
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.trace.v1.trace_pb2 import Span

END = 1_700_000_002
KINDS = {str: "string_value", int: "int_value", float: "double_value", bool: "bool_value"}


def value(plain):
    if isinstance(plain, list):
        return {"array_value": {"values": [value(each) for each in plain]}}
    return {KINDS[type(plain)]: plain}


def pairs(attributes):
    return [{"key": key, "value": value(plain)} for key, plain in attributes.items()]


def span(attributes, **fields):
    """A client span of two seconds."""
    usual = {
        "kind": Span.SPAN_KIND_CLIENT,
        "start_time_unix_nano": (END - 2) * 10**9,
        "end_time_unix_nano": END * 10**9,
    }
    return Span(attributes=pairs(attributes), **usual | fields)


def export(*spans, resource=None, scope=""):
    scoped = {"scope": {"name": scope}, "spans": spans}
    origin = {"resource": {"attributes": pairs(resource or {})}, "scope_spans": [scoped]}
    return ExportTraceServiceRequest(resource_spans=[origin])


def as_json(request):
    """As the specification has it: ids in hexadecimal, and enums as numbers."""
    document = MessageToDict(request, use_integers_for_enums=True)
    for each in document["resourceSpans"][0]["scopeSpans"][0]["spans"]:
        for key in each.keys() & {"traceId", "spanId"}:
            each[key] = b64decode(each[key]).hex().upper()
    return json.dumps(document).encode()


def outcome(call):
    """A valid call's outcome, in a word."""
    if call.get("status") == 429:
        return "throttled"
    if call.get("cancelled"):
        return "cancelled"
    return {True: "success", False: "failure", None: "caller_error"}[call["ok"]]
