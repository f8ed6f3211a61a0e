import pytest

from tests.engine.alerts.scenes import Scene, alerts, named, pages


def refused(monitor, user):
    return [row["service"] for row in monitor.services(user).to_pylist() if row["refused"]]


@pytest.mark.parametrize("status", [401, 403, 404])
def test_a_revoked_key_is_an_alert_and_takes_the_service_from_that_caller(status):
    scene = Scene(2400, users=3).fail(1200, 1800, user="u1", service="s0", status=status)
    monitor = scene.play(0, 1500)
    (alert,) = alerts(monitor)
    assert (alert["kind"], alert["subject"], alert["cause"]) == ("CallsFailing", "s0", "refusals")
    assert alert["user"] == "u1" and alert["started"] < 1240 and "refusing u1" in alert["summary"]
    assert (refused(monitor, "u1"), refused(monitor, "u0")) == (["s0"], [])

    (alert,) = alerts(scene.play(1500, monitor=monitor))
    assert 1800 < alert["ended"] < 2000 and refused(monitor, "u1") == []


def test_a_key_that_never_worked_is_an_alert_too():
    assert named(Scene(300, users=1).fail(service="s0", status=401).alerts()) == ["CallsFailing s0"]


@pytest.mark.parametrize("share", [0.1, 0.5, 0.8])
def test_lookups_that_often_find_nothing_are_no_alert(share):
    assert Scene(7200, users=2, services=2).fail(share=share, status=404).alerts() == []


@pytest.mark.parametrize("status", [400, 402, 404, 422])
@pytest.mark.parametrize("users", [1, 12, 300])
def test_a_service_that_refuses_everyone_while_its_peers_accept_is_last_and_pages(status, users):
    scene = Scene(1800, rate=10, users=users).slow(service="s0", factor=0.2)
    monitor = scene.fail(1200, service="s0", status=status).play()
    (alert,) = alerts(monitor)
    assert (alert["subject"], alert["cause"], alert["status"]) == ("s0", "refusals", status)
    assert alert["paged"] < 1270 and (alert["user"] is None) == (users > 1)
    assert alert["callers"] >= 0.9 * users and alert["alternative"] in ("s1", "s2", "s3")
    for user in (None, "u0", "stranger"):
        last = monitor.services(user).to_pylist()[-1]
        assert (last["service"], last["state"]) == ("s0", "refusing")
        assert "s0" not in [each.service for each in monitor.choose("pool", user).services]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("status", [400, 404])
@pytest.mark.parametrize(("users", "share"), [(1, 1), (4, 1), (1, 0.5), (4, 0.9)])
def test_a_callers_own_mistakes_spread_over_all_services_stay_neutral(seed, status, users, share):
    scene = Scene(1800, rate=10, users=users, seed=seed)
    monitor = scene.fail(900, user="u0", status=status, share=share).play()
    assert pages(alerts(monitor)) == [] and not monitor.alerts(firing=True)
    for user in (None, "u0"):
        assert set(monitor.services(user)["state"].to_pylist()) == {"healthy"}


def test_the_other_callers_successes_do_not_resolve_it_but_its_leaving_does():
    scene = Scene(9000).fail(1200, user="u1", service="s0", status=401).vanish(1800, user="u1")
    monitor = scene.fail(7200, user="u2", service="s0", status=401).play(0, 5000)
    assert alerts(monitor)[0]["ended"] is None
    found = [a for a in alerts(scene.play(5000, monitor=monitor)) if a["cause"] == "refusals"]
    assert [(a["user"], a["resolution"]) for a in found] == [("u1", "gone"), ("u2", None)]


def test_a_revoked_key_does_not_hide_an_outage():
    scene = Scene(2400).fail(1800, service="s0").fail(600, user="u1", service="s0", status=401)
    assert pages(scene.alerts()) == ["CallsFailing s0", "TrustDrop s0"]


def with_payments(scene):
    return scene.set("operation", "rates").set("operation", "pay", share=0.3)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("since", [0, 1200])
def test_an_operation_that_one_service_alone_refuses_counts_against_it(seed, since):
    scene = with_payments(Scene(2400, rate=10, users=4, seed=seed)).slow(service="s0", factor=0.2)
    monitor = scene.fail(since, service="s0", operation="pay", status=404).play()
    (alert,) = [alert for alert in alerts(monitor) if alert["paged"]]
    assert (alert["subject"], alert["operation"], alert["ended"]) == ("s0", "pay", None)
    last = monitor.services().to_pylist()[-1]
    assert last["service"] == "s0" and last["trust"] == pytest.approx(0.7, abs=0.05)


def test_a_service_that_refuses_most_calls_of_every_caller_blames_none_of_them():
    scene = Scene(2400, rate=10, users=4).fail(1200, share=0.9, service="s0", status=403)
    (alert,) = [alert for alert in scene.alerts() if alert["paged"]]
    assert (alert["subject"], alert["user"], alert["callers"]) == ("s0", None, 4)
    assert alert["after"] == pytest.approx(0.1, abs=0.04)


@pytest.mark.parametrize("seed", range(3))
def test_an_operation_that_every_service_refuses_is_the_callers_mistake(seed):
    scene = with_payments(Scene(2400, rate=10, users=4, services=[20, 2, 1], seed=seed))
    assert not pages(scene.fail(1200, operation="pay", status=404).alerts())


def test_a_failed_health_check_does_not_let_the_next_ones_vouch_for_refused_work():
    scene = Scene(2400, rate=10, users=4, failures=0).set("operation", "pay")
    scene.set("operation", "healthz", share=0.2).fail(
        1200, service="s0", operation="pay", status=401
    )
    monitor = scene.fail(1500, 1505, service="s0", operation="healthz").play()
    (alert,) = alerts(monitor)
    assert (alert["cause"], alert["callers"], alert["ended"]) == ("refusals", 4, None)
    assert alert["onset"] < 1210 and monitor.services().to_pylist()[-1]["state"] == "refusing"


def test_an_ended_alert_names_all_who_were_refused():
    (alert,) = Scene(2400, users=4).fail(1200, 1800, service="s0", status=401).alerts()
    assert (alert["callers"], alert["user"], alert["resolution"]) == (4, None, "recovered")


def test_one_callers_alternative_is_one_that_works_for_that_caller():
    scene = Scene(2400, rate=10, users=3, services=5).slow(service="s0 s1", factor=0.1)
    scene.fail(1200, user="u1", service="s0", status=403).fail(1500, user="u1", service="s1")
    found = [alert for alert in scene.alerts() if alert["user"] == "u1"]
    assert len(found) == 2 and {alert["alternative"] for alert in found} <= {"s2", "s3", "s4"}


def test_a_key_that_never_worked_shows_within_twenty_calls():
    monitor = Scene(20, rate=1, users=1, services=1).fail(status=401).play()
    assert named(alerts(monitor)) == ["CallsFailing s0"]


@pytest.mark.parametrize("seed", range(4))
def test_refusals_in_slight_streaks_alert_no_more_often_than_the_sensitivity_says(seed):
    scene = Scene(86_400, rate=0.5, users=1, services=1, seed=seed).fail(share=0.6, status=403)
    repeats = scene.among(share=0.15)
    scene.calls["status"] = scene.calls["status"].mask(repeats).bfill().fillna(200).astype(int)
    assert len(scene.alerts(alerts={"quiet_days": 0.1})) <= 10
