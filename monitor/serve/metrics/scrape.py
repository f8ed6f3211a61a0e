"""Answer a scrape."""

import asyncio
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain

from aiohttp import web
from prometheus_client import PROCESS_COLLECTOR, generate_latest
from prometheus_client.core import Metric

from monitor.inputs.rows import DROPPED
from monitor.runtime.backend import Backend
from monitor.runtime.slow_lane import SlowLane
from monitor.serve.metrics.budget import Budget
from monitor.serve.metrics.catalog import family
from monitor.serve.metrics.pipeline import health_metrics, model_metrics, total_metrics
from monitor.serve.metrics.reading import Reading
from monitor.serve.metrics.scores import alert_metrics, score_metrics
from monitor.serve.metrics.webhooks import webhook_metrics

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"


@dataclass
class _Collected:
    metrics: Iterator[Metric]

    def collect(self) -> Iterator[Metric]:
        return self.metrics


class Scraper:
    """Builds every series anew at each scrape, so those of evicted names disappear."""

    def __init__(self, backend: Backend, slow_lane: SlowLane, max_series: int) -> None:
        self.skipped: Counter[str] = Counter({DROPPED.reason: 0})
        self._backend = backend
        self._slow_lane = slow_lane
        self._budget = Budget.of(max_series)
        self._requests: Counter[tuple[str, str]] = Counter()
        self._one_at_a_time = asyncio.Lock()

    async def count_response(self, request: web.Request, response: web.StreamResponse) -> None:
        """Count an answer by its route, never by a path that the client made up."""
        resource = request.match_info.route.resource
        self._requests[resource.canonical if resource else "other", str(response.status)] += 1

    async def scrape(self, _: web.Request) -> web.Response:
        async with self._one_at_a_time:
            reading = await self._backend.read(lambda shards: Reading.of(shards, self._budget))
            text = await asyncio.to_thread(generate_latest, _Collected(self._metrics(reading)))
        return web.Response(body=text, headers={"Content-Type": CONTENT_TYPE})

    def _metrics(self, reading: Reading) -> Iterator[Metric]:
        health, scores = self._backend.health(), self._slow_lane.scores
        methods = scores.services if scores else None
        return chain(
            () if health.stale else score_metrics(reading, methods, self._budget),
            alert_metrics(reading.alerts),
            model_metrics(reading.accuracy, scores, self._slow_lane.scored_at),
            total_metrics(reading.totals),
            health_metrics(health),
            webhook_metrics(reading.receivers, time.time()),
            [family("http_requests_total", ((*key, n) for key, n in self._requests.items()))],
            [family("rows_skipped_total", list(self.skipped.items()))],
            PROCESS_COLLECTOR.collect(),
        )
