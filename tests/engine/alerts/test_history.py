from itertools import pairwise

import numpy as np
import pytest

from monitor import TrustMonitor
from monitor.engine.alerts import history
from tests.engine.alerts.scenes import Scene, alerts, restarted


def eventful(seed):
    scene = Scene(6000, rate=10, services=8, seed=seed)
    scene.fail(600, 900, service="s0").slow(1000, 1300, service="s1", factor=5)
    scene.vanish(1500, 2000, service="s2").fail(2200, 2500, user="u0")
    scene.fail(2700, 3200, user="u1", service="s3", status=401).slow(3500, service="s4")
    return scene.fail(4000, 4300, service="s4").fail(0, 5000, share=0.3, service="s5")


@pytest.mark.parametrize("seed", range(2))
def test_cuts_restarts_and_followers_change_no_alert(seed):
    scene, settings = eventful(seed), {"alerts": {"floor": 0.85}}
    whole = scene.alerts(**settings)
    assert len({(alert["kind"], alert["cause"]) for alert in whole}) >= 8

    monitor, follower = scene.play(0, 1, **settings), TrustMonitor()
    follower.restore(monitor.snapshot())
    cuts = sorted(np.random.default_rng(seed).uniform(1, 6000, 40))
    for since, until in pairwise([1, *cuts, 6000]):
        follower.restore(scene.play(since, until, monitor=monitor).changes())
        assert alerts(follower) == alerts(monitor)
        monitor = restarted(monitor, **settings)
    assert alerts(monitor) == whole


def test_only_the_firing_ones_can_be_asked_for():
    monitor = eventful(0).play()
    firing = [alert for alert in monitor.alerts().to_pylist() if alert["ended"] is None]
    assert firing and monitor.alerts(firing=True).to_pylist() == firing


def test_the_history_is_bounded_and_keeps_what_is_firing(monkeypatch):
    monkeypatch.setattr(history, "KEPT", 3)
    monkeypatch.setattr(history, "MOST_KEPT", 3)
    scene = Scene(6000, rate=10, services=8).fail(300, service="s0")
    for service in range(1, 8):
        scene.fail(600 * service, 600 * service + 60, service=f"s{service}")
    assert [alert["subject"] for alert in scene.alerts()] == ["s0", "s6", "s7"]


def test_an_alert_outlives_a_flood_of_new_names():
    monitor = Scene(900).fail(600, service="s0").play(limits={"services": 10})
    monitor.observe(Scene(60, rate=50, services=3000, start=monitor.totals().time).calls[:2000])
    assert [(alert["subject"], alert["ended"]) for alert in alerts(monitor)] == [("s0", None)]


def test_an_evicted_service_ends_its_alert_and_keeps_its_name():
    scene = Scene(1800, rate=20, services=10)
    for service in range(10):
        scene.fail(600 + 100 * service, service=f"s{service}")
    monitor = scene.play(limits={"services": 10})
    monitor.observe({"service": ["new"], "response_time": 0.1, "time": monitor.totals().time})
    (gone,) = [alert for alert in alerts(monitor) if alert["ended"]]
    assert gone["resolution"] == "evicted"
    assert gone["subject"] not in [None, *monitor.services()["service"].to_pylist()]


def test_the_least_called_service_keeps_its_row_while_its_alert_fires():
    scene = Scene(900, services=[1, *[10] * 9], rate=10).fail(600, service="s0")
    monitor = scene.play(limits={"services": 10})
    monitor.observe({"service": ["new"], "time": monitor.totals().time, "response_time": 0.1})
    assert [(alert["subject"], alert["ended"]) for alert in alerts(monitor)] == [("s0", None)]
