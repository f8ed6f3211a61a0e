"""Shared trust, its interval, and the ranks that follow from it."""

import numpy as np
import pytest

from monitor import TrustMonitor
from tests.engine.alerts.scenes import Scene
from tests.engine.streams import START, row, traffic, trust


@pytest.mark.parametrize("calls_each", [30, 600])
def test_the_interval_covers_the_true_chance_nine_times_in_ten(calls_each):
    chances = np.random.default_rng(0).uniform(0.3, 0.99, 500)
    monitor = TrustMonitor()
    monitor.observe(traffic(500 * calls_each, services=500, good=lambda _, s: chances[s], rate=500))
    services = monitor.services().to_pylist()
    covered = [s["low"] <= chances[int(s["service"][1:])] <= s["high"] for s in services]
    assert 0.85 <= np.mean(covered) <= 0.95
    assert all(s["low"] <= s["trust"] <= s["high"] for s in services)


@pytest.mark.parametrize("users", [1, 12, 200])
@pytest.mark.parametrize(("before", "after"), [(1, 0), (0, 1)])
def test_an_outage_or_a_recovery_shows_within_ten_calls(users, before, after):
    monitor = TrustMonitor()
    monitor.observe(traffic(5000, users=users, services=1, good=before))
    monitor.observe(traffic(10, users=users, services=1, good=after, start=START + 500, seed=1))
    assert trust(monitor) == pytest.approx(after, abs=0.1)


def hourly(outcomes):
    monitor, times = TrustMonitor(), START + 3600 * np.arange(len(outcomes))
    monitor.observe({"service": "s0", "time": times, "ok": outcomes, "response_time": 0.1})
    return monitor


def test_a_rarely_called_service_is_not_trusted_for_what_it_did_weeks_ago():
    assert trust(hourly([True] * 1000 + ([True] * 9 + [False]) * 6)) < 0.92


def test_two_lucky_calls_do_not_end_the_long_trouble_of_a_rarely_called_service():
    trouble = [True] * 300 + ([False] * 5 + [True]) * 10 + [False] * 3
    assert trust(hourly(trouble + [True] * 2)) < 0.5
    assert trust(hourly(trouble + [True] * 8)) > 0.9


def test_ranks_put_what_works_before_the_unknown_and_that_before_what_is_down():
    calls = traffic(4000, services=4, good=lambda _, s: np.array([0.6, 1, 0.9, 0.3])[s])
    monitor = TrustMonitor()
    monitor.observe(calls | {"group": np.where(calls["service"] < "s2", "a", "b")})
    monitor.observe({"service": ["lucky"], "group": "b", "response_time": 0.01, "time": START})
    assert monitor.services()["service"].to_pylist() == ["s1", "s0", "s2", "lucky", "s3"]
    assert monitor.services()["rank"].to_pylist() == [1, 2, 1, 2, 3]


def test_a_near_tie_goes_to_the_faster_service_and_does_not_flap():
    calls = traffic(20_000, services=2, good=0.997)
    calls["response_time"][calls["service"] == "s0"] *= 2
    monitor, leaders = TrustMonitor(), []
    for start in range(0, 20_000, 200):
        monitor.observe({name: column[start : start + 200] for name, column in calls.items()})
        leaders.append(monitor.services()["service"][0].as_py())
    assert set(leaders[5:]) == {"s1"}


def test_quantiles_and_history_describe_the_recent_calls():
    calls = traffic(3000, services=1, rate=1)
    calls["ok"][2000:] = False
    monitor = TrustMonitor()
    monitor.observe(calls)
    service = row(monitor.services(), service="s0")
    real = np.quantile(calls["response_time"][:2000], [0.5, 0.9, 0.99])
    assert [service["p50"], service["p90"], service["p99"]] == pytest.approx(real, rel=0.1)
    history = dict(zip(service["history_times"], service["history"], strict=True))
    assert {
        value > 0.9 for time, value in history.items() if START + 100 < time < START + 1990
    } == {True}
    assert {value < 0.1 for time, value in history.items() if time > START + 2010} == {True}


def test_a_steady_time_just_under_a_second_reads_as_that():
    service = row(Scene(60).set("response_time", 0.99).play().services(), service="s0")
    assert [service["p50"], service["p99"]] == pytest.approx([0.99, 0.99], rel=0.005)


@pytest.mark.parametrize(("seconds", "shown"), [(60, 60), (86_400, 7200)])
def test_a_sparkline_fills_within_a_minute_and_never_spans_much_over_two_hours(seconds, shown):
    monitor = Scene(seconds, rate=3000 / seconds, services=1).play()
    times = row(monitor.services(), service="s0")["history_times"]
    assert len(times) > 30 and np.ptp(times) == pytest.approx(shown, rel=0.2)


def test_one_call_proves_nothing():
    monitor = TrustMonitor()
    monitor.observe({"service": ["lucky", "unlucky"], "ok": [True, False], "response_time": 0.1})
    lucky, unlucky = (row(monitor.services(), service=name) for name in ("lucky", "unlucky"))
    assert 0.05 < unlucky["trust"] < 0.5 < lucky["trust"] < 0.95 and lucky["state"] == "unknown"
