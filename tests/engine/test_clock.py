import numpy as np
import pyarrow as pa
import pytest

from monitor import TrustMonitor
from monitor.inputs.calls import Batch
from monitor.inputs.validation import validate
from tests.engine.streams import START, row, traffic

YEAR = 365 * 86_400


def test_a_future_time_is_held_at_its_arrival():
    monitor = TrustMonitor(clock=lambda: START)
    monitor.observe({"service": ["a"], "time": START + YEAR, "response_time": 0.1})
    assert monitor.totals().time == START


def test_a_late_call_counts_in_totals_and_leaves_the_scores_alone():
    monitor = TrustMonitor()
    monitor.observe(traffic(500))
    now, before = monitor.totals().time, row(monitor.services(), service="s0")
    with pytest.warns(UserWarning, match="sort"):
        monitor.observe(traffic(200, good=0, start=START - 86_400))
    after = row(monitor.services(), service="s0")
    assert (monitor.totals().time, monitor.totals().late) == (now, 200)
    assert after["failures"] > 20 == before["failures"] + 20
    for column in ("trust", "low", "last_seen", "history", "p90"):
        assert after[column] == before[column]


def test_old_calls_are_the_best_evidence_of_a_service_that_has_no_newer_ones():
    monitor = TrustMonitor()
    monitor.observe(traffic(500))
    monitor.observe(traffic(100, good=0.5, start=START - 86_400) | {"service": "old"})
    old = row(monitor.services(), service="old")
    assert old["trust"] == pytest.approx(0.5, abs=0.15) and not monitor.alerts()
    assert old["last_seen"] == max(old["history_times"]) == pytest.approx(START - 86_390, abs=1)


@pytest.mark.parametrize("error", [YEAR, -YEAR])
def test_one_wrong_clock_ages_no_evidence_and_silences_no_alert(error):
    calls = traffic(8000)
    calls["ok"][6000:] = calls["service"][6000:] != "s0"
    calls["user"][0] = "u0"
    right, wrong = TrustMonitor(), TrustMonitor()
    right.observe(calls)
    wrong.observe(calls | {"time": calls["time"] + error * (calls["user"] == "u3")})
    assert wrong.totals().time == pytest.approx(right.totals().time, abs=1)
    assert wrong.services()["low"].to_pylist() == pytest.approx(
        right.services()["low"].to_pylist(), abs=0.001
    )
    assert row(wrong.alerts(), kind="TrustDrop")["subject"] == "s0"


@pytest.mark.parametrize("users", [1, 3])
def test_a_sparse_stream_is_followed(users):
    monitor = TrustMonitor()
    calls = traffic(200, users=users, rate=1 / 3600)
    monitor.observe(calls)
    assert monitor.totals().time >= calls["time"][-5]


def test_a_real_pause_is_followed_and_widens_the_intervals():
    monitor = TrustMonitor()
    monitor.observe(traffic(2000))
    before = row(monitor.services(), service="s4")
    monitor.observe(traffic(20, services=1, start=START + 86_400))
    after = row(monitor.services(), service="s4")
    assert before["low"] > 0.95 and after["low"] < 0.1
    assert after["trust"] == before["trust"]


def test_a_partition_that_runs_ahead_stops_at_the_horizon():
    monitor = TrustMonitor()
    monitor.observe(traffic(500))
    ahead = validate(
        traffic(500, start=START + 86_400), monitor.settings.inputs, START + YEAR
    ).calls
    monitor.learn(Batch(ahead.append_column("horizon", pa.array(np.full(500, START + 60)))))
    assert monitor.totals().time == START + 60


def test_a_sparse_user_is_followed_once_the_others_have_gone():
    monitor = TrustMonitor()
    monitor.observe({"service": ["s0"], "user": "laptop", "time": START, "response_time": 0.1})
    calls = traffic(50, users=1, rate=1 / 600)
    monitor.observe(calls)
    assert monitor.totals().time >= calls["time"][-2]


def test_times_may_start_at_zero():
    monitor = TrustMonitor()
    monitor.observe({"service": "a", "time": [0, 0, 1000, 2000], "response_time": 0.1})
    assert monitor.totals().time == 2000


def test_one_busy_user_is_soon_followed_after_a_pause():
    monitor = TrustMonitor()
    monitor.observe(traffic(500))
    monitor.observe(traffic(500, users=1, start=START + 86_400))
    assert monitor.totals().time > START + 86_400


def test_the_first_job_to_meet_an_outage_after_a_pause_is_not_blamed_for_it():
    monitor, numbers = TrustMonitor(), np.arange(30)
    for turn in range(54):
        for job in range(3):
            calls = {"service": numbers % 5, "user": job, "group": "api", "response_time": 0.05}
            times = START + 900 * turn + 20 * job + numbers / 3
            monitor.observe(calls | {"time": times, "status": 503 if turn >= 50 else 200})
    paged = [alert["kind"] for alert in monitor.alerts().to_pylist() if alert["paged"]]
    assert paged == ["GroupFailing"]
