from uuid import uuid4

import pytest

from monitor import TrustMonitor
from monitor.cluster.producer import CallProducer
from monitor.settings.cluster import ClusterSettings
from tests.cluster.processes import WorkerProcess
from tests.cluster.rig import some_calls
from tests.servers import Prometheus, wait_until
from tests.servers.trustmon import Serve


async def test_prometheus_reads_the_trust_that_the_embedded_engine_gives(kafka, redis, tmp_path):
    calls, name = some_calls(50_000), uuid4().hex
    embedded = TrustMonitor()
    embedded.observe(calls)
    expected = {row["service"]: row["trust"] for row in embedded.services().to_pylist()}
    assert max(expected.values()) - min(expected.values()) > 0.2

    async with CallProducer(ClusterSettings(kafka=kafka.address, topic=name)) as producer:
        await producer.send(calls)
    options = ["--kafka", kafka.address, "--redis", redis.url, "--topic", name, "--namespace", name]
    worker = WorkerProcess(tmp_path / "worker", *options).launch()
    try:
        with (
            Serve(tmp_path / "front", *options) as front,
            Prometheus.scraping(tmp_path / "prometheus", front.address) as prometheus,
        ):

            def is_scraped():
                scraped = prometheus.query("trustmon_service_trust")
                trust = {labels["service"]: value for labels, value in scraped}
                assert trust == pytest.approx(expected, abs=1e-12)
                return True

            wait_until(lambda: front.get("/v1/status")["accepted"] == len(calls), 240)
            wait_until(is_scraped)
    finally:
        code = worker.stop()
    assert code == 0
    assert "Traceback" not in worker.log.read_text()
