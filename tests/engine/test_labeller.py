import numpy as np
import pytest

from monitor import TrustMonitor
from monitor.settings import Settings
from tests.engine.streams import START, personal, row, traffic, trust


@pytest.mark.parametrize(
    ("call", "good"),
    [
        ({"response_time": 0.3}, 1),
        ({"response_time": 0.3001}, 0),
        ({"response_time": 0}, 1),
        ({"response_time": 0.001, "ok": False}, 0),
        ({"response_time": 0.1, "throughput": 50}, 1),
        ({"response_time": 0.1, "throughput": 49}, 0),
    ],
)
def test_the_label_turns_at_the_objective(call, good):
    monitor = TrustMonitor(Settings(objectives={"response_time": 0.3, "throughput": 50}))
    monitor.observe({"service": ["a"], **call})
    assert monitor.services()["good"].to_pylist() == [good]


def test_a_services_objective_wins_over_its_groups_and_the_default():
    objectives = {
        "response_time": 2,
        "groups": {"g": {"response_time": 3, "throughput": 9}},
        "services": {"a": {"response_time": 4}},
    }
    monitor = TrustMonitor(Settings(objectives=objectives))
    monitor.observe({"service": ["a", "b", "c"], "group": ["g", "g", "h"], "response_time": 1})
    services = monitor.services().sort_by("service")
    assert services["objective"].to_pylist() == [4, 3, 2]
    assert services["throughput_objective"].to_pylist() == [9, 9, None]


def test_a_slow_group_learns_its_objective_and_trouble_does_not_move_it():
    monitor = TrustMonitor()
    calls = traffic(600) | {"group": "models"}
    monitor.observe(calls | {"response_time": calls["response_time"] * 100})
    learned = row(monitor.services(), service="s0")
    assert learned["objective_learned"] and 10 < learned["objective"] < 40
    assert learned["trust"] > 0.9 and personal(monitor, "u0", "s0")["trust"] > 0.85
    monitor.observe(calls | {"response_time": 60, "time": calls["time"] + 60})
    assert row(monitor.services(), service="s0")["objective"] == learned["objective"]
    assert trust(monitor) < 0.1


def test_a_configured_objective_is_never_replaced():
    monitor = TrustMonitor(Settings(objectives={"response_time": 1}))
    monitor.observe(traffic(600) | {"response_time": 9})
    assert set(monitor.services()["objective"].to_pylist()) == {1}


def test_a_callers_own_errors_are_counted_but_not_judged():
    monitor = TrustMonitor()
    monitor.observe(traffic(100, services=1))
    before = trust(monitor)
    monitor.observe({"service": ["s0"] * 50, "status": 400, "response_time": 0.1, "time": START})
    after = row(monitor.services(), service="s0")
    assert (after["calls"], after["caller_errors"], after["trust"]) == (150, 50, before)


def test_a_changed_objective_restarts_only_the_trust_that_it_affects():
    old = TrustMonitor()
    old.observe(traffic(3000))
    new = TrustMonitor(Settings(objectives={"services": {"s0": {"response_time": 0.01}}}))
    new.restore(old.snapshot())
    new.observe(traffic(15, start=START + 300, seed=1))
    assert trust(new, "s0") < 0.2 and row(new.services(), service="s1")["low"] > 0.98
    assert row(new.services(), service="s0")["calls"] > 500
    assert new.alerts().num_rows == 0


def test_a_service_in_two_groups_is_judged_by_each_calls_group_and_keeps_its_history():
    monitor = TrustMonitor(Settings(objectives={"groups": {"chat": {"response_time": 9}}}))
    calls = traffic(2000, services=1) | {"group": ["embed", "chat"] * 1000}
    monitor.observe(calls | {"response_time": [0.1, 5] * 1000})
    assert row(monitor.services(), service="s0")["low"] > 0.97


def test_a_service_that_moves_takes_its_new_groups_objective_without_an_alert():
    monitor = TrustMonitor(Settings(objectives={"groups": {"cache": {"response_time": 0.01}}}))
    monitor.observe(traffic(2000, services=1) | {"group": "api"})
    monitor.observe(traffic(200, services=1, start=START + 200) | {"group": "cache"})
    moved = row(monitor.services(), service="s0")
    assert (moved["group"], moved["objective"]) == ("cache", 0.01)
    assert moved["trust"] < 0.05 and monitor.alerts().num_rows == 0


@pytest.mark.parametrize(
    ("changed", "restarted"),
    [
        ({"labels": {"throughput_range": (0, 5)}}, []),
        ({"labels": {"response_time_range": (0, 5)}}, []),
        ({"labels": {"preset": "takagi_sugeno"}}, []),
        ({"alerts": {"quiet_days": 5, "page_after": 90}, "limits": {"users": 500}}, []),
        ({"objectives": {"response_time": 1}}, []),
        ({"objectives": {"throughput": 10}}, ["s1"]),
        ({"inputs": {"failure_statuses": ["5xx", 408, 429, 0, 410]}}, ["s2"]),
        ({"labels": {"preset": "six_rules"}}, ["s0", "s1", "s2"]),
    ],
)
def test_a_setting_restarts_only_the_services_whose_labels_it_can_change(changed, restarted):
    def calls(count, **options):
        made = traffic(count, services=3, **options)
        gone = (made["service"] == "s2") & (np.arange(count) % 50 == 49)
        throughput = np.where(made["service"] == "s1", 500, np.nan)
        return made | {"ok": None, "status": np.where(gone, 410, 200), "throughput": throughput}

    old, new = TrustMonitor(), TrustMonitor(Settings(**changed))
    old.observe(calls(3000))
    new.restore(old.snapshot())
    new.observe(calls(30, start=START + 300, seed=1))
    services = new.services().sort_by("service").to_pylist()
    assert [each["service"] for each in services if each["low"] < 0.98] == restarted
