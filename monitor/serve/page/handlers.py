"""The page's routes."""

import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from functools import partial
from urllib.parse import unquote, urlencode

from aiohttp import web
from msgspec.structs import astuple

from monitor.errors import InputError, TrustmonError
from monitor.runtime.backend import Backend
from monitor.runtime.slow_lane import SlowLane
from monitor.serve.page import details, timeline
from monitor.serve.page.choice import Choice
from monitor.serve.page.period import CUSTOM, zone_of
from monitor.serve.page.ranking import ranking
from monitor.serve.page.rendering import HTML_TYPE, STATIC, render_pieces
from monitor.serve.page.scene import Row, Scene
from monitor.serve.page.silences import show_silences
from monitor.serve.reads import Reads
from monitor.serve.refusals import status_of
from monitor.serve.responses import Reply
from monitor.settings import Settings
from monitor.trust_monitor import TrustMonitor

ZONE_COOKIE = "trustmon-zone"
POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'"
)


def routes(
    backend: Backend, reads: Reads, slow_lane: SlowLane, settings: Settings
) -> list[web.AbstractRouteDef]:
    """The routes to add to the server."""

    def live_ranking(scene: Scene, choice: Choice) -> Row:
        return ranking(scene, choice, slow_lane.scores and slow_lane.scores.services)

    async def show(view: str, fill: Callable[[Scene, Choice], Row], request: web.Request) -> Row:
        choice = _choice_of(request)

        def read(shards: Sequence[TrustMonitor]) -> Row:
            scene = Scene(shards)
            frame = {"totals": scene.totals, "firing": len(scene.firing), "choice": choice}
            frame["pressing"] = scene.pressing
            if not scene.totals.accepted:
                return frame | {"view": "empty"}
            return frame | {"view": view, "period": choice.period(scene.now)} | fill(scene, choice)

        return await reads.query((view, *map(bool, astuple(choice))), read)

    async def explain(request: web.Request) -> Row:
        context = await show("explanation", lambda *_: {}, request)
        name, period = context["choice"].name, context.get("period")
        context |= {"name": name, "explanation": None}
        span = {"start": period.start, "end": None if period.open else period.end} if period else {}
        try:
            return context | {"explanation": await slow_lane.explain(name, **span)}
        except InputError as error:
            return context | {"refusal": str(error)}

    async def silences(request: web.Request) -> Row:
        frame = await show("silences", lambda *_: {}, request)
        return frame | await show_silences(reads, request)

    def page(path: str, read: Callable[[web.Request], Awaitable[Row]]) -> web.RouteDef:
        async def reply(request: web.Request) -> Reply:
            try:
                status, context = 200, await read(request)
            except TrustmonError as error:
                status, context = status_of(error), {"view": "problem", "problem": str(error)}
            health = backend.health()
            # The range goes with the reader from one view to the next.
            kept = context["period"].query() if context.get("period") else {}
            html = render_pieces(
                "page",
                **context,
                live=True,
                address=partial(_address, kept),
                kept=urlencode(kept),
                report=_report_query(context),
                wall_time=time.time(),
                troubles=health.problems,
                stale=health.doubt(settings.alerts.stream_timeout),
                origin=f"{request.scheme}://{request.host}",
                has_methods=settings.methods.enabled,
                needs_token=settings.serve.has_tokens,
            )
            pieces = await reads.write(map(str.encode, html))
            return Reply(pieces, HTML_TYPE, {"Content-Security-Policy": POLICY}, status)

        async def handle(request: web.Request) -> web.Response:
            address = request.host, request.raw_path, request.cookies.get(ZONE_COOKIE)
            return (await reads.share(address, partial(reply, request))).response()

        return web.get(path, handle)

    return [
        page("/", partial(show, "ranking", live_ranking)),
        page("/service", partial(show, "service", details.service)),
        page("/callers", partial(show, "callers", details.callers)),
        page("/alerts", partial(show, "alerts", timeline.alerts)),
        page("/silences", silences),
        page("/explanation", explain),
        web.static("/static", STATIC),
    ]


def _choice_of(request: web.Request) -> Choice:
    """The address, with the zone that the reader prefers unless it names another."""
    with suppress(InputError):  # a browser may know a zone that this machine does not
        if zone := unquote(request.cookies.get(ZONE_COOKIE, "")):
            zone_of(zone)
            return Choice.of({"tz": zone} | dict(request.query))
    return Choice.of(request.query)


def _report_query(context: Row) -> dict[str, str]:
    """The report on what the view shows: its range, and its service or group."""
    choice, period = context.get("choice", Choice()), context.get("period")
    service = choice.name if context["view"] == "service" else choice.service
    query = {"tz": choice.zone, "service": service, "group": choice.group}
    if period and period.start:
        query |= period._replace(name=CUSTOM).query()
    return {name: value for name, value in query.items() if value}


def _address(kept: dict[str, str], view: str, /, **query: object) -> str:
    """Relative, so that the page also works under a proxy's prefix."""
    # A choice changes only the ranking's table, which the incidents may push out of sight.
    path, anchor = ("./", "#filters" * bool(query)) if view == "ranking" else (view, "")
    if not view.startswith("v1/") and not query.keys() & {"range", "from", "to"}:
        query |= kept
    return f"{path}?{urlencode(query)}{anchor}" if query else path
