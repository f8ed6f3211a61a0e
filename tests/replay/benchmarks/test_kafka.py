from importlib.util import find_spec

import pytest

from monitor.errors import TrustmonError
from replay.benchmarks.frame import Bench
from replay.benchmarks.kafka import run
from tests.servers import free_port


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_the_case_measures_real_workers_and_leaves_no_state(kafka, redis, tmp_path, monkeypatch):
    monkeypatch.setenv("TRUSTMON_CLUSTER_KAFKA", kafka.address)
    monkeypatch.setenv("TRUSTMON_CLUSTER_REDIS", redis.url)
    *rates, takeover = run(Bench(tmp_path, "smoke"))
    peers = sorted(rate.peer.name for rate in rates if rate.ratio > 0)
    assert peers == ["Quix Streams"] * bool(find_spec("quixstreams")) + ["stock Faust"] * 3
    assert takeover.value > 5  # most of the session timeout, or no shard had to move
    assert redis.client().keys("trustmon:bench-*") == []


def test_without_its_servers_the_case_says_how_to_start_them(tmp_path, monkeypatch):
    monkeypatch.setenv("TRUSTMON_CLUSTER_KAFKA", f"127.0.0.1:{free_port()}")
    monkeypatch.setenv("TRUSTMON_CLUSTER_REDIS", f"redis://127.0.0.1:{free_port()}")
    with pytest.raises(TrustmonError, match="make stack-up"):
        next(run(Bench(tmp_path, "smoke")))
