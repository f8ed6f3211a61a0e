from uuid import uuid4

import pytest
import requests

from monitor import TrustMonitor
from monitor.cluster.producer import CallProducer
from monitor.inputs.calls import concat_calls
from monitor.methods import METHODS
from monitor.settings.cluster import ClusterSettings
from replay.simulation import Simulation
from tests.cluster.processes import WorkerProcess
from tests.servers import wait_until
from tests.servers.trustmon import Serve


async def test_a_cluster_scores_and_explains_as_the_library_does(kafka, redis, tmp_path):
    simulation, name = Simulation("context", 0), uuid4().hex
    calls, faulty = (
        concat_calls(list(simulation.stream()))[-10_000:],
        simulation.episodes[0].services[0],
    )
    library = TrustMonitor()
    library.observe(calls)
    expected = library.methods().services.sort_by("service").to_pydict()

    async with CallProducer(ClusterSettings(kafka=kafka.address, topic=name)) as producer:
        await producer.send(calls)
    options = ["--kafka", kafka.address, "--redis", redis.url, "--topic", name, "--namespace", name]
    (config := tmp_path / "trustmon.toml").write_text("[methods]\ninterval = 1")
    worker = WorkerProcess(tmp_path / "worker", *options).launch()
    try:
        with Serve(tmp_path / "front", *options, "--config", str(config)) as front:
            seen = f"trustmon_slow_lane_samples {float(sum(expected['samples']))}"
            wait_until(lambda: front.get("/v1/status")["accepted"] == len(calls), 240)
            wait_until(lambda: seen in requests.get(f"{front.url}/metrics", timeout=60).text, 240)
            for method in METHODS:
                ranked = front.get("/v1/services", method=method)["services"]
                scores = [row["score"] for row in sorted(ranked, key=lambda row: row["service"])]
                assert scores == pytest.approx(expected[method])
            answer = front.get("/v1/explain", service=faulty)
            assert answer["findings"][0]["where"] == {"version": ["v2"]}
            assert answer["summary"] == library.explain(faulty)["summary"]
    finally:
        worker.stop()
