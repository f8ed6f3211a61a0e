"""From client spans to calls, under current and older attribute names."""

import re
from collections.abc import Collection
from functools import lru_cache
from typing import Any
from urllib.parse import urlsplit

from monitor.inputs import grpc
from monitor.inputs.mapping import Mapper, without_secrets
from monitor.inputs.otlp.messages import Request
from monitor.inputs.rows import Malformed, bounded

_CLIENT = (3, "SPAN_KIND_CLIENT", "3")
_ERROR = (2, "STATUS_CODE_ERROR", "2")

_OLDER_NAMES = {
    "service.peer.name": ["peer.service"],
    "server.address": ["net.peer.name"],
    "server.port": ["net.peer.port"],
    "network.peer.address": ["net.sock.peer.addr", "net.peer.ip"],
    "url.full": ["http.url"],
    "http.request.method": ["http.method"],
    "http.response.status_code": ["http.status_code"],
    "rpc.status_code": ["rpc.response.status_code", "rpc.grpc.status_code"],
    "http.response.body.size": [
        "http.response_content_length",
        "http.response.header.content-length",
    ],
    "gen_ai.provider.name": ["gen_ai.system"],
    "gen_ai.request.model": ["gen_ai.response.model"],
    "gen_ai.usage.output_tokens": ["gen_ai.usage.completion_tokens"],
    "gen_ai.response.time_to_first_chunk": ["gen_ai.server.time_to_first_token"],
}
_CURRENT_NAME = {older: name for name, olders in _OLDER_NAMES.items() for older in olders}
_NEEDED = {*_OLDER_NAMES, "error.type", "gen_ai.operation.name"} - {"http.request.method"}
_MODEL = ("gen_ai.provider.name", "gen_ai.request.model", "gen_ai.operation.name")
_WORKLOAD = ("k8s.deployment.name", "k8s.statefulset.name", "k8s.daemonset.name", "faas.name")
_SAMPLING = re.compile(r"(?:^|,)\s*ot=(?:[^,]*;)?(?:th:([0-9a-f]{1,14})|p:(\d\d?))\s*(?:[;,]|$)")


def span_rows(request: Request, mapper: Mapper) -> list[Any]:
    """Return a call for each client span that no rule drops."""
    wanted = {*_NEEDED, *mapper.fields} | ({"url.full"} if "url.path" in mapper.fields else set())
    wanted |= {older for older, name in _CURRENT_NAME.items() if name in wanted}
    rows = []
    for origin in request.resource_spans or ():
        resource = _attributes(
            origin.resource, {*wanted, "service.name", "cloud.region", *_WORKLOAD}
        )
        user = _user(resource)
        shared = {name: resource[name] for name in mapper.fields if name in resource}
        for scope in origin.scope_spans or ():
            for span in scope.spans or ():
                if span.kind in _CLIENT:
                    row = _call(span, _attributes(span, wanted), user, shared, mapper)
                    if row is not None:
                        rows.append(row)
    return bounded(rows)


def _call(
    span: Any, fields: dict[str, Any], user: str | None, shared: dict[str, Any], mapper: Mapper
) -> dict[str, Any] | Malformed | None:
    start, end = span.start_time_unix_nano, span.end_time_unix_nano
    if not start or not end or not 0 < start <= end < 2**64:
        return Malformed("a span needs a start time, and an end time that is not before it")
    call = {
        "service": _service(fields),
        "user": user,
        "time": end / 1e9,
        "response_time_s": (end - start) / 1e9,
    }
    _add_outcome(call, span, fields)
    if "http.response.body.size" in fields:
        call["bytes"] = _positive(fields["http.response.body.size"])
    if span_id := span.span_id:
        trace_id = span.trace_id or span_id[:0]
        both = trace_id + span_id
        call["id"] = both.hex() if isinstance(both, bytes) else both.lower()
    if state := span.trace_state:
        call["weight"] = _weight(state)
    if mapper.fields:
        fields = {**shared, "span.name": span.name, **fields}
        if "url.path" in mapper.fields and "url.path" not in fields:
            fields["url.path"] = _split(str(fields.get("url.full", "")))[1]
    measure = mapper.apply(call, fields)
    if measure != "duration":
        if measure is None:
            return None
        _measure_tokens(call, fields, measure)
    return call


def _attributes(owner: Any, wanted: Collection[str]) -> dict[str, Any]:
    """Read the wanted attributes. An older name also fills in for the current one."""
    fields: dict[str, Any] = {}
    for attribute in (owner and owner.attributes) or ():
        if (key := attribute.key) in wanted and (value := attribute.value):
            plain = value.string_value or value.int_value or _rare(value)
            if plain is not None:
                fields[key] = plain
                if key in _CURRENT_NAME:
                    fields.setdefault(_CURRENT_NAME[key], plain)
    return fields


def _rare(value: Any) -> Any:
    kind = value.WhichOneof("value")
    if kind == "array_value":  # a header's values
        first = next(iter(value.array_value.values or ()), None)
        return first and (first.string_value or first.int_value or None)
    return getattr(value, kind) if kind in ("int_value", "double_value", "bool_value") else None


def _user(resource: dict[str, Any]) -> str | None:
    """Name the workload and its region, which outlive any pod."""
    workload = resource.get("service.name")
    if workload is None or str(workload).startswith("unknown_service"):
        workload = next((resource[name] for name in _WORKLOAD if name in resource), workload)
    region = resource.get("cloud.region")
    return f"{workload or 'default'}@{region}" if region else workload


def _service(fields: dict[str, Any]) -> str | None:
    if "gen_ai.provider.name" in fields or "gen_ai.request.model" in fields:
        return "/".join([str(fields[name]) for name in _MODEL if name in fields])
    if "service.peer.name" in fields:
        return _address(fields["service.peer.name"], None)
    if "server.address" in fields:
        return _address(fields["server.address"], fields.get("server.port"))
    if "url.full" in fields:
        return _split(str(fields["url.full"]))[0]
    if "network.peer.address" in fields:
        return _address(fields["network.peer.address"], fields.get("server.port"))
    return None


@lru_cache(maxsize=4096, typed=True)
def _address(host: object, port: object) -> str:
    """Join a host and its port, unless that is the web's own."""
    name = str(host)
    if "://" in name or "?" in name or re.match(r"[^/@]*:[^/@]*@", name):
        name = without_secrets(name)
    if str(port) in ("None", "0", "-1", "80", "443") or name.endswith(f":{port}") or "/" in name:
        return name
    return f"[{name}]:{port}" if name.count(":") > 1 and "[" not in name else f"{name}:{port}"


def _split(url: str) -> tuple[str | None, str]:
    """Return a URL's address and its path."""
    try:
        parts = urlsplit(url)
        return parts.hostname and _address(parts.hostname, parts.port), parts.path
    except ValueError:
        return None, ""


def _add_outcome(call: dict[str, Any], span: Any, fields: dict[str, Any]) -> None:
    """Go by the response's code. The span's own status marks a caller's 404 as an error too."""
    error = fields.get("error.type")
    status = fields.get("http.response.status_code")
    if "rpc.status_code" in fields:
        status = grpc.http_status(fields["rpc.status_code"]) or status
    if status is None and error is not None and re.fullmatch(r"[45]\d\d", str(error)):
        status = error
    if status is None:
        call["ok"] = error is None and not (span.status and span.status.code in _ERROR)
        return
    call["status"] = status
    if error is not None and str(status).startswith("2"):  # the body broke off
        call["ok"] = False


def _measure_tokens(call: dict[str, Any], fields: dict[str, Any], measure: str) -> None:
    """Without streaming the first token comes with the last, so the duration stays."""
    if measure == "first_token":
        seconds = _positive(fields.get("gen_ai.response.time_to_first_chunk"))
    else:
        tokens = _positive(fields.get("gen_ai.usage.output_tokens"))
        seconds = tokens and call["response_time_s"] / tokens
    if seconds:
        call["response_time_s"] = seconds
        call.pop("bytes", None)  # they took the whole duration


def _positive(value: Any) -> float | None:
    try:
        return float(value) if 0 < float(value) < 1e15 else None
    except (TypeError, ValueError, OverflowError):
        return None


@lru_cache(maxsize=256)
def _weight(trace_state: str) -> float | None:
    """Count the spans that a sampled one stands for, from its threshold or its older p-value."""
    if not (found := _SAMPLING.search(trace_state)):
        return None
    if found[1]:
        return 2**56 / (2**56 - int(found[1].ljust(14, "0"), 16))
    return 2.0 ** int(found[2]) if int(found[2]) < 63 else None
