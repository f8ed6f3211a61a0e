"""The routes that answer about the past."""

import asyncio
from collections.abc import Callable
from typing import Any

from aiohttp import web

from monitor.inputs.moments import read_zone
from monitor.runtime.backend import Backend
from monitor.serve.page.rendering import STANDALONE_POLICY
from monitor.serve.parameters import HistoryParameters, ReportParameters, read_parameters
from monitor.serve.period import files
from monitor.serve.period.wording import Summary
from monitor.serve.responses import json_response
from monitor.views.report import report
from monitor.views.shards import Shards, owner_of
from monitor.views.totals import latest_time


def period_routes(backend: Backend, stream_timeout: float) -> web.RouteTableDef:
    """Build the GET routes of history and of the report."""
    routes = web.RouteTableDef()

    async def read(query: Callable[[Shards], dict[str, Any]]) -> dict[str, Any]:
        document = await backend.read(lambda shards: query(shards) | {"time": latest_time(shards)})
        return document | {"stale": backend.health().doubt(stream_timeout)}

    @routes.get("/v1/history")
    async def history(request: web.Request) -> web.Response:
        asked = read_parameters(request, HistoryParameters)
        service, period = asked.service, await asyncio.to_thread(asked.period)

        def query(shards: Shards) -> dict[str, Any]:
            points = owner_of(shards, service).history(service, *period, asked.step)
            return {"service": service, "points": points}

        return await asyncio.to_thread(json_response, await read(query))

    @routes.get("/v1/report")
    async def period_report(request: web.Request) -> web.Response:
        asked = read_parameters(request, ReportParameters)
        period = await asyncio.to_thread(asked.period)
        charts = asked.charts or asked.format == "html"
        document = await read(lambda s: report(s, *period, asked.group, asked.service, charts))
        return await asyncio.to_thread(_respond, document, asked)

    return routes


def _respond(document: dict[str, Any], asked: ReportParameters) -> web.Response:
    if asked.format == "json":
        return json_response(document)
    summary = Summary(document, read_zone(asked.tz))
    if asked.format == "csv":
        headers = {"Content-Disposition": 'attachment; filename="report.csv"'}
        body = files.csv(summary)
        return web.Response(body=body, content_type="text/csv", charset="utf-8", headers=headers)
    headers = {"Content-Security-Policy": STANDALONE_POLICY}
    return web.Response(text=files.html(summary), content_type="text/html", headers=headers)
