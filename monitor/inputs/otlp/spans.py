"""From client spans to calls."""

import re
from functools import lru_cache
from typing import Any

from monitor.inputs import retry_after
from monitor.inputs.calls import MAX_NAME_BYTES
from monitor.inputs.expansion import check_expansion
from monitor.inputs.mapping import Mapper
from monitor.inputs.otlp import attributes, endings, models, naming
from monitor.inputs.otlp.attributes import Fields
from monitor.inputs.otlp.messages import Request
from monitor.inputs.rows import DROPPED, Malformed, Skipped, bounded

NOT_A_CLIENT = Skipped("not a client span")

_CLIENT = (3, "SPAN_KIND_CLIENT", "3")
_SOURCE: Any = object()  # a key that no JSON can have
_EVENTS = "text/event-stream"
_SAMPLING = re.compile(r"(?:^|,)\s*ot=(?:[^,]*;)?(?:th:([0-9a-f]{1,14})|p:(\d\d?))\s*(?:[;,]|$)")


def span_rows(request: Request, mapper: Mapper) -> list[Any]:
    """Return a row for each span: its call, or why it is none."""
    return with_rules([unruled_rows(request, mapper)], mapper)[0]


def with_rules(exports: list[list[Any]], mapper: Mapper) -> list[list[Any]]:
    """Apply the rules to the `unruled_rows` among some rows, which costs less for many at once."""
    if not mapper.rules:
        return exports
    calls = [row for rows in exports for row in rows if type(row) is dict and _SOURCE in row]
    kept = mapper.apply(calls, [call.pop(_SOURCE) for call in calls]) if calls else []
    if all(kept):
        return exports
    dropped = {id(call) for call, keep in zip(calls, kept, strict=True) if not keep}
    return [[DROPPED if id(row) in dropped else row for row in rows] for rows in exports]


def unruled_rows(request: Request, mapper: Mapper) -> list[Any]:
    """Return the rows as they are before the rules, with the fields that those read."""
    wanted = attributes.KNOWN.union(mapper.fields)
    of_resource = wanted.union(naming.OF_RESOURCE)
    rows: list[Any] = []
    copied = 0
    for origin in request.resource_spans or ():
        resource = attributes.read(origin.resource, of_resource)
        user = naming.user(resource)
        if isinstance(user, str):  # still too long, if it was, but cheap to copy to every call
            user = user[: MAX_NAME_BYTES + 1]
        shared = {name: resource[name] for name in mapper.fields if name in resource}
        size = sum(len(str(value)) for value in (user, *shared.values()))
        for scope in origin.scope_spans or ():
            check_expansion(copied := copied + size * len(scope.spans or ()))
            library = (scope.scope and scope.scope.name) or ""
            is_openinference = library.startswith(models.OPENINFERENCE)
            for span in scope.spans or ():
                fields = models.from_openinference(span, wanted) if is_openinference else None
                if fields is None and span.kind in _CLIENT:
                    fields = attributes.read(span, wanted)
                rows.append(
                    NOT_A_CLIENT if fields is None else _call(span, fields, user, shared, mapper)
                )
    return bounded(rows)


def _call(
    span: Any, fields: Fields, user: str | None, shared: Fields, mapper: Mapper
) -> dict[str, Any] | Malformed:
    start, end = span.start_time_unix_nano, span.end_time_unix_nano
    if not start or not end or not 0 < start <= end < 2**64:
        return Malformed("a span needs a start time, and an end time that is not before it")
    duration = (end - start) / 1e9
    call: dict[str, Any] = {"user": user, "time": end / 1e9, "response_time_s": duration}
    if attributes.ABOVE_HTTP.isdisjoint(fields):
        call["service"], call["operation"] = naming.peer(fields), naming.request(fields)
        call |= endings.of_request(span, fields)
        if (kind := fields.get("http.response.header.content-type")) and _EVENTS in str(kind):
            call["untimed"] = True
    else:
        call["service"], call["operation"] = naming.service(fields), naming.operation(fields)
        call |= endings.of_protocol(span, fields)
        call |= models.answer(span, fields, duration)
    if "http.response.body.size" in fields:
        call["bytes"] = attributes.positive(fields["http.response.body.size"])
    if header := fields.get("http.response.header.retry-after"):
        call["retry_after"] = retry_after.seconds(header, call["time"])
    if span_id := span.span_id:
        trace_id = span.trace_id or span_id[:0]
        both = trace_id + span_id
        call["id"] = both.hex() if isinstance(both, bytes) else both.lower()
    if state := span.trace_state:
        call["weight"] = _weight(state)
    if mapper.rules:
        call[_SOURCE] = fields = {**shared, "span.name": span.name, **fields}
        if "url.path" in mapper.fields and "url.path" not in fields:
            fields["url.path"] = naming.path_of(fields.get("url.full", ""))
    return call


@lru_cache(maxsize=256)
def _weight(trace_state: str) -> float | None:
    """Count the spans that a sampled one stands for, from its threshold or its older p-value."""
    if not (found := _SAMPLING.search(trace_state)):
        return None
    if found[1]:
        return 2**56 / (2**56 - int(found[1].ljust(14, "0"), 16))
    return 2.0 ** int(found[2]) if int(found[2]) < 63 else None
