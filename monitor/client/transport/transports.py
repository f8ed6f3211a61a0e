"""The two transports. Each only sends what an `Exchange` tells it to."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Self
from urllib.request import getproxies, proxy_bypass

from monitor.client.client import Client
from monitor.client.transport.endpoints import Endpoint, Site, Sites
from monitor.client.transport.exchange import Exchange, Repeatable, Route

if TYPE_CHECKING:
    EitherLibrary = Any  # so that both libraries' clients take a transport
else:
    EitherLibrary = object


class _Base(EitherLibrary):
    _POOL: str

    def __init__(
        self,
        client: Client,
        group: str,
        endpoints: Mapping[str, str | Endpoint | Mapping[str, Any]],
        *,
        repeatable: Repeatable = None,
        transport: Any = None,
        **options: Any,
    ) -> None:
        """`endpoints` maps each service's name to its base URL, or to an `Endpoint` or its fields.

        `repeatable` says whether a request that may have been acted on can go to another endpoint:
        a truth, or a function of the request. None leaves it to the method and the API. `options`
        go to each endpoint's `HTTPTransport`, unless one `transport` is given to send for all.
        """
        self._route = Route(client, group, Sites(endpoints), repeatable)
        self._options = options
        self._given = transport
        self._pools: dict[tuple[Any, str], Any] = {}

    def _next(self, exchange: Exchange) -> tuple[Any, Any]:
        site, request = exchange.prepare()
        pool = self._given or self._pool(exchange.library, site)
        exchange.begin()
        return pool, request

    def _pool(self, library: Any, site: Site) -> Any:
        """Each endpoint has its own, so that a hung one cannot hold every connection."""
        if (pool := self._pools.get((library, site.name))) is None:
            options = {"proxy": _proxy(site) if self._options.get("trust_env", True) else None}
            pool = getattr(library, self._POOL)(**options | self._options)
            pool = self._pools.setdefault((library, site.name), pool)
        return pool

    def _take_pools(self) -> list[Any]:
        pools, self._pools = self._pools, {}
        return [self._given] if self._given else list(pools.values())


def _proxy(site: Site) -> str | None:
    """httpx reads `HTTPS_PROXY` and its like only for a client that was given no transport."""
    (scheme, host, port), proxies = site.origin, getproxies()
    url = proxies.get(scheme) or proxies.get("all")
    if not url or proxy_bypass(f"{host}:{port}"):
        return None
    return url if "://" in url else f"http://{url}"


class Transport(_Base):
    """Sends each request of an `httpx.Client` or an `httpx2.Client` to one of a group's endpoints.

    endpoints = {"eu": "https://eu.example.com", "us": "https://us.example.com"}
    http = httpx.Client(transport=Transport(Client(), "search", endpoints))
    http.get("http://search/items?q=tea")
    """

    _POOL = "HTTPTransport"

    def handle_request(self, request: Any) -> Any:
        exchange = Exchange(self._route, request)
        while True:
            pool, sent = self._next(exchange)
            try:
                response = pool.handle_request(sent)
            except BaseException as error:
                if not exchange.caught(error):
                    raise
            else:
                if not exchange.declined(response):
                    return exchange.deliver(response, is_async=False)
                response.close()

    def close(self) -> None:
        """Close the connections. The trustmon client stays open."""
        for pool in self._take_pools():
            pool.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class AsyncTransport(_Base):
    """The same for an `AsyncClient`."""

    _POOL = "AsyncHTTPTransport"

    async def handle_async_request(self, request: Any) -> Any:
        exchange = Exchange(self._route, request)
        while True:
            pool, sent = self._next(exchange)
            try:
                response = await pool.handle_async_request(sent)
            except BaseException as error:
                if not exchange.caught(error):
                    raise
            else:
                if not exchange.declined(response):
                    return exchange.deliver(response, is_async=True)
                await response.aclose()

    async def aclose(self) -> None:
        for pool in self._take_pools():
            await pool.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()
