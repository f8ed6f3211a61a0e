"""One state and one order, which everything reads."""

from itertools import pairwise

import numpy as np
import pytest

from monitor import TrustMonitor
from monitor.engine.alerts.kinds import SERVICE_ALERTS
from replay.simulation import Simulation
from tests.engine.alerts.scenes import Scene, alerts
from tests.engine.streams import START, row

DAY = 86_400
seeds = pytest.mark.parametrize("seed", range(4))


def ranked(monitor, user=None, group="pool"):
    return monitor.services(user, group)["service"].to_pylist()


def chosen(monitor, user=None, group="pool"):
    return [candidate.service for candidate in monitor.choose(group, user).services]


def leaders(scene, until, step, user=None):
    monitor = TrustMonitor()
    return [
        ranked(scene.play(start, start + step, monitor=monitor), user)[0]
        for start in range(0, until, step)
    ]


def changes(names):
    return sum(a != b for a, b in pairwise(names))


def test_rank_choose_and_an_alerts_alternative_agree_throughout_the_demo():
    simulation, monitor, advised = Simulation("demo", 1), TrustMonitor(), 0
    for batch in simulation.table()[:500_000].to_batches(12_000):
        monitor.observe(batch)
        for group in ("geocoding", "payments", "search"):
            assert chosen(monitor, None, group) == ranked(monitor, None, group)
            for user in simulation.fleet.users[::2]:
                assert chosen(monitor, user, group) == ranked(monitor, user, group)
        for alert in monitor.alerts(firing=True).to_pylist():
            if alert["kind"] in SERVICE_ALERTS:
                others = [s for s in ranked(monitor, None, alert["group"]) if s != alert["subject"]]
                advised += 1
                assert alert["alternative"] == others[0]
    assert advised > 5


@seeds
def test_a_lone_callers_order_is_everyones(seed):
    scene, monitor = Scene(3000, users=1, failures=0.05, seed=seed), TrustMonitor()
    scene.rename("user", "default").fail(1000, 1300, share=0.5, service="s1")
    for start in range(0, 3000, 50):
        scene.play(start, start + 50, monitor=monitor)
        assert chosen(monitor) == ranked(monitor) == ranked(monitor, "default")


def test_each_service_shows_its_state_and_the_states_set_the_order():
    scene = Scene(2400, rate=20, services=6).slow(service="s0 s1", factor=5)
    scene.fail(1800, share=0.1, service="s1").vanish(2000, service="s2").fail(1800, service="s3")
    scene.fail(1800, service="s4", status=400)
    scene.calls.loc[scene.calls.index[0], "service"] = "once"
    monitor = scene.play()
    monitor.retire("s5")
    assert ranked(monitor) == ["s0", "s1", "once", "s2", "s3", "s4", "s5"]
    states = ["healthy", "degraded", "unknown", "silent", "down", "refusing", "retired"]
    assert monitor.services()["state"].to_pylist() == states
    assert [each.state for each in monitor.choose("pool", "u0").services] == states[:5]


def test_an_idle_standby_comes_before_a_dead_primary_and_is_offered_as_untested():
    scene = Scene(7 * DAY, rate=0.2, users=2, services=2, failures=0).vanish(3600, service="s1")
    monitor = scene.fail(7 * DAY - 600, service="s0").play()
    (alert,) = monitor.alerts(firing=True).to_pylist()
    assert ranked(monitor) == chosen(monitor, "u0") == ["s1", "s0"]
    assert row(monitor.services(), service="s1")["state"] == "silent"
    assert alert["alternative"] == "s1" and "s1 (untested" in alert["summary"]


def test_a_pod_that_died_and_was_replaced_comes_after_an_idle_standby():
    scene = Scene(9000, services=3).vanish(600, service="s1").fail(1200, service="s2")
    assert ranked(scene.vanish(1300, service="s2").play()) == ["s0", "s1", "s2"]


@seeds
@pytest.mark.parametrize("user", [None, "u0"])
def test_the_nines_are_told_apart_and_outweigh_a_little_speed(seed, user):
    scene = Scene(14_400, rate=10, users=4, services=2, failures=0.0001, seed=seed)
    scene.fail(share=0.005, service="s0").slow(service="s1", factor=1.2)
    assert set(leaders(scene, 14_400, 240, user)[5:]) == {"s1"}


@seeds
@pytest.mark.parametrize("user", [None, "u0"])
@pytest.mark.parametrize("failures", [0.0005, 0.01, 0.1])
def test_ranks_among_equals_do_not_flap(seed, user, failures):
    scene = Scene(14_400, rate=10, users=4, services=3, failures=failures, seed=seed)
    assert changes(leaders(scene, 14_400, 120, user)[15:]) <= 4


def test_evidence_lasts_through_steady_hours_and_a_blip():
    scene = Scene(10_800, rate=10, services=1, failures=0.001).fail(10_000, 10_020)
    service = row(scene.play().services(), service="s0")
    assert service["high"] - service["low"] < 0.0005 and service["trust"] == pytest.approx(
        0.999, abs=0.0005
    )


def test_ten_good_daily_probes_beat_a_mirror_that_fails_four_in_five():
    hours = np.arange(240)
    calls = [
        {"service": "flaky", "time": START + 3600 * h, "ok": h % 5 == 0} for h in hours.tolist()
    ]
    calls += [{"service": "perfect", "time": START + DAY * d, "ok": True} for d in range(10)]
    monitor = TrustMonitor()
    monitor.observe(
        [
            c | {"group": "pool", "response_time": 0.3}
            for c in sorted(calls, key=lambda c: c["time"])
        ]
    )
    assert ranked(monitor) == chosen(monitor) == ["perfect", "flaky"]
    assert monitor.services()["state"].to_pylist() == ["healthy", "down"]
    assert [alert["subject"] for alert in alerts(monitor)] == ["flaky"]


def test_a_caller_for_whom_a_service_is_far_away_ranks_it_by_its_own_times():
    scene = Scene(3600, users=4, services=2).slow(service="s1", factor=1.5)
    monitor = scene.slow(user="u0", service="s0", factor=4).play()
    assert (ranked(monitor, "u0"), ranked(monitor, "u1")) == (["s1", "s0"], ["s0", "s1"])


def test_an_hourly_probe_that_misses_two_turns_leaves_its_service_known():
    monitor = TrustMonitor()
    monitor.observe({"service": "a", "time": START + 3600 * np.arange(100), "response_time": 0.1})
    monitor.observe({"service": ["b"], "time": START + 3600 * 102, "response_time": 0.1})
    assert row(monitor.services(), service="a")["state"] == "healthy"


def test_a_service_that_has_always_been_slow_for_one_call_in_four_is_degraded():
    monitor = Scene(1800).slow(share=0.25, service="s0").play()
    assert row(monitor.services(), service="s0")["state"] == "degraded" and not alerts(monitor)


def test_thirty_good_calls_do_not_displace_a_long_record_of_97_percent():
    monitor = Scene(3600, users=1, services=1, failures=0.03).play()
    newcomer = Scene(30, rate=1, users=1, failures=0, start=START + 3600).rename("service", "new")
    assert ranked(newcomer.play(monitor=monitor)) == ["s0", "new"]


@pytest.mark.parametrize("seed", range(3))
def test_ranks_among_rarely_called_equals_do_not_flap(seed):
    scene = Scene(14_400, rate=0.3, users=1, failures=0.05, seed=seed).set("response_time", 0.05)
    assert changes(leaders(scene, 14_400, 360)[8:]) <= 3


def test_ranks_among_busy_equals_do_not_follow_their_wandering():
    scene = Scene(14_400, rate=12, users=1, services=2, failures=0.002).set("response_time", 0.05)
    for turn, start in enumerate(range(0, 14_400, 1800)):
        scene.fail(start, start + 1800, share=0.002, service=f"s{turn % 2}")
    assert changes(leaders(scene, 14_400, 600)[3:]) == 0


@pytest.mark.parametrize("spread", [0.7, 1.2])
def test_ranks_among_equals_do_not_follow_the_noise_in_their_times(spread):
    scene = Scene(1800, rate=20, users=4, services=4, failures=0.001, seed=1)
    noisy = np.random.default_rng(1).lognormal(-4, spread, len(scene.calls["time"]))
    scene.calls["response_time"] = noisy
    assert changes(leaders(scene, 1800, 10)[36:]) <= 3
