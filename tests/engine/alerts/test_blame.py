import pandas as pd
import pytest

from tests.engine.alerts.scenes import Scene, alerts, named

seeds = pytest.mark.parametrize("seed", range(5))


def degraded(monitor):
    return [(r["user"], r["service"]) for r in monitor.callers().to_pylist() if r["degraded"]]


@seeds
@pytest.mark.parametrize("rate", [0.5, 50])
def test_a_caller_that_loses_its_network_is_named_and_no_service_is(seed, rate):
    end = 6000 / rate + 1200
    scene = Scene(end + 300, rate=rate, users=6, services=8, seed=seed)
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
    assert [alert for alert in alerts(monitor) if alert["kind"] != "ReputationDrop"] == []
    assert degraded(monitor) == [("u1", "s0")]


def test_a_pair_that_recovers_is_no_longer_shown():
    assert degraded(Scene(3600).fail(1200, 1800, user="u1", service="s0").play()) == []


def test_an_outage_shows_while_one_caller_is_excused():
    scene = Scene(2400).fail(1200, user="u1", service="s0").fail(1800, service="s0")
    (alert,) = scene.alerts()
    assert alert["kind"] == "TrustDrop" and 1800 < alert["started"] < 1815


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
    scene = Scene(3600, rate=rate, users=1, services=6, seed=seed).fail(1800, 2400)
    (alert,) = scene.alerts()
    assert (alert["kind"], alert["resolution"]) == ("CallerDegraded", "recovered")


def test_providers_that_fail_one_after_another_are_each_named():
    scene = Scene(3000, rate=3, users=1, services=6)
    for service in range(5):
        scene.fail(1200 + 300 * service, service=f"s{service}")
    assert named(scene.alerts()) == [f"TrustDrop s{service}" for service in range(5)]


@seeds
def test_an_outage_of_everything_for_everyone_pages_the_services(seed):
    found = named(Scene(1800, rate=10, services=6, seed=seed).fail(1200).alerts())
    assert [name for name in found if "TrustDrop" in name] == [f"TrustDrop s{n}" for n in range(6)]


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
