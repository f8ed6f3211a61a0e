import numpy as np
import pytest

from monitor import TrustMonitor
from tests.engine.alerts.scenes import Scene, alerts, named, pages, restarted

seeds = pytest.mark.parametrize("seed", range(5))


@seeds
def test_an_outage_at_a_few_calls_a_second_fires_within_seconds(seed):
    (alert,) = Scene(200, rate=12, seed=seed).fail(120, service="s0").alerts()
    assert (alert["kind"], alert["subject"], alert["cause"]) == ("TrustDrop", "s0", "failures")
    assert 120 < alert["started"] < 128


def test_an_alert_says_what_happened_in_fields_and_words():
    scene = Scene(900).fail(share=0.06, service="s1 s3").fail(600, service="s0")
    (alert,) = scene.alerts()
    during = scene.calls[scene.among(alert["onset"] - 1e-4, service="s0")]
    assert 595 < alert["onset"] < alert["started"] and alert["ended"] is None
    assert (alert["calls"], alert["callers"]) == (pytest.approx(len(during), abs=3), 12)
    assert alert["before"] > 0.97 and alert["after"] < 0.02
    assert (alert["group"], alert["alternative"]) == ("pool", "s2")
    assert alert["summary"].startswith("s0 is failing: its good calls fell from 9")
    assert f"over {alert['calls']} calls since" in alert["summary"]
    assert "Best alternative: s2 (trust 9" in alert["summary"]


@seeds
def test_figures_and_advice_stay_current(seed):
    scene = Scene(3000, rate=12, services=3, seed=seed).slow(service="s2", factor=4)
    scene.fail(600, 1200, service="s0").fail(600, share=0.5, service="s0")
    monitor = scene.fail(1500, service="s1").play(0, 1100)
    assert (alerts(monitor)[0]["alternative"], round(alerts(monitor)[0]["after"])) == ("s1", 0)
    alert = alerts(scene.play(1100, monitor=monitor))[0]
    assert (alert["alternative"], alert["ended"]) == ("s2", None)
    assert alert["after"] == pytest.approx(0.5, abs=0.1)
    assert alert["calls"] == pytest.approx(scene.among(600, service="s0").sum(), rel=0.02)


def test_a_failing_service_is_no_alternative_and_nor_is_an_ungrouped_one():
    both = Scene(900, services=2).fail(500, service="s1").fail(600, service="s0")
    assert {alert["alternative"] for alert in both.alerts()} == {None}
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


@seeds
def test_three_errors_in_a_hundred_page_where_two_in_ten_thousand_are_usual(seed):
    scene = Scene(2400, rate=50, services=1, failures=0.0002, seed=seed)
    (alert,) = scene.fail(1800, share=0.03).alerts()
    assert 1835 <= alert["paged"] < 1880 and alert["after"] == pytest.approx(0.97, abs=0.008)


@pytest.mark.parametrize(("rate", "usual"), [(0.2, 0.0002), (1, 0.01), (10, 0.001), (2, 0.02)])
def test_a_decline_over_eight_hours_is_one_page(rate, usual):
    scene = Scene(10 * 3600, rate=2 * rate, services=2, failures=usual)
    ramp = (scene.calls["time"] - scene.start - 2 * 3600) / (8 * 3600) * 0.3
    (alert,) = [alert for alert in scene.fail(share=ramp, service="s0").alerts() if alert["paged"]]
    assert alert["paged"] < 6 * 3600 and alert["ended"] is None


@pytest.mark.parametrize(("share", "grouped"), [(1, True), (0.4, True), (1, False)])
def test_a_service_that_fails_from_its_first_call_pages(share, grouped):
    scene = Scene(600).fail(share=share, service="s0")
    if not grouped:
        del scene.calls["group"]
    (alert,) = scene.alerts()
    assert (alert["kind"], alert["subject"]) == ("CallsFailing", "s0") and alert["paged"] < 200
    assert "no record of doing better" in alert["summary"]


@seeds
@pytest.mark.parametrize("share", [0.17, 0.25, 0.4])
def test_trouble_from_the_first_calls_is_one_alert_that_claims_no_fall(seed, share):
    scene = Scene(7200, failures=0.002, seed=seed).fail(0, 5000, share, service="s0")
    (alert,) = scene.alerts()
    assert (alert["kind"], alert["before"]) == ("CallsFailing", None) and alert["paged"] < 1500
    assert alert["ended"] > 5000 and alert["after"] == pytest.approx(1 - share, abs=0.03)


def with_exports(scene):
    return scene.set("operation", "items").set("operation", "export", share=0.06)


@seeds
def test_an_operation_that_has_never_worked_at_one_service_pages_by_its_name(seed):
    scene = with_exports(Scene(3600, rate=15, failures=0.002, seed=seed))
    monitor = scene.fail(service="s0", operation="export").play()
    (alert,) = alerts(monitor)
    assert (alert["subject"], alert["operation"]) == ("s0", "export") and alert["paged"]
    assert "Nearly all of the bad calls are export." in alert["summary"]
    assert monitor.services().to_pylist()[-1]["state"] == "degraded"


@seeds
def test_a_rare_operation_that_breaks_is_one_page_until_it_works_again(seed):
    scene = Scene(9000, rate=20, services=2, failures=0.001, seed=seed).set("operation", "items")
    scene.set("operation", "pay", share=0.004).fail(1800, 6000, service="s0", operation="pay")
    (alert,) = [alert for alert in scene.alerts() if alert["paged"]]
    assert alert["paged"] < 2400 and 5800 < alert["trouble_ended"] < 6200
    assert (alert["subject"], alert["resolution"]) == ("s0", "recovered")


def test_an_operation_that_works_nowhere_is_no_services_fault():
    scene = with_exports(Scene(3600, rate=15, failures=0.002))
    assert scene.fail(operation="export").alerts() == []


@seeds
def test_an_alert_names_an_operation_only_if_the_trouble_is_its_own(seed):
    scene = with_exports(Scene(3600, rate=15, failures=0.002, seed=seed))
    scene.fail(1800, 2400, service="s0", operation="export").fail(1800, 2400, service="s1")
    found = {alert["subject"]: alert["operation"] for alert in scene.alerts()}
    assert found == {"s0": "export", "s1": None}


def test_a_service_that_is_often_bad_is_judged_against_that():
    steady = Scene(7200, failures=0.3)
    assert steady.alerts() == []
    assert named(steady.fail(3600, service="s0").alerts()) == ["TrustDrop s0"]


def test_traffic_that_moves_to_callers_who_always_fare_worse_is_no_drop():
    far = "u8 u9 u10 u11"
    scene = Scene(7200, rate=8).slow(share=0.5, user=far)
    found = scene.vanish(5400, user="u0 u1 u2 u3 u4 u5 u6 u7").alerts()
    assert "TrustDrop" not in {alert["kind"] for alert in found}


@seeds
@pytest.mark.parametrize("usual", [0.001, 0.01, 0.1])
def test_a_sample_with_every_error_alerts_as_the_full_stream_does(seed, usual):
    scene = Scene(1800, rate=200, services=1, failures=usual, seed=seed)
    (full,) = scene.fail(1200, share=0.5).alerts()
    (sampled,) = scene.sample(0.01).alerts()
    assert 1200 < sampled["started"] < 1230 and sampled["paged"] < 1290
    assert sampled["after"] == pytest.approx(full["after"], abs=0.1)
    assert sampled["lost_calls"] == pytest.approx(full["lost_calls"], rel=0.1)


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
    assert 2340 < alert["ended"] < 3000 and alert["resolution"] == "recovered"


def test_after_a_relapse_recovery_must_last_longer():
    scene = Scene(6000)
    for start in range(600, 4200, 600):
        scene.fail(start, start + 300, service="s0")
    assert named(scene.alerts()) == ["TrustDrop s0"] * 2


@seeds
@pytest.mark.parametrize("left", [0.08, 0.4])
@pytest.mark.parametrize("rate", [1, 20])
def test_a_partial_recovery_is_none(seed, left, rate):
    scene = Scene(9000, rate=rate, failures=0.002, seed=seed).fail(1800, 2100, service="s0")
    (alert,) = scene.fail(2100, share=left, service="s0").alerts()
    assert alert["ended"] is None


def test_a_later_incident_fires_anew_even_if_it_is_milder():
    scene = Scene(6000).fail(1200, 3000, service="s0").fail(4000, share=0.3, service="s0")
    first, second = scene.alerts()
    assert first["ended"] < 3300 and 4000 < second["started"] < 4100
    assert first["id"] != second["id"]


def test_silence_is_no_recovery_and_no_second_alert_until_the_service_has_gone_for_good():
    scene = Scene(6000).fail(600, service="s0").vanish(660, service="s0")
    monitor = scene.play(0, 4000)
    assert [(alert["kind"], alert["ended"]) for alert in alerts(monitor)] == [("TrustDrop", None)]
    assert [alert["resolution"] for alert in alerts(scene.play(4000, monitor=monitor))] == ["gone"]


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
    scene = Scene(3600).slow(0, 1800, share=0.4, service="s0")
    assert scene.alerts() == []
    (alert,) = scene.alerts(alerts={"floor": 0.9})
    assert (alert["kind"], alert["cause"], alert["measure"]) == ("TrustDrop", "floor", "trust")
    assert alert["before"] == 0.9 and alert["after"] < 0.75 and alert["ended"] > 1800


def test_a_service_just_at_the_floor_does_not_flap():
    assert len(Scene(14_400, services=1, failures=0.1).alerts(alerts={"floor": 0.9})) <= 2


def test_taking_the_floor_away_ends_its_alert():
    scene = Scene(1200).slow(share=0.4, service="s0")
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


def test_a_rarely_called_service_recovers_within_the_hour():
    scene = Scene(100_000, rate=0.03, users=1, services=1, failures=0).fail(80_000, 81_000)
    (alert,) = scene.alerts()
    assert alert["ended"] < 81_000 + 3600


@seeds
def test_a_service_with_no_peers_that_has_always_failed_most_calls_pages(seed):
    scene = Scene(1800, users=1, services=1, failures=0, seed=seed).set("group", None)
    assert pages(scene.fail(share=0.6).alerts()) == ["CallsFailing s0"]


def test_an_alert_counts_many_callers_and_does_not_list_them():
    (alert,) = Scene(900).fail(600, service="s0").alerts()
    assert alert["affected"] is None and "for 12 callers" in alert["summary"]


@pytest.mark.parametrize(("good", "before"), [(0, None), (5, None), (20, 1), (100, 1)])
def test_a_young_services_alert_tells_what_its_calls_did(good, before):
    outcomes, monitor = [True] * good + [False] * 60 + [True] * 300, TrustMonitor()
    times = 1.7e9 + np.arange(len(outcomes))
    monitor.observe({"service": "a", "time": times, "ok": outcomes, "response_time": 0.1})
    (alert,) = monitor.alerts().to_pylist()
    assert (alert["before"], alert["calls"], alert["lost_calls"]) == (before, 60, 60)
    assert "default" not in alert["summary"]
