"""Who called whom, and for what, by a span's attributes."""

import re
from functools import lru_cache
from urllib.parse import urlsplit

from monitor.inputs.operations import LONGEST, http_operation, route_operation, without_secrets
from monitor.inputs.otlp.attributes import Fields

_WORKLOAD = ("k8s.deployment.name", "k8s.statefulset.name", "k8s.daemonset.name", "faas.name")
OF_RESOURCE = ("service.name", "cloud.region", *_WORKLOAD)
"""The attributes of a resource that name its user."""

_MODEL = ("gen_ai.provider.name", "gen_ai.request.model", "gen_ai.operation.name")
# Leaving these out gives a model one name, whether or not an instrumentation records the host.
_PROVIDERS_HOST = {
    "anthropic": "api.anthropic.com",
    "cohere": "api.cohere.com",
    "deepseek": "api.deepseek.com",
    "gcp.gemini": "generativelanguage.googleapis.com",
    "groq": "api.groq.com",
    "mistral_ai": "api.mistral.ai",
    "openai": "api.openai.com",
    "perplexity": "api.perplexity.ai",
    "x_ai": "api.x.ai",
}
_OPERATION = (
    "mcp.method.name",
    "gen_ai.operation.name",
    "llm.request.type",
    "graphql.operation.name",
    "db.query.summary",
)
_GRPC_HEALTH = "grpc.health.v1.Health"
_ORIGIN = re.compile(r"[^/?#]*//[^/?#]*")
_PATH = re.compile(r"(?:[A-Za-z][A-Za-z0-9+.-]*:)?(?://[^/?#]*)?([^?#]*)")  # urlsplit is slow
_KEYWORD = re.compile(r"\s*([A-Za-z]{2,24})(\s|;|$)")


def user(resource: Fields) -> str | None:
    """Name the workload and its region, which outlive any pod."""
    workload = resource.get("service.name")
    if workload is None or str(workload).startswith("unknown_service"):
        workload = next((resource[name] for name in _WORKLOAD if name in resource), workload)
    region = resource.get("cloud.region")
    return f"{workload or 'default'}@{region}" if region else workload


def service(fields: Fields) -> str | None:
    """Take the most logical name that the span has for who was called."""
    if "gen_ai.provider.name" in fields or "gen_ai.request.model" in fields:
        return _model(fields)
    return peer(fields) or _rpc(fields)[0] or None


def peer(fields: Fields) -> str | None:
    """Name the other end of the connection."""
    if "service.peer.name" in fields:
        return _address(fields["service.peer.name"], None)
    if (host := _host(fields)) is None and "network.peer.address" in fields:
        return _address(fields["network.peer.address"], fields.get("server.port"))
    return host


def operation(fields: Fields) -> str | None:
    """Name what was asked, in the terms of the highest protocol that the span describes."""
    for name in _OPERATION:
        if name in fields:
            return str(fields[name])[:LONGEST]
    if "rpc.method" in fields:
        interface, method = _rpc(fields)
        # A plain `Check` could not be told for a health check.
        return (f"{interface}/{method}" if interface == _GRPC_HEALTH else method)[:LONGEST]
    if "db.operation.name" in fields:
        verb, table = fields["db.operation.name"], fields.get("db.collection.name", "")
        return f"{verb} {table}".strip()[:LONGEST]
    if found := _KEYWORD.match(str(fields.get("db.query.text", ""))):
        return found[1].upper()  # the rest may hold values
    return request(fields)


def request(fields: Fields) -> str | None:
    """Name an HTTP request after its route, or else its path."""
    method = str(fields.get("http.request.method", ""))
    if "url.template" in fields:
        return route_operation(method, str(fields["url.template"]))
    target = fields.get("url.full") or fields.get("url.path")
    return http_operation(method, str(target)) if target else None


def path_of(url: object) -> str:
    """Return a URL's path."""
    return found[1] if (found := _PATH.match(str(url))) else ""


def _model(fields: Fields) -> str:
    name = "/".join([str(fields[part]) for part in _MODEL if part in fields])
    own = _PROVIDERS_HOST.get(str(fields.get("gen_ai.provider.name")).lower())
    host = _host(fields) or _host_of(fields.get("gen_ai.openai.api_base", ""))
    return name if host in (None, own) else f"{name}@{host}"


def _host(fields: Fields) -> str | None:
    if "server.address" in fields:
        return _address(fields["server.address"], fields.get("server.port"))
    return _host_of(fields["url.full"]) if "url.full" in fields else None


def _host_of(url: object) -> str | None:
    """Parsing is slow, so it is done once for each origin."""
    return _parse_origin(found[0]) if (found := _ORIGIN.match(str(url))) else None


@lru_cache(maxsize=4096)
def _parse_origin(origin: str) -> str | None:
    try:
        parts = urlsplit(origin)
        return parts.hostname and _address(parts.hostname, parts.port)
    except ValueError:
        return None


def _rpc(fields: Fields) -> tuple[str, str]:
    """Return the interface and the method, which current conventions join with a slash."""
    interface, method = "", str(fields.get("rpc.method", ""))
    if fields.get("rpc.system.name") != "jsonrpc":  # its methods may hold a slash of their own
        interface, _, method = method.lstrip("/").rpartition("/")
    return str(fields.get("rpc.service", interface)), method


@lru_cache(maxsize=4096, typed=True)
def _address(host: object, port: object) -> str:
    """Join a host and its port, unless that is the web's own."""
    name = str(host)
    if "://" in name or "?" in name or re.match(r"[^/@]*:[^/@]*@", name):
        name = without_secrets(name)
    if str(port) in ("None", "0", "-1", "80", "443") or name.endswith(f":{port}") or "/" in name:
        return name
    return f"[{name}]:{port}" if name.count(":") > 1 and "[" not in name else f"{name}:{port}"
