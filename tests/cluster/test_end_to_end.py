from uuid import uuid4

import pytest

from monitor import TrustMonitor
from monitor.cluster.producer import CallProducer
from monitor.settings.cluster import ClusterSettings
from tests.cluster.processes import WorkerProcess
from tests.cluster.rig import some_calls
from tests.grafana.paging import follow_an_incident, paging
from tests.servers import wait_until
from tests.servers.trustmon import Serve


async def test_prometheus_reads_the_embedded_engines_trust_and_an_incident_pages(
    kafka, redis, tmp_path
):
    calls, name = some_calls(50_000), uuid4().hex
    embedded = TrustMonitor()
    embedded.observe(calls)
    expected = {row["service"]: row["trust"] for row in embedded.services().to_pylist()}
    assert len(set(expected.values())) == 12

    async with CallProducer(ClusterSettings(kafka=kafka.address, topic=name)) as producer:
        await producer.send(calls)
    options = ["--kafka", kafka.address, "--redis", redis.url, "--topic", name, "--namespace", name]
    worker = WorkerProcess(tmp_path / "worker", *options).launch()
    try:
        with (
            Serve(tmp_path / "front", *options) as front,
            Serve(tmp_path / "second", *options) as second,
            paging(tmp_path, front, second, honor_labels=True) as watch,
        ):

            def is_scraped():
                scraped = watch.prometheus.query("trustmon_service_trust")
                trust = {labels["service"]: value for labels, value in scraped}
                assert trust == pytest.approx(expected, abs=1e-12)
                return True

            wait_until(lambda: front.get("/v1/status")["accepted"] == len(calls), 240)
            wait_until(is_scraped)
            follow_an_incident(front, watch, start=calls["time"][-1].as_py())
    finally:
        code = worker.stop()
    assert code == 0
    assert "Traceback" not in worker.log.read_text()
