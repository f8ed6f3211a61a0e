import pytest

from replay.benchmarks.frame import Bench
from replay.benchmarks.logs import run
from replay.benchmarks.telemetry.lines import LINES
from replay.benchmarks.telemetry.traffic import requests
from tests.inputs.logs.reading import column, read


@pytest.mark.parametrize("name", LINES)
def test_each_log_tells_of_the_requests_that_it_was_written_from(name):
    sent = list(requests(200, seed=0))
    attempts = [a for r in sent for a in (r.attempts if "nginx" in name else r.attempts[-1:])]
    batch = read(*map(LINES[name], sent))
    assert column(batch, "status") == [attempt.status for attempt in attempts]
    assert column(batch, "response_time") == pytest.approx(
        [attempt.milliseconds / 1000 for attempt in attempts], abs=1e-4
    )


@pytest.mark.slow
def test_a_log_is_timed_against_the_same_calls_as_json(tmp_path):
    replay, tail = run(Bench(tmp_path, "smoke"))
    assert replay.ratio > 0 and replay.at_most == 1.5 and tail.ratio > 0
