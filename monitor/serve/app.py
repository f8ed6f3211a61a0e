"""Put the routes, the guards and the background work together."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable

from aiohttp import web

from monitor.runtime.backend import Backend
from monitor.runtime.reloading import Reloader
from monitor.runtime.slow_lane import SlowLane
from monitor.serve.access import add_safety_headers, guard_access
from monitor.serve.agent import Agent
from monitor.serve.bodies import HANDLER_ARGUMENTS
from monitor.serve.intake import Intake
from monitor.serve.metrics.scrape import Scraper
from monitor.serve.page import routes as page_routes
from monitor.serve.page import show_errors
from monitor.serve.period.routes import period_routes
from monitor.serve.queries import query_routes
from monitor.serve.reads import Reads
from monitor.serve.refusals import explain_errors
from monitor.serve.reports import report_routes
from monitor.serve.silences import silence_routes
from monitor.serve.status import status_routes
from monitor.settings import Settings


def build_app(
    backend: Backend,
    settings: Settings,
    clock: Callable[[], float] = time.time,
    reloader: Reloader | None = None,
) -> web.Application:
    """Build the server. It starts and stops the backend and the slow lane with itself.

    `clock` says when calls arrive.
    """
    slow_lane = SlowLane(backend, settings.methods)
    reads = Reads(backend, settings.alerts.stream_timeout)
    scraper = Scraper(backend, reads, slow_lane, settings.serve.max_series)
    intake = Intake(backend, settings, clock, scraper.skipped)

    def reconfigure(reloaded: Settings) -> None:
        intake.inputs = reloaded.inputs
        backend.reconfigure(reloaded)

    async def run_in_background(_: web.Application) -> AsyncIterator[None]:
        await backend.start()
        tasks = [asyncio.create_task(slow_lane.run())]
        if reloader:
            tasks.append(asyncio.create_task(reloader.run(reconfigure)))
        yield
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)
        await backend.stop()

    app = web.Application(
        middlewares=[show_errors, explain_errors, guard_access(settings.serve)],
        handler_args=HANDLER_ARGUMENTS,
    )
    app.cleanup_ctx.append(run_in_background)
    if listen := settings.serve.agent_listen:
        app.cleanup_ctx.append(Agent(backend, settings, listen).run)
    app.on_response_prepare.extend([add_safety_headers, scraper.count_response])
    app.add_routes(report_routes(backend, intake))
    app.add_routes(query_routes(reads, slow_lane))
    app.add_routes(period_routes(reads))
    app.add_routes(silence_routes(backend, reads))
    app.add_routes(status_routes(backend, reads))
    app.add_routes(page_routes(backend, reads, slow_lane, settings))
    app.router.add_get("/metrics", scraper.scrape)
    return app
