"""Read a span's attributes under their current names, whichever names it uses."""

from collections.abc import Collection
from typing import Any

Fields = dict[str, Any]

_OTHER_NAMES: dict[str, list[str]] = {
    "service.peer.name": ["peer.service"],
    "server.address": ["net.peer.name"],
    "server.port": ["net.peer.port"],
    "network.peer.address": ["net.sock.peer.addr", "net.peer.ip"],
    "error.type": [],
    "url.full": ["http.url"],
    "url.path": ["http.target"],
    "url.template": ["http.route"],
    "http.request.method": ["http.method"],
    "http.response.status_code": ["http.status_code"],
    "http.response.body.size": [
        "http.response_content_length",
        "http.response.header.content-length",
    ],
    "http.response.header.content-type": [],
    "http.response.header.retry-after": ["http.response.header.retry_after"],
    "graphql.operation.name": [],
    "rpc.system.name": ["rpc.system"],
    "rpc.service": [],
    "rpc.method": [],
    "rpc.status_code": [
        "rpc.response.status_code",
        "rpc.grpc.status_code",
        "rpc.connect_rpc.error_code",
    ],
    "rpc.jsonrpc.error_code": [],
    "mcp.method.name": [],
    "db.system.name": ["db.system"],
    "db.query.summary": [],
    "db.query.text": ["db.statement"],
    "db.operation.name": ["db.operation"],
    "db.collection.name": ["db.sql.table", "db.mongodb.collection"],
    "db.response.status_code": [],
    "gen_ai.provider.name": ["gen_ai.system"],
    "gen_ai.request.model": ["gen_ai.response.model"],
    "gen_ai.operation.name": [],
    "gen_ai.usage.output_tokens": ["gen_ai.usage.completion_tokens", "llm.usage.completion_tokens"],
    "gen_ai.response.time_to_first_chunk": ["gen_ai.server.time_to_first_token"],
    # OpenLLMetry's own
    "gen_ai.openai.api_base": ["openai.api_base"],
    "llm.request.type": [],
}
_CURRENT_NAME = {other: name for name, others in _OTHER_NAMES.items() for other in others}

KNOWN = frozenset({*_OTHER_NAMES, *_CURRENT_NAME})
"""Every attribute that a call is made from."""
ABOVE_HTTP = frozenset(
    name for name in KNOWN if name.startswith(("graphql", "rpc", "mcp", "db", "gen_ai", "llm"))
)
"""Those of a protocol that may run over HTTP. Most spans have none, and take a shorter way."""


def read(owner: Any, wanted: Collection[str]) -> Fields:
    """Read the wanted attributes. An older name also fills in for the current one."""
    fields: Fields = {}
    # Protobuf's containers have no iterator of their own, and a slice is quicker to walk.
    for attribute in ((owner and owner.attributes) or ())[:]:
        if (key := attribute.key) in wanted and (value := attribute.value):
            plain = value.string_value or value.int_value or _rare(value)
            if plain is not None:
                fields[key] = plain
                if key in _CURRENT_NAME:
                    fields.setdefault(_CURRENT_NAME[key], plain)
    return fields


def positive(value: Any) -> float | None:
    """Read a size or a count. A wrong one is left out, so that it cannot cost the call."""
    try:
        return number if 0 < (number := float(value)) < 1e15 else None
    except (TypeError, ValueError, OverflowError):
        return None


def _rare(value: Any) -> Any:
    kind = value.WhichOneof("value")
    if kind == "array_value":  # a header's values
        first = next(iter(value.array_value.values or ()), None)
        return first and (first.string_value or first.int_value or None)
    return getattr(value, kind) if kind in ("int_value", "double_value", "bool_value") else None
