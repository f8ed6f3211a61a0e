from replay.benchmarks.frame import Bench
from replay.benchmarks.history import run


def test_costs_have_their_peer_and_the_reports_are_timed(tmp_path):
    results = list(run(Bench(tmp_path, "smoke")))
    assert sum(result.peer is not None for result in results) == 4
    # So few calls may fill no page, which leaves a size at zero.
    assert all(result.value > 0 for result in results if result.unit in ("s", "ms"))
