import numpy as np
import pandas as pd
import pytest

from monitor import TrustMonitor
from tests.engine.alerts.scenes import Scene, alerts, named, pages
from tests.engine.streams import START, personal, row, traffic, trust

HOUR = {"count": 18_000, "rate": 5, "services": 20, "users": 20}


def reputation(monitor, user):
    return row(monitor.users(), user=user)["reputation"]


def second_hour(**changes):
    return traffic(**HOUR | {"start": START + 3600, "seed": 1} | changes)


@pytest.fixture
def monitor():
    monitor = TrustMonitor()
    monitor.observe(traffic(**HOUR))
    return monitor


def test_a_lone_user_stays_neutral_and_is_believed():
    monitor = TrustMonitor()
    monitor.observe(traffic(3000, users=1, good=0.7))
    assert reputation(monitor, "u0") == 0.5
    assert trust(monitor) == pytest.approx(0.7, abs=0.07)


def test_a_user_on_a_bad_network_counts_for_less_but_keeps_its_own_view(monitor):
    monitor.observe(second_hour(good=lambda user, _: user != 0))
    assert reputation(monitor, "u0") < 0.1 < 0.9 < reputation(monitor, "u1")
    assert trust(monitor) > 0.98
    assert (
        personal(monitor, "u0", "s0")["trust"] < 0.1 < 0.9 < personal(monitor, "u1", "s0")["trust"]
    )


def test_colluders_are_discounted_and_shown(monitor):
    monitor.observe(second_hour(good=lambda user, service: (user > 3) | (service > 0)))
    assert trust(monitor) > 0.95
    dissenters = monitor.callers(dissenting=True)
    assert sorted(dissenters["user"].to_pylist()) == ["u0", "u1", "u2", "u3"]
    assert set(dissenters["service"].to_pylist()) == {"s0"}


@pytest.mark.parametrize("names", [["u0"], [f"new{number}" for number in range(200)]])
def test_a_flood_of_bad_reports_moves_little(monitor, names):
    calls = second_hour()
    flood = np.arange(len(calls["ok"])) % 4 == 0
    calls["user"] = np.where(
        flood, np.random.default_rng(0).choice(names, len(flood)), calls["user"]
    )
    calls["service"][flood], calls["ok"][flood] = "s0", False
    monitor.observe(calls)
    assert trust(monitor) > 0.9


def test_no_one_is_punished_for_reporting_a_real_outage(monitor):
    monitor.observe(second_hour(good=lambda _, service: service > 9))
    assert trust(monitor) < 0.01
    assert min(monitor.users()["reputation"].to_pylist()) > 0.9


def test_a_newcomer_is_believed_once_the_crowd_has_gone(monitor):
    monitor.observe(second_hour(good=0, count=2000, rate=0.2) | {"user": "successor"})
    assert trust(monitor) < 0.1


@pytest.mark.parametrize("user", ["stranger", "u0"])
@pytest.mark.parametrize("ok", [True, False])
def test_one_huge_weight_does_not_outweigh_the_crowd(monitor, user, ok):
    call = {"service": ["s0"], "user": user, "time": START + 3600, "response_time": 0.1}
    monitor.observe(call | {"ok": ok, "weight": 1e6})
    monitor.observe(second_hour(count=100, services=1, good=not ok))
    assert trust(monitor) == pytest.approx(0 if ok else 1, abs=0.05)
    assert ("TrustDrop" in monitor.alerts()["kind"].to_pylist()) == ok


def test_a_crowd_that_left_yesterday_does_not_outvote_a_newcomers_first_calls():
    monitor = Scene(7200, services=1).play()
    Scene(60, start=START + 86_400).rename("service", "other").play(monitor=monitor)
    Scene(2, services=1, start=START + 86_460).rename("user", "new").fail().play(monitor=monitor)
    assert trust(monitor) < 0.3


def test_stray_failures_make_no_one_a_dissenter():
    assert not Scene(600, rate=20, services=20, failures=0.02).play().callers(dissenting=True)


def test_a_crowd_is_believed_when_its_calls_have_no_times():
    monitor = TrustMonitor()
    monitor.observe(Scene(600, services=1).fail(100, share=0.3).calls.drop(columns="time"))
    assert named(alerts(monitor)) == ["TrustDrop s0"]


def test_an_outage_shows_where_every_caller_calls_once():
    scene = Scene(600, services=1).set("user", lambda calls: calls.index.astype(str)).fail(500)
    monitor = scene.play()
    assert trust(monitor) < 0.05 and pages(alerts(monitor)) == ["TrustDrop s0"]


@pytest.mark.parametrize("seed", range(4))
def test_a_majority_of_fresh_identities_gains_nothing_by_ten_honest_minutes(seed):
    scene = Scene(6 * 3600, rate=2, users=20, services=2, failures=0.001, seed=seed)
    fresh = " ".join(f"u{number}" for number in range(8, 20))
    scene.vanish(0, 6 * 3600 - 900, user=fresh).fail(6 * 3600 - 300, user=fresh, service="s0")
    assert trust(scene.play()) > 0.9


@pytest.mark.parametrize(("rate", "seed"), [(0.007, 2), (0.01, 3)])
def test_a_flood_does_not_become_the_crowd_between_the_rare_calls_of_the_established(rate, seed):
    scene = Scene(48 * 3600, rate=rate, services=1, failures=0, seed=seed)
    flood = Scene(7200, rate=1, users=200, services=1, failures=1, start=START + 46 * 3600)
    flood.calls["user"] = "x" + flood.calls["user"]
    scene.calls = pd.concat([scene.calls, flood.calls]).sort_values("time", ignore_index=True)
    assert trust(scene.play()) > 0.9


def test_three_callers_are_too_few_to_outvote_a_fourth():
    monitor = Scene(7200, users=4, services=1, failures=0).fail(share=0.3, user="u0").play()
    assert trust(monitor) == pytest.approx(1 - 0.3 / 4, abs=0.018)
