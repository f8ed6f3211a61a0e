"""One request's way through a group's endpoints. It does no I/O, so both transports share it."""

import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any
from urllib.parse import urljoin, urlsplit

from monitor.client.breaker import KEY_REFUSALS, MODEL_REFUSALS, is_failure
from monitor.client.client import Client
from monitor.client.transport import models
from monitor.client.transport.bodies import body_class
from monitor.client.transport.endpoints import Address, Origin, Site, Sites, carried, origin_of
from monitor.inputs import retry_after
from monitor.inputs.operations import http_operation

IDEMPOTENT = frozenset({"GET", "HEAD", "OPTIONS", "TRACE", "PUT", "DELETE", "QUERY"})
DECLINED = frozenset({408, 429, 503, 529})
"""The statuses by which a service says that it did not act on a request."""
SERVICE = "trustmon_service"
"""In a response's `extensions`: the name of the endpoint that gave it."""
_REDIRECT = "trustmon_redirect"

Repeatable = bool | Callable[[Any], bool | None] | None


@dataclass
class Target:
    """What is worked out once for a method and a URL."""

    address: Address
    operation: str
    model_operation: str | None
    urls: dict[str, Any] = field(default_factory=dict)


class Route:
    """What all of a transport's requests have in common."""

    def __init__(self, client: Client, group: str, sites: Sites, repeatable: Repeatable) -> None:
        self.client, self.group, self.sites, self.repeatable = client, group, sites, repeatable
        self.target = lru_cache(maxsize=1024)(self._target)

    def _target(self, _library: Any, method: str, origin: Origin, raw_path: bytes) -> Target:
        address = self.sites.address(origin, raw_path.decode("ascii"))
        of_model = models.operation(address.path) if method == "POST" else None
        return Target(address, http_operation(method, address.path), of_model)


class Exchange:
    """Call `prepare` and `begin` for each attempt, and then `caught` or `declined`."""

    def __init__(self, route: Route, request: Any) -> None:
        self._route, self._request, url = route, request, request.url
        self.library = library = sys.modules[type(url).__module__.partition(".")[0]]
        origin = origin_of(url.scheme, url.host, url.port)
        self._target = target = route.target(library, request.method, origin, url.raw_path)
        self._is_form = False
        if route.sites.has_models and not isinstance(request.stream, library.ByteStream):
            self._is_form = hasattr(request.stream, "boundary")
            if self._is_form:
                request.read()
        self._body = request.read() if isinstance(request.stream, library.ByteStream) else None
        self._is_model = bool(target.model_operation and self._body and b'"model"' in self._body)
        # The client builds a redirect's request from a copy of the last one's extensions.
        asker, site, self._location = request.extensions.get(_REDIRECT, (None, None, None))
        if asker in (None, id(request)):
            self._location = None
            self._left = route.client.ranked(route.group, route.sites.names)
        else:
            self._left = [site]

    def prepare(self) -> tuple[Site, Any]:
        """The next endpoint, and the request as that one should get it."""
        request, sites, target = self._request, self._route.sites, self._target
        self._site = site = sites.by_name[self._left.pop(0)]
        own, entitled = site.headers, sites.is_entitled(site, target.address)
        if self._location:
            url, parts = self.library.URL(self._location), urlsplit(self._location)
            if origin_of(parts.scheme, parts.hostname or "", parts.port) != site.origin:
                own, entitled = {}, False
        elif (url := target.urls.get(site.name)) is None:
            url = target.urls[site.name] = self.library.URL(sites.url(site, target.address))
        own, stream = {b"host": url.netloc} | own, request.stream
        if site.model and self._body:
            body = models.renamed(self._body, site.model, self._is_form)
            if body is not self._body:
                own[b"content-length"], stream = b"%d" % len(body), self.library.ByteStream(body)
        headers = carried(request.headers.raw, own, entitled)
        self._url = url
        return site, self.library.Request(
            request.method, url, headers=headers, stream=stream, extensions=request.extensions
        )

    def begin(self) -> None:
        """Start the clock. What a redirect leads to is not an endpoint's call."""
        route, target = self._route, self._target
        operation = target.model_operation if self._is_model else target.operation
        self._call = None
        if not self._location:
            self._call = route.client.begin(self._site.name, group=route.group, operation=operation)

    def caught(self, error: BaseException) -> bool:
        """Report an attempt that raised, and say whether to try another endpoint."""
        httpx = self.library
        unsent = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout, httpx.ProxyError)
        broken = (httpx.TimeoutException, httpx.NetworkError, httpx.RemoteProtocolError)
        if not self._call:
            return False
        if isinstance(error, Exception) and not isinstance(error, unsent + broken):
            self._call.end(caller_error=True)  # such as a bad header, or a body that raised
            return False
        self._call.end(error)
        if isinstance(error, unsent):
            return self._has_next()
        return isinstance(error, broken) and self._is_repeatable() and self._has_next()

    def declined(self, response: Any) -> bool:
        """Report a response that is an error, and say whether to try another endpoint."""
        status = response.status_code
        if not self._call or status < 400:
            return False
        refused = (status in KEY_REFUSALS and self._site.has_credentials) or (
            status in MODEL_REFUSALS and self._is_model
        )
        self._call.status, self._call.retry_after = status, retry_after.of_headers(response.headers)
        self._call.end(refused=refused)
        self._call = None
        if refused or status in DECLINED:
            return self._body is not None and self._has_next()
        return is_failure(status) and self._is_repeatable() and self._has_next()

    def deliver(self, response: Any, is_async: bool) -> Any:
        """Hand a response to the caller, with a body that reports the call when it ends."""
        status, headers = response.status_code, response.headers
        named = {name.lower(): value for name, value in headers.raw}
        response.extensions[SERVICE] = self._site.name
        # The client would keep a cookie under the request's host, and send it to every endpoint.
        if b"set-cookie" in named and self._target.address.origin != self._site.origin:
            del headers["set-cookie"]
        if 300 <= status < 400 and b"location" in named:
            location = urljoin(str(self._url), headers["location"])
            self._request.extensions[_REDIRECT] = id(self._request), self._site.name, location
        if not (call := self._call):
            return response
        call.status = status
        if status == 101:
            call.end()
            return response
        is_events = named.get(b"content-type", b"").lower().startswith(b"text/event-stream")
        is_read = self._is_model and status < 300
        answer = (models.Events if is_events else models.Completion) if is_read else models.Answer
        if answer is not models.Events:
            call.mark_answer()
        untimed, body = is_events and not is_read, body_class(self.library)
        if response.is_closed:  # it was made in memory, and its stream will not be read
            list(body([response.content], None, answer(call), untimed))
        elif is_read and b"content-encoding" in named:  # the answer can be read only once decoded
            chunks = response.aiter_bytes() if is_async else response.iter_bytes()
            sized = (b"content-encoding", b"content-length")
            return self.library.Response(
                status,
                headers=[pair for pair in headers.raw if pair[0].lower() not in sized],
                stream=body(chunks, response, answer(call), untimed),
                extensions=response.extensions,
            )
        else:
            response.stream = body(response.stream, response.stream, answer(call), untimed)
        return response

    def _is_repeatable(self) -> bool:
        """Whether a request that may have been acted on can be sent again."""
        request, rule = self._request, self._route.repeatable
        if self._body is None:  # a stream can be read only once
            return False
        if (said := rule(request) if callable(rule) else rule) is not None:
            return said
        keyed = "idempotency-key" in request.headers
        return request.method in IDEMPOTENT or self._is_model or keyed

    def _has_next(self) -> bool:
        self._left = [name for name in self._left if not self._route.client.retry_after(name)]
        return bool(self._left)
