"""A group's endpoints, and where a request's URL leads at each."""

import re
from base64 import b64encode
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple
from urllib.parse import unquote, urlsplit

from monitor.errors import SettingsError

_PORTS = {"http": 80, "https": 443}
_VERSION = re.compile(r"/v\d+(?:(?:alpha|beta)\d*)?(?=/|$)")
_HEADER_NAME, _HEADER_VALUE = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII), re.compile(r"[ -~]*")
_SECRET_HEADER = re.compile(
    rb"auth(?!or\b)|token\b|secret|cookie|password|signature|session|(?<!idempotency-)(?<!websocket-)key\b"
    rb"|^openai-(organization|project)$"
)
_SECRET_PARAMETERS = {"api_key", "api-key", "apikey", "access_token"}

Origin = tuple[str, str, int | None]
Headers = list[tuple[bytes, bytes]]


@dataclass(frozen=True)
class Endpoint:
    """A base URL, with what only this endpoint may be sent."""

    url: str = field(repr=False)
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    model: str | None = None
    """Replaces the `model` that a request's body names."""
    api_key: str | None = field(default=None, repr=False)
    """Sent as `Authorization: Bearer KEY`."""


def origin_of(scheme: str, host: str, port: int | None) -> Origin:
    return scheme, host, port or _PORTS.get(scheme)


class Site:
    """An endpoint, checked and taken apart. Its messages never quote a URL or a header."""

    def __init__(self, name: str, given: str | Endpoint | Mapping[str, Any]) -> None:
        endpoint = _as_endpoint(name, given)
        try:
            parts = urlsplit(str(endpoint.url).strip())
            if parts.scheme not in _PORTS or not parts.hostname:
                raise ValueError
            self.origin = origin_of(parts.scheme, parts.hostname, parts.port)
        except ValueError:
            raise SettingsError(f"write the URL of {name!r} like https://host/v1") from None
        self.name, self.model = name, endpoint.model
        self.path, self.query = parts.path.rstrip("/"), parts.query
        self.base = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{self.path}"
        headers = {}
        if parts.username or parts.password:
            login = unquote(f"{parts.username}:{parts.password or ''}").encode()
            headers["authorization"] = f"Basic {b64encode(login).decode()}"
        if endpoint.api_key:
            headers["authorization"] = f"Bearer {endpoint.api_key.strip()}"
        headers |= {key.lower(): str(value).strip() for key, value in endpoint.headers.items()}
        for key, value in headers.items():
            if not (_HEADER_NAME.fullmatch(key) and _HEADER_VALUE.fullmatch(value)):
                raise SettingsError(f"each header of {name!r} must be one line of ASCII")
        self.headers = {key.encode(): value.encode() for key, value in headers.items()}
        names = [*self.headers, *map(str.encode, _keys(self.query))]
        self.has_credentials = any(map(_is_secret, names))


def _as_endpoint(name: str, given: Any) -> Endpoint:
    if not isinstance(given, Mapping):
        return given if isinstance(given, Endpoint) else Endpoint(str(given))
    keys = {"url" if key == "base_url" else key: given[key] for key in given}
    try:
        return Endpoint(**{key: value for key, value in keys.items() if value is not None})
    except TypeError:
        raise SettingsError(
            f"the endpoint {name!r} takes `url`, and any of `headers`, `api_key` and `model`, "
            f"but has {', '.join(map(str, given)) or 'nothing'}"
        ) from None


@lru_cache(maxsize=1024)
def _is_secret(header: bytes) -> bool:
    return bool(_SECRET_HEADER.search(header.lower().replace(b"_", b"-")))


class Address(NamedTuple):
    """What a request's URL says, once any endpoint's own part has been taken off."""

    origin: Origin
    path: str
    query: str
    has_base: bool
    """Whether an endpoint's base path was found in it."""


class Sites:
    """The endpoints of one group."""

    def __init__(self, endpoints: Mapping[str, Any]) -> None:
        if not isinstance(endpoints, Mapping) or not endpoints:
            raise SettingsError("endpoints must map each service's name to its base URL")
        self.by_name = {name: Site(name, given) for name, given in endpoints.items()}
        sites = list(self.by_name.values())
        self.names, self.has_models = list(self.by_name), any(site.model for site in sites)
        self._longest_first = sorted(sites, key=lambda site: -len(site.path))
        self._origins = {site.origin for site in sites}
        self._share_credentials = not any(site.has_credentials for site in sites)
        self._parameters = _SECRET_PARAMETERS.union(*(_keys(site.query) for site in sites))

    def address(self, origin: Origin, target: str) -> Address:
        path, _, query = target.partition("?")
        at_home = origin in self._origins
        for site in self._longest_first:
            is_its = site.origin == origin if at_home else bool(site.path)
            if is_its and f"{path}/".startswith(f"{site.path}/"):
                return Address(origin, path[len(site.path) :], query, has_base=True)
        return Address(origin, path, query, has_base=False)

    def is_entitled(self, site: Site, address: Address) -> bool:
        """Whether a request's own credentials are meant for this endpoint."""
        if address.origin in self._origins:
            return site.origin == address.origin and not site.has_credentials
        return self._share_credentials

    def url(self, site: Site, address: Address) -> str:
        path = address.path
        if not address.has_base and _VERSION.search(site.path) and (found := _VERSION.match(path)):
            path = path[found.end() :]  # an SDK's default base URL has a version, as this one has
        pairs = address.query.split("&")
        if not self.is_entitled(site, address):
            pairs = [pair for pair in pairs if _keys(pair).isdisjoint(self._parameters)]
        query = "&".join(filter(None, [site.query, *pairs]))
        return f"{site.base}{path}{'?' if query else ''}{query}"


def carried(headers: Headers, own: Mapping[bytes, bytes], with_credentials: bool) -> Headers:
    """A request's headers, with an endpoint's own in place of those of the same name."""
    kept = [
        (name, value)
        for name, value in headers
        if name.lower() not in own and (with_credentials or not _is_secret(name))
    ]
    return [*own.items(), *kept]


def _keys(query: str) -> set[str]:
    return {pair.partition("=")[0].lower() for pair in query.split("&") if pair}
