import pytest

from tests.engine.alerts.scenes import Scene, alerts, named


def refused(monitor, user):
    return [row["service"] for row in monitor.services(user).to_pylist() if row["refused"]]


@pytest.mark.parametrize("status", [401, 403, 404])
def test_a_revoked_key_is_an_alert_and_takes_the_service_from_that_caller(status):
    scene = Scene(2400, users=3).fail(1200, 1800, user="u1", service="s0", status=status)
    monitor = scene.play(0, 1500)
    (alert,) = alerts(monitor)
    assert (alert["kind"], alert["subject"], alert["cause"]) == ("CallsFailing", "s0", "refusals")
    assert alert["user"] == "u1" and alert["started"] < 1240 and "refuses u1" in alert["summary"]
    assert (refused(monitor, "u1"), refused(monitor, "u0")) == (["s0"], [])

    (alert,) = alerts(scene.play(1500, monitor=monitor))
    assert 1800 < alert["ended"] < 2000 and refused(monitor, "u1") == []


def test_a_key_that_never_worked_is_an_alert_too():
    assert named(Scene(300, users=1).fail(service="s0", status=401).alerts()) == ["CallsFailing s0"]


@pytest.mark.parametrize("share", [0.1, 0.5, 0.8])
def test_lookups_that_often_find_nothing_are_no_alert(share):
    assert Scene(7200, users=2, services=2).fail(share=share, status=404).alerts() == []


def test_other_mistakes_of_the_caller_are_no_alert():
    assert Scene(1800).fail(1200, service="s0", status=400).alerts() == []


def test_the_other_callers_successes_do_not_resolve_it():
    scene = Scene(7200).fail(1200, user="u1", service="s0", status=401).vanish(1800, user="u1")
    assert [alert["ended"] for alert in scene.alerts()] == [None]
