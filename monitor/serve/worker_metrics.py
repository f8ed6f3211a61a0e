"""A worker's one route."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from logging import getLogger

from aiohttp import web
from prometheus_client import generate_latest

from monitor.cluster.metrics import REGISTRY
from monitor.serve.access import add_safety_headers, guard_access
from monitor.serve.connections import running
from monitor.serve.metrics.scrape import CONTENT_TYPE
from monitor.serve.refusals import explain_errors
from monitor.settings.serve import ServeSettings


@asynccontextmanager
async def exporting(settings: ServeSettings) -> AsyncIterator[None]:
    """Serve `/metrics` at `settings.listen`, under the same tokens as a front."""

    async def scrape(_: web.Request) -> web.Response:
        return web.Response(body=generate_latest(REGISTRY), headers={"Content-Type": CONTENT_TYPE})

    app = web.Application(middlewares=[explain_errors, guard_access(settings)])
    app.on_response_prepare.append(add_safety_headers)
    app.router.add_get("/metrics", scrape)
    async with running(app) as connections:
        getLogger(__name__).info(
            "Metrics at %s/metrics", await connections.listen(*settings.address)
        )
        yield
