"""Detect at once, and page for what lasts."""

import pytest

from tests.engine.alerts.scenes import Scene, alerts, pages
from tests.engine.streams import row

seeds = pytest.mark.parametrize("seed", range(5))


@seeds
@pytest.mark.parametrize("rate", [2, 20, 400])
@pytest.mark.parametrize("share", [0.3, 1])
def test_a_blip_is_a_warning_that_never_pages(seed, rate, share):
    scene = Scene(900, rate=2 * rate, services=2, failures=0.001, seed=seed)
    (alert,) = scene.fail(400, 430, share=share, service="s0").alerts()
    assert (alert["severity"], alert["confirmed"], alert["paged"]) == ("warning", None, None)
    assert alert["started"] < 425 and alert["resolution"] == "recovered"


def test_traffic_leaves_within_seconds_and_returns_as_soon():
    scene = (
        Scene(900, rate=20, services=2).slow(service="s1", factor=3).fail(400, 430, service="s0")
    )
    monitor, firsts = scene.play(0, 399), []
    for since, until in [(399, 400), (400, 402), (402, 430), (430, 435)]:
        firsts.append(scene.play(since, until, monitor=monitor).choose("pool").services[0].service)
    assert firsts == ["s0", "s1", "s1", "s0"]


@seeds
@pytest.mark.parametrize("page_after", [0, 35, 300])
def test_an_outage_pages_once_it_has_outlasted_the_setting(seed, page_after):
    scene = Scene(1200, rate=20, seed=seed).fail(600, service="s0")
    (alert,) = scene.alerts(alerts={"page_after": page_after})
    assert alert["started"] < 605 and alert["severity"] == "critical"
    assert page_after - 2 <= alert["paged"] - 600 < 1.15 * page_after + 5


@seeds
def test_two_blips_in_a_row_do_not_page_but_a_service_that_keeps_blipping_does(seed):
    scene = Scene(2400, rate=20, failures=0.001, seed=seed)
    for start in (600, 680):
        scene.fail(start, start + 25, service="s0")
    for start in range(600, 1200, 60):
        scene.fail(start, start + 20, service="s1")
    assert pages(scene.alerts()) == ["TrustDrop s1"]


def test_a_deploy_that_makes_some_calls_slow_for_90_seconds_does_not_page():
    (alert,) = Scene(1800, rate=20).slow(900, 990, share=0.2, service="s0").alerts()
    assert (alert["cause"], alert["paged"]) == ("slowness", None)


@seeds
@pytest.mark.parametrize("share", [0.2, 1])
def test_an_ended_alert_tells_of_the_trouble_without_the_wait_for_recovery(seed, share):
    scene = Scene(2400, rate=20, failures=0.001, seed=seed)
    monitor = scene.fail(600, 900, share=share, service="s0").play(0, 960)
    (alert,) = alerts(monitor)
    assert alert["recovering"] and not alert["ended"] and "Recovering" in alert["summary"]
    assert row(monitor.services(), service="s0")["state"] == "healthy"

    (alert,) = alerts(scene.play(960, monitor=monitor))
    lost = (scene.calls["status"][scene.among(600, 900, service="s0")] == 503).sum()
    assert not alert["recovering"] and alert["ended"] > 1010
    assert alert["trouble_ended"] == pytest.approx(900, abs=10)
    assert alert["duration"] == pytest.approx(300, abs=20)
    assert alert["lost_calls"] == pytest.approx(lost, rel=0.03)
    assert f"after 5 min, and cost {alert['lost_calls']:,} calls" in alert["summary"]


def test_a_brownout_that_turns_into_an_outage_is_one_page():
    found = Scene(1500).slow(600, service="s0").fail(1200, service="s0").alerts()
    assert len(found) == 2 and pages(found) == ["TrustDrop s0"]


def test_a_blip_that_comes_in_spurts_does_not_page():
    scene = Scene(1200, rate=40, failures=0.001)
    for start in range(600, 640, 9):
        scene.fail(start, start + 3, service="s0")
    assert pages(scene.alerts()) == []


def test_a_service_whose_every_call_is_slow_pages_as_soon_as_an_outage():
    (alert,) = Scene(900, rate=20).slow(600, service="s0").alerts()
    assert alert["paged"] < 650
