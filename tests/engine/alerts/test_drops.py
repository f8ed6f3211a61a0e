import numpy as np
import pytest

from monitor import TrustMonitor
from tests.engine.alerts.scenes import Scene, alerts, named, restarted

seeds = pytest.mark.parametrize("seed", range(5))


@seeds
def test_an_outage_at_a_few_calls_a_second_fires_within_seconds(seed):
    (alert,) = Scene(200, rate=12, seed=seed).fail(120, service="s0").alerts()
    assert (alert["kind"], alert["subject"], alert["cause"]) == ("TrustDrop", "s0", "failures")
    assert 120 < alert["started"] < 128


def test_an_alert_says_what_happened_in_fields_and_words():
    scene = Scene(900).fail(share=0.1, service="s1 s3").fail(600, service="s0")
    (alert,) = scene.alerts()
    during = scene.calls[scene.among(alert["onset"] - 1e-4, alert["started"] + 1e-4, service="s0")]
    assert 595 < alert["onset"] < alert["started"] and alert["ended"] is None
    assert (alert["calls"], alert["callers"]) == (len(during), during["user"].nunique())
    assert alert["before"] > 0.97
    assert alert["after"] == pytest.approx((during["status"] == 200).mean())
    assert (alert["group"], alert["alternative"]) == ("pool", "s2")
    assert alert["summary"].startswith("s0 is failing: its good calls fell from 9")
    assert f"over {alert['calls']} calls from {alert['callers']} callers since" in alert["summary"]
    assert "Best alternative: s2 (trust " in alert["summary"]


def test_a_failing_service_is_no_alternative_and_nor_is_an_ungrouped_one():
    both = Scene(900, services=2).fail(500, service="s1").fail(600, service="s0")
    assert [alert["alternative"] for alert in both.alerts()] == ["s0", None]
    apart = Scene(900).fail(600, service="s0")
    del apart.calls["group"]
    assert [alert["alternative"] for alert in apart.alerts()] == [None]


@seeds
def test_a_slow_brownout_is_one_trust_drop_for_slowness(seed):
    (alert,) = Scene(2400, seed=seed).slow(1200, 1800, share=0.3, service="s0").alerts()
    assert (alert["kind"], alert["cause"]) == ("TrustDrop", "slowness")
    assert alert["started"] < 1280 and 1800 < alert["ended"] < 2100


@pytest.mark.parametrize("status", [503, 429])
def test_fast_errors_are_a_drop_like_any_other(status):
    scene = Scene(900).fail(600, service="s0", status=status).slow(600, service="s0", factor=0.01)
    assert named(scene.alerts()) == ["TrustDrop s0"]


@pytest.mark.parametrize("errors", [1, 2, 3])
def test_a_few_errors_on_a_quiet_night_page_no_one(errors):
    scene = Scene(40_000, rate=0.5, failures=0).vanish(10_000, share=0.99)
    night = scene.calls.index[scene.among(20_000, service="s0")]
    scene.calls.loc[night[:errors], "status"] = 503
    assert scene.alerts() == []


def test_a_blip_at_a_thousand_calls_a_second_pages_no_one_and_an_outage_does():
    scene = Scene(90, rate=1000, services=1).fail(30, 31).fail(60)
    (alert,) = scene.alerts()
    assert 63 <= alert["started"] < 63.5


def test_a_slow_drift_is_caught():
    scene = Scene(14_400, rate=4)
    ramp = (scene.calls["time"] - scene.start - 3600) / 10_800 * 0.8
    scene.fail(share=ramp, service="s0")
    assert named(scene.alerts())[0] == "TrustDrop s0"


def test_a_service_that_is_often_bad_is_judged_against_that():
    steady = Scene(7200, failures=0.3)
    assert steady.alerts() == []
    assert named(steady.fail(3600, service="s0").alerts()) == ["TrustDrop s0"]


def test_traffic_that_moves_to_callers_who_always_fare_worse_is_no_drop():
    far = "u8 u9 u10 u11"
    scene = Scene(7200, rate=8).slow(share=0.5, user=far)
    found = scene.vanish(5400, user="u0 u1 u2 u3 u4 u5 u6 u7").alerts()
    assert "TrustDrop" not in {alert["kind"] for alert in found}


def test_sampling_that_keeps_every_error_does_not_inflate_a_small_rise():
    def sampled(share):
        scene = Scene(1200, rate=200, services=1, failures=0.001).fail(900, share=share)
        good = scene.calls["status"] == 200
        scene.calls["weight"] = np.where(good, 50, 1)
        scene.calls = scene.calls[~good | scene.among(share=1 / 50)]
        return scene.alerts()

    assert sampled(0.02) == []
    assert named(sampled(0.9)) == ["TrustDrop s0"]


def test_calls_without_times_can_still_fire():
    monitor = TrustMonitor()
    monitor.observe({"service": "a", "response_time": 0.1, "ok": [True] * 200 + [False] * 100})
    assert named(alerts(monitor)) == ["TrustDrop a"]


@seeds
def test_a_service_that_comes_and_goes_is_one_alert(seed):
    scene = Scene(3600, seed=seed)
    for start in range(600, 2400, 120):
        scene.fail(start, start + 60, service="s0")
    (alert,) = scene.alerts()
    assert 2340 < alert["ended"] < 2600 and alert["resolution"] == "recovered"


def test_after_a_relapse_recovery_must_last_longer():
    scene = Scene(6000)
    for start in range(600, 4200, 600):
        scene.fail(start, start + 300, service="s0")
    assert named(scene.alerts()) == ["TrustDrop s0"] * 2


def test_half_a_recovery_is_none():
    (alert,) = Scene(3000).fail(600, 900, service="s0").fail(900, share=0.4, service="s0").alerts()
    assert alert["ended"] is None


def test_a_later_incident_fires_anew_even_if_it_is_milder():
    scene = Scene(6000).fail(1200, 3000, service="s0").fail(4000, share=0.3, service="s0")
    first, second = scene.alerts()
    assert first["ended"] < 3300 and 4000 < second["started"] < 4100
    assert first["id"] != second["id"]


def test_silence_resolves_nothing_and_is_no_second_alert():
    scene = Scene(20_000).fail(600, service="s0").vanish(660, service="s0")
    (alert,) = scene.alerts()
    assert (alert["kind"], alert["ended"]) == ("TrustDrop", None)


def test_late_calls_still_count():
    scene = Scene(900).fail(600, service="s0")
    scene.calls.loc[scene.among(600, service="s0"), "time"] -= 3600
    (alert,) = alerts(scene.play(-np.inf))
    assert alert["kind"] == "TrustDrop" and 600 < alert["started"] < 620


def test_a_clock_a_year_ahead_neither_hides_an_outage_nor_silences_services():
    scene = Scene(1200).fail(900, service="s0")
    scene.calls.loc[scene.among(300, user="u3"), "time"] += 365 * 86_400
    (alert,) = scene.alerts()
    assert alert["kind"] == "TrustDrop" and 900 < alert["started"] < 920


def test_a_service_that_is_always_slow_and_begins_to_fail_is_calls_failing():
    scene = Scene(2400).slow(service="s0").fail(1200, 1500, service="s0")
    (alert,) = scene.alerts(objectives={"response_time": 1})
    assert (alert["kind"], alert["cause"]) == ("CallsFailing", "failures")
    assert alert["started"] < 1220 and 1500 < alert["ended"] < 1800


def test_a_brownout_that_turns_into_an_outage_says_so():
    scene = Scene(1500).slow(600, service="s0").fail(1200, service="s0")
    assert [alert["kind"] for alert in scene.alerts()] == ["TrustDrop", "CallsFailing"]


def test_a_floor_catches_a_service_that_was_never_good():
    scene = Scene(3600).fail(0, 1800, share=0.4, service="s0")
    assert scene.alerts() == []
    (alert,) = scene.alerts(alerts={"floor": 0.9})
    assert (alert["kind"], alert["cause"], alert["measure"]) == ("TrustDrop", "floor", "trust")
    assert alert["before"] == 0.9 and alert["after"] < 0.75 and alert["ended"] > 1800


def test_a_service_just_at_the_floor_does_not_flap():
    assert len(Scene(14_400, services=1, failures=0.1).alerts(alerts={"floor": 0.9})) <= 2


def test_taking_the_floor_away_ends_its_alert():
    scene = Scene(1200).fail(share=0.4, service="s0")
    monitor = restarted(scene.play(0, 900, alerts={"floor": 0.9}))
    assert [a["resolution"] for a in alerts(scene.play(900, monitor=monitor))] == ["reconfigured"]


def test_a_higher_sensitivity_fires_sooner():
    scene = Scene(7200, rate=0.4, failures=0.05).fail(5400, share=0.5, service="s0")
    eager, patient = (scene.alerts(alerts={"quiet_days": days})[-1] for days in (1, 10_000))
    assert 5400 < eager["started"] < patient["started"]


@pytest.mark.parametrize(("rate", "failures"), [(0.03, 0.01), (0.03, 0.3), (0.3, 0.1), (3, 0.05)])
def test_chance_alerts_are_rarer_than_the_sensitivity_says(rate, failures):
    services, seconds = 40, 300_000 / 40 / rate
    scene = Scene(seconds, rate=services * rate, services=services, failures=failures)
    days = services * seconds / 86_400
    assert len(scene.alerts(alerts={"quiet_days": max(days / 10, 0.1)})) <= 10


@pytest.mark.parametrize(
    "changed",
    [
        {"objectives": {"response_time": 0.04}},
        {"objectives": {"services": {"s0": {"response_time": 0.01}}}},
        {"inputs": {"failure_statuses": ["5xx", 410]}},
        {"alerts": {"quiet_days": 5}},
    ],
)
def test_changed_settings_fire_no_false_alerts_and_miss_no_true_one(changed):
    scene = Scene(3600).fail(share=0.4, status=410).fail(3000, service="s1")
    monitor = scene.play(1800, monitor=restarted(scene.play(0, 1800), **changed))
    (alert,) = alerts(monitor)
    assert alert["subject"] == "s1" and alert["started"] > 3000


def test_a_new_objective_ends_an_alert_for_slowness_and_keeps_one_for_an_outage():
    scene = Scene(3600).slow(600, service="s0").fail(600, 2400, service="s1")
    monitor = restarted(scene.play(0, 1200), objectives={"response_time": 20})
    found = alerts(scene.play(1200, monitor=monitor))
    drops = {alert["subject"]: alert for alert in found if alert["kind"] == "TrustDrop"}
    assert drops["s0"]["resolution"] == "reconfigured"
    assert drops["s1"]["resolution"] == "recovered" and drops["s1"]["ended"] > 2400
    assert named(found) == ["LatencyShift s0", "TrustDrop s0", "TrustDrop s1"]


def test_an_objective_that_is_learned_fires_nothing():
    assert Scene(3600, rate=1).slow(factor=200).alerts() == []
