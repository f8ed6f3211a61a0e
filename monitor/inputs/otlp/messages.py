"""An export request in either of OTLP's encodings, under the same attribute names.

Protobuf's own JSON parser would misread OTLP's hexadecimal ids, and is far slower than these types.
"""

from typing import Any

import msgspec
from google.protobuf.message import DecodeError
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from monitor.errors import InputError
from monitor.inputs.rows import JSON_OPENERS, check_objects

JSON_KEY = "resourceSpans"
_REPEATED_FIELDS = 1, 2, 3, 4, 9, 11, 13
_TAGS = [bytes([number << 3 | 2, number << 3 | 0x82]) for number in _REPEATED_FIELDS]


class _Message(msgspec.Struct, rename="camel", gc=False):
    """As in protobuf's JSON, null means unset."""


class _Value(_Message):
    string_value: str | None = None
    int_value: int | None = None
    double_value: float | None = None
    bool_value: bool | None = None
    array_value: "_Array | None" = None

    def WhichOneof(self, _: str) -> str | None:
        kinds = self.__struct_fields__
        return next((kind for kind in kinds if getattr(self, kind) is not None), None)


class _Array(_Message):
    values: list[_Value] | None = None


class _Attribute(_Message):
    key: str | None = None
    value: _Value | None = None


class _Status(_Message):
    code: int | str | None = None
    message: str | None = None


class _Event(_Message):
    name: str | None = None
    time_unix_nano: int | None = None
    attributes: list[_Attribute] | None = None


class _Span(_Message):
    trace_id: str | None = None
    span_id: str | None = None
    trace_state: str | None = None
    name: str | None = None
    kind: int | str | None = None
    start_time_unix_nano: int | None = None
    end_time_unix_nano: int | None = None
    attributes: list[_Attribute] | None = None
    events: list[_Event] | None = None
    dropped_events_count: int | None = None
    status: _Status | None = None


class _Scope(_Message):
    name: str | None = None


class _ScopeSpans(_Message):
    scope: _Scope | None = None
    spans: list[_Span] | None = None


class _Resource(_Message):
    attributes: list[_Attribute] | None = None


class _ResourceSpans(_Message):
    resource: _Resource | None = None
    scope_spans: list[_ScopeSpans] | None = None


class _Request(_Message):
    resource_spans: list[_ResourceSpans] | None = None


Request = ExportTraceServiceRequest | _Request

_DECODER = msgspec.json.Decoder(_Request, strict=False)  # 64-bit integers come as strings


def from_protobuf(body: bytes) -> Request:
    """Parse the binary encoding."""
    check_objects(body, *_TAGS)
    try:
        return ExportTraceServiceRequest.FromString(body)
    except DecodeError:
        raise InputError("not an OTLP export of traces in protobuf") from None


def from_json(body: bytes | dict[str, Any]) -> Request:
    """Parse the JSON encoding, from its text or from its decoded value."""
    if not isinstance(body, dict):
        check_objects(body, JSON_OPENERS)
    try:
        if isinstance(body, dict):
            return msgspec.convert(body, _Request, strict=False)
        return _DECODER.decode(body)
    except (ValueError, RecursionError) as error:
        raise InputError(f"not an OTLP export of traces in JSON: {str(error)[:200]}") from None
