from replay.benchmarks.frame import Bench
from replay.benchmarks.page import run


def test_every_view_and_the_report_are_timed(tmp_path):
    results = list(run(Bench(tmp_path, "smoke")))
    assert {result.what.split()[0].rstrip(",") for result in results} == {
        *("ranking", "search", "service", "callers", "alerts", "report")
    }
    assert all(result.value > 0 for result in results)
