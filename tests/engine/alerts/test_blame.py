import numpy as np
import pandas as pd
import pytest

from tests.engine.alerts.scenes import Scene, alerts, named, pages

seeds = pytest.mark.parametrize("seed", range(5))


def degraded(monitor):
    return [(r["user"], r["service"]) for r in monitor.callers().to_pylist() if r["degraded"]]


@seeds
@pytest.mark.parametrize("rate", [0.5, 50])
def test_a_caller_that_loses_its_network_is_named_and_no_service_is(seed, rate):
    end = 6000 / rate + 1200
    scene = Scene(end + 300, rate=rate, users=6, services=8, failures=0.002, seed=seed)
    (alert,) = scene.fail(end - 1200, end, user="u1").alerts()
    assert (alert["kind"], alert["subject"], alert["cause"]) == ("CallerDegraded", "u1", "failures")
    assert alert["services"] >= 3 and alert["ended"] > end


@seeds
def test_a_region_of_callers_that_turns_slow_pages_no_service(seed):
    scene = Scene(1800, rate=20, services=10, seed=seed).slow(1200, user="u0 u1 u2")
    assert named(scene.alerts()) == [f"CallerDegraded u{user}" for user in range(3)]


@seeds
def test_a_caller_that_loses_half_of_its_calls_is_named(seed):
    scene = Scene(1800, rate=20, services=10, seed=seed).fail(1200, share=0.5, user="u0")
    assert named(scene.alerts()) == ["CallerDegraded u0"]


@seeds
@pytest.mark.parametrize(("users", "failures"), [(6, 0.001), (12, 0.05)])
def test_one_caller_among_many_going_bad_on_one_service_is_shown_as_that(seed, users, failures):
    scene = Scene(3600, rate=8, users=users, failures=failures, seed=seed)
    monitor = scene.fail(1200, user="u1", service="s0").play()
    found = [alert for alert in alerts(monitor) if alert["kind"] != "ReputationDrop"]
    assert not pages(found) and all(alert["user"] == "u1" for alert in found)
    assert degraded(monitor) == [("u1", "s0")]


def test_a_pair_that_recovers_is_no_longer_shown():
    assert degraded(Scene(3600).fail(1200, 1800, user="u1", service="s0").play()) == []


def test_an_outage_shows_while_one_caller_is_excused():
    scene = Scene(2400).fail(1200, user="u1", service="s0").fail(1800, service="s0")
    path, outage = scene.alerts()
    assert outage["kind"] == "TrustDrop" and 1800 < outage["started"] < 1815
    assert (path["cause"], path["resolution"]) == ("path", "reattributed")


@seeds
@pytest.mark.parametrize("share", [1, 0.5])
def test_a_service_that_fails_one_of_three_callers_pages_with_that_callers_name(seed, share):
    scene = Scene(3600, users=3, seed=seed).fail(1800, 2400, share, user="u1", service="s0")
    (alert,) = [alert for alert in scene.alerts() if alert["paged"]]
    if alert["kind"] == "CallsFailing":
        assert "s0 was failing for u1 alone" in alert["summary"]
        assert alert["after"] == pytest.approx(1 - share, abs=0.1)
    assert alert["subject"] == "s0" and alert["affected"] == "u1" and alert["paged"] < 1950
    assert alert["resolution"] == "recovered" and 2350 < alert["trouble_ended"] < 2450


@seeds
def test_a_failing_region_is_not_hidden_by_the_healthy_majority(seed):
    scene = Scene(1800, seed=seed).fail(1200, user="u0 u1 u2 u3", service="s0")
    assert "TrustDrop s0" in named(scene.alerts())


@seeds
@pytest.mark.parametrize("users", [[8, 1, 1], [30, *[1] * 10], [1, 1]])
def test_a_main_caller_is_enough(seed, users):
    scene = Scene(1800, users=users, seed=seed).fail(1200, user="u0", service="s0")
    assert "TrustDrop s0" in named(alert for alert in scene.alerts() if alert["started"] < 1300)


@seeds
@pytest.mark.parametrize("down", ["s2", "s2 s4"])
def test_a_gateway_with_six_providers_hears_of_those_that_fail(seed, down):
    scene = Scene(1800, rate=3, users=1, services=6, seed=seed).fail(1200, service=down)
    found = scene.alerts()
    assert named(found) == [f"TrustDrop {service}" for service in down.split()]
    assert all(alert["started"] < 1250 and alert["callers"] == 1 for alert in found)


@seeds
@pytest.mark.parametrize("rate", [0.5, 30])
def test_a_gateway_that_loses_all_six_providers_at_once_is_the_one_named(seed, rate):
    scene = Scene(3600, rate=rate, users=1, services=6, seed=seed).fail(1800, 2400, status=0)
    (alert,) = scene.alerts()
    assert (alert["kind"], alert["resolution"]) == ("CallerDegraded", "recovered")


@pytest.mark.parametrize("status", [0, 503])
def test_providers_that_fail_one_after_another_are_each_named(status):
    scene = Scene(3000, rate=3, users=1, services=6)
    for service in range(5):
        scene.fail(1200 + 300 * service, service=f"s{service}", status=status)
    assert named(scene.alerts()) == [f"TrustDrop s{service}" for service in range(5)]


@seeds
@pytest.mark.parametrize(("users", "share"), [(1, 1), (12, 1), (1, 0.3), (12, 0.3)])
def test_a_group_whose_services_all_answer_500_pages_once_for_the_group(seed, users, share):
    scene = Scene(2700, rate=10, users=users, services=[8, 4, 2, 1], seed=seed)
    found = scene.fail(1200, 1800, status=500, share=share).alerts()
    assert pages(found) == ["GroupFailing pool"]
    (alert,) = [alert for alert in found if alert["confirmed"]]
    assert (alert["group"], alert["services"]) == ("pool", 4) and alert["paged"] < 1270
    assert alert["after"] == pytest.approx(1 - share, abs=0.05)
    assert all(alert["ended"] for alert in found)


def test_a_service_that_stays_down_after_its_group_recovers_pages_then():
    found = Scene(3000, rate=10).fail(1200, 1500).fail(1200, service="s0").alerts()
    assert pages(found) == ["GroupFailing pool", "TrustDrop s0"]


def test_services_in_no_group_page_each_for_itself():
    scene = Scene(1800, rate=10).fail(1200)
    del scene.calls["group"]
    assert pages(scene.alerts()) == [f"TrustDrop s{number}" for number in range(4)]


@seeds
@pytest.mark.parametrize("status", [0, 503])
@pytest.mark.parametrize("rate", [2, 50])
def test_a_caller_with_most_of_the_calls_that_loses_its_network_is_one_page(seed, status, rate):
    scene = Scene(1500, rate=rate, users=[6, 1, 1, 1, 1], services=5, seed=seed)
    monitor = scene.fail(1200, user="u0", status=status).play()
    assert pages(alerts(monitor)) == ["CallerDegraded u0"]
    assert set(monitor.services()["state"].to_pylist()) == {"healthy"}
    assert monitor.choose("pool", "u0").all_bad and not monitor.choose("pool", "u1").all_bad


@seeds
@pytest.mark.parametrize("users", [2, 6])
def test_a_caller_that_loses_both_of_two_providers_that_others_reach_is_one_page(seed, users):
    scene = Scene(1500, users=users, services=2, seed=seed).fail(1200, user="u0", status=0)
    assert pages(scene.alerts()) == ["CallerDegraded u0"]


def test_an_alert_names_the_callers_that_are_hit_and_not_all_who_called():
    scene = Scene(3600, rate=20, users=6).fail(1200, user="u1 u4", service="s0")
    (alert,) = [alert for alert in scene.alerts() if alert["kind"] == "TrustDrop"]
    assert (alert["callers"], alert["affected"]) == (2, "u1, u4") and "u1, u4" in alert["summary"]


def test_new_callers_are_heard_after_a_deploy_replaces_them_all():
    scene = Scene(30_000, rate=4, users=8).fail(29_000, service="s0")
    scene.calls.loc[scene.among(28_000), "user"] += "-new"
    found = scene.alerts()
    assert named(found) == ["TrustDrop s0"] and found[0]["paged"] < 29_090


@pytest.mark.parametrize("identities", [1, 200])
def test_a_flood_of_bad_reports_pages_no_service(identities):
    scene = Scene(7200)
    flood = Scene(7200, rate=2, users=identities, services=1, failures=1, seed=1).vanish(0, 5400)
    flood.calls["user"] = "x" + flood.calls["user"]
    scene.calls = pd.concat([scene.calls, flood.calls]).sort_values("time", ignore_index=True)
    assert "TrustDrop s0" not in named(scene.alerts())


def test_a_user_that_turns_to_false_reports_loses_reputation_and_can_regain_it():
    scene = Scene(9000, rate=20, services=20)
    scene.fail(2400, 4800, user="u0", service=" ".join(f"s{number}" for number in range(7)))
    (alert,) = [alert for alert in scene.alerts() if alert["kind"] == "ReputationDrop"]
    assert alert["subject"] == "u0" and alert["after"] < alert["before"] / 2
    assert 2400 < alert["started"] < 4800 < alert["ended"]


def test_a_stray_failure_elsewhere_does_not_turn_a_cut_path_into_a_cut_off_caller():
    scene = Scene(2400, rate=10, users=3, services=[8, 1, 1], failures=0.02)
    assert pages(scene.fail(1200, user="u1", service="s0").alerts()) == ["CallsFailing s0"]


@pytest.mark.parametrize("apart", [0, 8])
def test_a_deploy_whose_new_pods_all_fail_is_one_page(apart):
    scene = Scene(2400, rate=10, services=3)
    for pod in range(3):
        scene.rename("service", f"new{pod}", 1200 + pod * apart, service=f"s{pod}")
    found = scene.fail(service="new0 new1 new2").alerts()
    (alert,) = [alert for alert in found if alert["paged"]]
    assert (alert["kind"], alert["before"]) == ("GroupFailing", None)
    assert alert["lost_calls"] == pytest.approx(12_000, rel=0.03)


def test_a_groups_trouble_ends_when_some_of_it_works_again():
    found = Scene(3000, rate=10).fail(1200, 1500).fail(1200, service="s0").alerts()
    (group,) = [alert for alert in found if alert["subject"] == "pool" and alert["paged"]]
    assert group["trouble_ended"] == pytest.approx(1500, abs=5)


@seeds
def test_a_cut_path_beside_another_services_outage_blames_no_caller(seed):
    scene = Scene(900, rate=30, services=3, users=6, seed=seed)
    found = scene.fail(300, service="s1", user="u0").fail(800, service="s0").alerts()
    assert named(found) == ["CallsFailing s1", "TrustDrop s0"]


def test_a_reputation_that_hovers_at_half_is_one_alert():
    scene = Scene(40_000, rate=2, users=6, services=20, seed=1).fail(7200, user="u0", share=0.21)
    assert named(scene.alerts()).count("ReputationDrop u0") == 1


def test_two_failures_do_not_condemn_a_path_however_clean_its_record():
    scene = Scene(1800, users=6, failures=0)
    scene.calls.loc[scene.calls.index[scene.among(user="u0", service="s0")][-2:], "status"] = 503
    assert degraded(scene.play()) == []


def test_one_lucky_probe_does_not_put_a_groups_outage_on_its_gateway():
    scene = Scene(1500, users=1).fail(1200, status=500)
    scene.calls.loc[scene.calls.index[scene.among(1200)][6], ["user", "status"]] = "probe", 200
    assert pages(scene.alerts()) == ["GroupFailing pool"]


def test_what_another_caller_saw_half_an_hour_ago_does_not_blame_this_one():
    scene = Scene(10_000, rate=2, users=1, services=8, failures=0)
    seconds = scene.calls["time"] - scene.start
    scene.calls["user"] = np.where(seconds // 1800 % 2, "u1", "u0")
    scene.calls.loc[seconds % 1800 > 120, ["user", "service", "group"]] = "elsewhere"
    assert pages(scene.fail(9000, status=500, group="pool").alerts()) == ["GroupFailing pool"]


def test_a_caller_is_not_alone_while_the_others_pause_for_some_seconds():
    scene = Scene(1200, rate=40, users=6, services=2, failures=0.001)
    for start in range(15, 1200, 30):
        scene.vanish(start, start + 3, user="u1 u2 u3 u4 u5")
    assert pages(scene.fail(600, user="u0", service="s0").alerts()) == []


@seeds
def test_one_bad_path_to_a_rarely_called_service_is_not_its_fault(seed):
    scene = Scene(4 * 86_400, rate=0.01, users=8, services=2, failures=0, seed=seed)
    assert pages(scene.fail(2 * 86_400, user="u0", service="s0").alerts()) == []


def test_the_cut_path_of_a_tiny_caller_is_shown_and_raises_nothing():
    scene = Scene(3600, rate=10, users=[1, 50, 50], services=2, failures=0.001)
    monitor = scene.fail(1200, user="u0", service="s0").play()
    assert degraded(monitor) == [("u0", "s0")] and "CallsFailing s0" not in named(alerts(monitor))


@pytest.mark.parametrize("seed", range(6))
def test_stray_failures_of_the_others_do_not_pin_a_main_callers_outage_on_its_services(seed):
    scene = Scene(900, rate=10, users=[6, 1, 1, 1, 1], services=2, failures=0.1, seed=seed)
    assert pages(scene.fail(700, user="u0", status=0).alerts()) == ["CallerDegraded u0"]


def test_a_gateway_that_loses_most_calls_seldom_raises_a_warning_about_a_provider():
    scenes = (Scene(460, rate=10, users=1, failures=0.001, seed=seed) for seed in range(20))
    found = [named(scene.fail(400, status=0, share=0.7).alerts()) for scene in scenes]
    assert found.count(["CallerDegraded u0"]) >= 18
