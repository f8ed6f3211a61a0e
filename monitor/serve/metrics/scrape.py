"""Answer a scrape."""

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
from monitor.serve.metrics.catalog import Family
from monitor.serve.metrics.pipeline import health_metrics, model_metrics, total_metrics
from monitor.serve.metrics.reading import Reading
from monitor.serve.metrics.scores import alert_metrics, score_metrics
from monitor.serve.metrics.webhooks import webhook_metrics
from monitor.serve.reads import Reads
from monitor.serve.responses import Reply

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"


@dataclass
class _Collected:
    metric: Metric

    def collect(self) -> list[Metric]:
        return [self.metric]


def _exposition(metrics: Iterator[Family | Metric]) -> Iterator[bytes]:
    for metric in metrics:
        for number, part in enumerate(metric.parts() if isinstance(metric, Family) else [metric]):
            text = generate_latest(_Collected(part))
            yield text.split(b"\n", 2)[2] if number else text  # HELP and TYPE stand once


class Scraper:
    """Builds every series anew at each scrape, so those of evicted names disappear."""

    def __init__(
        self, backend: Backend, reads: Reads, slow_lane: SlowLane, max_series: int
    ) -> None:
        self.skipped: Counter[str] = Counter({DROPPED.reason: 0})
        self._backend, self._reads = backend, reads
        self._slow_lane = slow_lane
        self._budget = Budget.of(max_series)
        self._requests: Counter[tuple[str, str]] = Counter()

    async def count_response(self, request: web.Request, response: web.StreamResponse) -> None:
        """Count an answer by its route, never by a path that the client made up."""
        resource = request.match_info.route.resource
        self._requests[resource.canonical if resource else "other", str(response.status)] += 1

    async def scrape(self, _: web.Request) -> web.Response:
        return (await self._reads.share(Scraper, self._reply)).response()

    async def _reply(self) -> Reply:
        reading = await self._reads.query(Scraper, lambda shards: Reading.of(shards, self._budget))
        return Reply(await self._reads.write(_exposition(self._metrics(reading))), CONTENT_TYPE)

    def _metrics(self, reading: Reading) -> Iterator[Family | Metric]:
        health, scores = self._backend.health(), self._slow_lane.scores
        methods = scores.services if scores else None
        return chain(
            () if health.stale else score_metrics(reading, methods, self._budget),
            alert_metrics(reading.alerts),
            model_metrics(reading.accuracy, scores, self._slow_lane.scored_at),
            total_metrics(reading.totals),
            health_metrics(health),
            webhook_metrics(reading.receivers, time.time()),
            [Family("http_requests_total", [(*key, n) for key, n in self._requests.items()])],
            [Family("rows_skipped_total", list(self.skipped.items()))],
            PROCESS_COLLECTOR.collect(),
        )
