"""The routes that describe the server itself."""

from importlib.metadata import version
from importlib.resources import files

from aiohttp import web

from monitor.errors import UnavailableError
from monitor.runtime.backend import Backend
from monitor.serve.reads import Reads
from monitor.serve.responses import json_response
from monitor.trust_monitor import Totals
from monitor.views.shards import Shards
from monitor.views.totals import sum_totals
from monitor.views.users import list_users, wrong_clocks


def status_routes(backend: Backend, reads: Reads) -> web.RouteTableDef:
    """Build the probes, the durable totals and the API's description."""
    routes, release = web.RouteTableDef(), version("trustmon")

    @routes.get("/healthz")
    async def alive(_: web.Request) -> web.Response:
        return json_response({"alive": True})

    @routes.get("/readyz")
    async def ready(_: web.Request) -> web.Response:
        # A probe needs no token, so it names what is away and leaves the details to /v1/status.
        if away := [name for name, problem in backend.health().dependencies.items() if problem]:
            raise UnavailableError(f"waiting for {' and '.join(away)}: /v1/status says why")
        return json_response({"ready": True})

    @routes.get("/v1/status")
    async def status(_: web.Request) -> web.Response:
        totals, clocks = await reads.query(status, _totals_and_clocks)
        health = backend.health()
        return json_response(
            {
                "accepted": totals.accepted,
                "rejected": sum(totals.rejected.values()),
                "rejected_by_reason": totals.rejected,
                "duplicates": totals.duplicates,
                "late": totals.late,
                "clock_offsets": clocks,
                "tracked": totals.rows,
                "evicted": totals.evicted,
                "time": totals.time,
                "last_call": health.last_call or None,
                "ready": not health.problems,
                "problems": health.problems,
                "stale": reads.doubt(),
                "lag": health.lag,
                "missing": health.missing,
                "shards": len(health.shards),
                "state_bytes": health.stored_bytes,
                "version": release,
            }
        )

    @routes.get("/openapi.yaml")
    async def description(_: web.Request) -> web.Response:
        text = files(__package__).joinpath("openapi.yaml").read_text("utf-8")
        return web.Response(text=text, content_type="application/yaml")

    return routes


def _totals_and_clocks(shards: Shards) -> tuple[Totals, dict[str, float]]:
    totals = sum_totals(shards)
    return totals, wrong_clocks(list_users(shards), totals.time)
