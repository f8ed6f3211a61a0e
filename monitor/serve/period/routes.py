"""The routes that answer about the past."""

import asyncio
from collections.abc import Iterator
from functools import partial

import pyarrow as pa
from aiohttp import web

from monitor.inputs.moments import read_zone
from monitor.serve.answers import Document, answer
from monitor.serve.page.rendering import HTML_TYPE, STANDALONE_POLICY
from monitor.serve.parameters import HistoryParameters, ReportParameters, read_parameters
from monitor.serve.period import files
from monitor.serve.period.wording import Summary
from monitor.serve.reads import Reads
from monitor.serve.responses import row_pieces
from monitor.views.report import report_tables
from monitor.views.shards import Shards, owner_of


def period_routes(reads: Reads) -> web.RouteTableDef:
    """Build the GET routes of history and of the report."""
    routes = web.RouteTableDef()

    @routes.get("/v1/history")
    async def history(request: web.Request) -> web.Response:
        asked = read_parameters(request, HistoryParameters)
        service, period = asked.service, await asyncio.to_thread(asked.period)

        def query(shards: Shards) -> Document:
            points = owner_of(shards, service).history(service, *period, asked.step)
            return {"service": service, "points": points}

        return await answer(reads, request, query)

    @routes.get("/v1/report")
    async def period_report(request: web.Request) -> web.Response:
        asked = read_parameters(request, ReportParameters)
        period = await asyncio.to_thread(asked.period)
        charts = asked.charts or asked.format == "html"

        def query(shards: Shards) -> Document:
            return report_tables(shards, *period, asked.group, asked.service, charts)

        if asked.format == "json":
            return await answer(reads, request, query)
        write, content_type, headers = _FILES[asked.format]
        return await answer(reads, request, query, partial(write, asked.tz), content_type, headers)

    return routes


def _csv(zone: str | None, document: Document) -> Iterator[bytes]:
    yield (header := files.csv([], read_zone(zone)))
    for rows in row_pieces(document["services"]):
        yield files.csv(rows, read_zone(zone)).removeprefix(header)


def _html(zone: str | None, document: Document) -> Iterator[bytes]:
    plain = dict(document)
    for name, value in document.items():
        if isinstance(value, pa.Table):
            plain[name] = []
            for rows in row_pieces(value):
                plain[name] += rows
                yield b""
    yield from map(str.encode, files.html_pieces(Summary(plain, read_zone(zone))))


_FILES = {
    "csv": (
        _csv,
        "text/csv; charset=utf-8",
        {"Content-Disposition": 'attachment; filename="report.csv"'},
    ),
    "html": (_html, HTML_TYPE, {"Content-Security-Policy": STANDALONE_POLICY}),
}
