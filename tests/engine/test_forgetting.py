"""What was so long ago gives way to what is so now."""

import numpy as np
import pytest

from monitor import TrustMonitor
from tests.engine.alerts.scenes import Scene, named, pages
from tests.engine.streams import START, personal, row

HOUR, DAY = 3600, 86_400


def test_a_long_pause_of_weeks_ago_does_not_excuse_a_silence():
    scene = Scene(18 * DAY, rate=0.06, users=1, services=2, failures=0)
    scene.vanish(DAY, 1.25 * DAY, service="s0").vanish(17.5 * DAY, service="s0")
    assert named(scene.alerts()) == ["ServiceSilent s0"] * 2


def test_an_alert_tells_of_a_fall_from_what_was_usual_lately():
    scene = Scene(4 * DAY, rate=0.2, users=1, services=1, failures=0.02).fail(DAY, share=0.015)
    (alert,) = scene.fail(4 * DAY - 600).alerts()
    assert alert["before"] == pytest.approx(0.965, abs=0.005)


def test_a_caller_whose_slow_link_was_mended_is_expected_to_do_well():
    scene = Scene(8 * HOUR, rate=3, users=4, services=1, failures=0.03)
    scene.slow(0, 3 * HOUR, share=0.3, user="u0").vanish(7.5 * HOUR, user="u1 u2 u3")
    monitor = scene.slow(7.9 * HOUR).play(objectives={"response_time": 1})
    assert row(monitor.alerts(), kind="TrustDrop")["before"] == pytest.approx(0.97, abs=0.012)


def test_a_caller_that_once_made_most_calls_no_longer_speaks_for_the_service():
    scene = Scene(3600, users=8, failures=0.001).rename("user", "u0", 0, 2700, share=0.9)
    assert pages(scene.fail(3300, user="u0", service="s0").alerts()) == []


def test_a_callers_own_trust_follows_a_path_that_half_recovers():
    scene = Scene(7200, rate=10, users=6, services=2).fail(600, 6000, user="u0", service="s0")
    monitor = scene.fail(6000, share=0.7, user="u0", service="s0").play()
    assert personal(monitor, "u0", "s0")["trust"] == pytest.approx(0.3, abs=0.15)


def test_an_operations_recent_good_share_is_of_its_last_few_hundred_calls():
    monitor = Scene(600, services=1).set("operation", "pay").fail(0, 500).play()
    assert row(monitor.operations(), operation="pay")["recent_good_share"] > 0.95


def test_a_latency_shift_tells_the_usual_time_of_todays_mix_of_operations():
    scene = Scene(5400, services=1).set("operation", "lookup").set("operation", "search", 3600)
    (alert,) = scene.slow(operation="search", factor=4).slow(5100, factor=2.5).alerts()
    assert alert["before"] == pytest.approx(0.2, rel=0.2)


def test_an_alerts_figures_follow_trouble_that_deepens():
    scene = Scene(3600, services=1).fail(600, share=0.3).fail(3400)
    (alert,) = scene.alerts()
    assert alert["after"] < 0.05


def test_two_small_slowdowns_hours_apart_do_not_add_up_to_a_shift():
    scene = Scene(12 * HOUR, rate=1, users=1, services=1).slow(8 * HOUR, factor=1.5)
    assert scene.slow(11 * HOUR, factor=1.5).alerts() == []


def test_a_latency_shift_tells_how_slow_the_service_is_now():
    (alert,) = Scene(3600, services=1).slow(1200, factor=3).slow(3200, factor=2.5).alerts()
    assert alert["after"] == pytest.approx(0.375, rel=0.15)


def test_lookups_that_found_nothing_long_ago_do_not_delay_the_news_of_a_revoked_key():
    scene = Scene(8 * HOUR, rate=1, users=1, services=1).fail(0, 5 * HOUR, share=0.7, status=404)
    scene.calls.loc[scene.calls.index[-10:], "status"] = 401
    assert named(scene.alerts()) == ["CallsFailing s0"]


def test_percentiles_are_of_the_last_few_thousand_calls():
    monitor = Scene(3600, services=1).slow(0, 2400, factor=10).play()
    assert row(monitor.services(), service="s0")["p99"] < 0.15


def test_the_scorecard_is_of_recent_forecasts():
    calls = np.arange(700_000)
    ok = (calls > 150_000) | (np.random.default_rng(0).random(len(calls)) < 0.5)
    monitor = TrustMonitor()
    monitor.observe({"service": "a", "time": START + calls / 10, "response_time": 0.1, "ok": ok})
    assert monitor.accuracy().brier < 0.05


def test_an_unknown_service_is_expected_to_do_as_the_others_have_lately():
    scene = Scene(8000, rate=10).slow(0, 4000, factor=8).fail(0, 4000, share=0.4)
    forecast = personal(scene.play(), "u0", "new")
    assert forecast["trust"] > 0.95 and forecast["response_time"] < 0.07
