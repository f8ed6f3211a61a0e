"""Each operation is judged by its own objective, and the service still gets one verdict."""

import numpy as np
import pytest

from monitor import TrustMonitor
from monitor.engine.evidence.health_checks import is_health_check
from monitor.settings import Settings
from tests.engine.alerts.scenes import Scene, alerts, named, pages, restarted
from tests.engine.streams import START, personal, row, trust


def with_exports(seconds=3600, share=0.02, **options):
    """Lookups take 50 ms, and exports 3 s."""
    scene = Scene(seconds, **{"rate": 8, "failures": 0.001} | options)
    return scene.set("operation", "lookup").set("operation", "export", share=share)


def played(scene, **settings):
    return scene.slow(operation="export").play(**settings)


def order(monitor, user=None):
    return monitor.services(user)["service"].to_pylist()


@pytest.mark.parametrize("group", ["pool", None])
@pytest.mark.parametrize("seed", range(3))
def test_healthy_exports_are_good_and_a_batch_of_them_raises_nothing(group, seed):
    scene = with_exports(seed=seed).set("group", group)
    monitor = played(scene.set("operation", "export", 1800, 3000, share=0.6, service="s0 s1"))
    assert not alerts(monitor) and min(monitor.services()["trust"].to_pylist()) > 0.99
    export = row(monitor.operations("s0"), operation="export")
    assert export["objective_learned"] and 8 < export["objective"] < 20
    assert row(monitor.operations("s0"), operation="lookup")["objective"] == 1


def test_a_caller_of_nothing_but_exports_is_healthy_too():
    monitor = played(with_exports().set("operation", "export", user="u0"))
    assert not alerts(monitor) and personal(monitor, "u0", "s0")["trust"] > 0.97
    assert row(monitor.users(), user="u0")["reputation"] > 0.8


def test_an_upstream_that_fails_every_export_is_last_and_is_not_offered():
    scene = with_exports(share=0.05).fail(service="s0", operation="export")
    monitor = played(scene.slow(service="s0", factor=0.7).fail(3400, service="s1"))
    assert order(monitor)[2:] == ["s0", "s1"]
    assert row(monitor.alerts(), subject="s1")["alternative"] in ("s2", "s3")
    export = row(monitor.operations("s0"), operation="export")
    assert export["failures"] == export["calls"] > 0 and export["recent_good_share"] < 1e-6


@pytest.mark.parametrize("user", [None, "u0"])
def test_speed_is_compared_like_for_like(user):
    scene = with_exports(services=2, failures=0).slow(service="s0", factor=0.5)
    monitor = played(scene.set("operation", "export", 1800, share=0.8, service="s0"))
    assert order(monitor, user) == ["s0", "s1"] and not alerts(monitor)
    assert monitor.services()["response_time"][0].as_py() > 0.5


@pytest.mark.parametrize("services", [1, 4])
def test_exports_that_turn_slow_are_an_incident_to_its_end(services):
    scene = with_exports(7200, share=0.3, services=services)
    (alert,) = alerts(played(scene.slow(1800, 6000, factor=10, service="s0", operation="export")))
    assert (alert["subject"], alert["cause"]) == ("s0", "slowness") and alert["paged"]
    assert 5900 < alert["trouble_ended"] < 6100


def test_a_doubling_of_every_operation_warns_with_the_usual_time():
    scene = with_exports(5400, share=0.2).slow(3000, factor=2.3, service="s0")
    (alert,) = alerts(played(scene))
    assert (alert["kind"], alert["ended"]) == ("LatencyShift", None)
    assert alert["before"] == pytest.approx(0.05 * 60**0.2, rel=0.25)


def test_operations_that_begin_to_be_reported_raise_nothing():
    scene = with_exports(share=0.3).set("operation", "export", 1800, 1801)
    scene.slow(operation="export", factor=8).set("operation", None, 0, 1800)
    assert not scene.alerts()


def test_an_operations_objective_wins_and_a_configured_one_keeps_its_meaning():
    objectives = {
        "operations": {"export": {"response_time": 5}, "report": {"response_time": 6}},
        "groups": {"g": {"response_time": 0.2, "operations": {"export": {"response_time": 7}}}},
        "services": {"a": {"operations": {"export": {"response_time": 8}}}},
    }
    monitor = TrustMonitor(Settings(objectives=objectives))
    calls = ["a g export", "b g export", "c h export", "b g report", "b g lookup"]
    names = dict(
        zip(
            ("service", "group", "operation"), zip(*map(str.split, calls), strict=True), strict=True
        )
    )
    monitor.observe({name: list(values) for name, values in names.items()} | {"response_time": 5.5})
    found = {
        f"{each['service']} {each['group']} {each['operation']}": (each["objective"], each["good"])
        for each in monitor.operations().to_pylist()
    }
    assert [found[call] for call in calls] == [(8, 1), (7, 1), (5, 0), (6, 1), (0.2, 0)]


def test_a_new_objective_for_an_operation_raises_no_alert():
    scene = with_exports(share=0.3).slow(operation="export")
    strict = {"operations": {"export": {"response_time": 1}}}
    monitor = scene.play(1800, monitor=restarted(scene.play(0, 1800), objectives=strict))
    assert 0.6 < trust(monitor) < 0.8 and not alerts(monitor)


def test_a_group_keeps_its_first_operations_and_judges_the_rest_as_one():
    scene = Scene(600).set("operation", lambda calls: "/scan/" + calls.index.astype(str))
    monitor = scene.fail(0, 100, status=404).play(limits={"operations": 10})
    operations = monitor.operations().to_pandas()
    assert operations["operation"].nunique() == 11
    assert operations["calls"].sum() == scene.among(100).sum()
    later = {"group": "pool", "operation": "new", "response_time": 0.1}
    monitor.observe(later | {"service": ["s0"] * 90, "time": START + 600 + 100 * np.arange(90)})
    assert set(monitor.operations()["operation"].to_pylist()) == {"new", "(other)"}


def test_a_slow_operation_finds_a_place_in_a_group_that_is_full_of_quick_ones():
    scene = Scene(1800).set("operation", lambda calls: "/blog/" + (calls.index % 500).astype(str))
    monitor = played(scene.set("operation", "export", 600, share=0.3))
    assert not alerts(monitor) and row(monitor.operations("s0"), operation="export")["good"] > 300
    assert len(set(monitor.operations()["operation"].to_pylist())) == 101


def test_one_slow_call_wins_no_place_in_a_full_group():
    monitor = TrustMonitor(Settings(limits={"operations": 1}))
    call = {"service": "a", "group": "g", "time": START, "response_time": 0.1}
    monitor.observe(call | {"operation": ["lookup", "search"]})
    export = call | {"service": "b", "operation": "export", "response_time": 3.5}
    for known in [{"(other)"}, {"(other)", "export"}]:
        monitor.observe(export)
        assert set(monitor.operations("b")["operation"].to_pylist()) == known


def test_a_weighted_sample_learns_what_the_whole_stream_does():
    scene = with_exports(rate=40, share=0.5, failures=0.02)
    whole = played(scene).operations("s0").sort_by("operation").to_pandas()
    sample = scene.sample(0.1).play().operations("s0").sort_by("operation").to_pandas()
    for column in ("calls", "good", "failures", "usual_p50"):
        assert np.allclose(sample[column], whole[column], rtol=0.1), column


def checked(seconds=3600):
    """Nine calls in ten are health checks."""
    return (
        Scene(seconds, rate=10).set("operation", "GET /healthz").set("operation", "work", share=0.1)
    )


@pytest.mark.parametrize("share", [1.0, 0.5])
def test_health_checks_do_not_vouch_for_real_work(share):
    monitor = checked().fail(1800, share=share, service="s0", operation="work").play()
    assert trust(monitor) == pytest.approx(1 - share, abs=0.15)
    assert pages(alerts(monitor)) == ["TrustDrop s0"]


def test_health_checks_do_not_clear_a_service_whose_work_has_been_taken_away():
    scene = checked().fail(1800, service="s0", operation="work")
    monitor = scene.vanish(2100, service="s0", operation="work").play()
    assert row(monitor.services(), service="s0")["state"] == "down"


def test_a_service_with_only_health_checks_ranks_behind_those_that_work():
    scene = checked().set("status", 200, service="s0").vanish(service="s0", operation="work")
    last = scene.play().services().to_pylist()[-1]
    assert (last["service"], last["state"]) == ("s0", "unknown")


@pytest.mark.parametrize("idle_from", [0, 900])
def test_health_checks_speak_for_a_standby(idle_from):
    scene = checked().set("status", 200).vanish(idle_from, service="s0", operation="work")
    (alert,) = scene.fail(1800, 2400, service="s0").alerts()
    assert named([alert]) == ["TrustDrop s0"] and alert["paged"]
    assert alert["resolution"] == "recovered"


@pytest.mark.parametrize(
    "name",
    ["GET /healthz", "/actuator/health", "GET /health/ready", "GET /-/ready", "PING", "HEAD /up"],
)
def test_health_checks_are_known_by_name(name):
    assert is_health_check(name)


@pytest.mark.parametrize(
    "name", ["GET /health/records", "GET /shopping", "POST /orders/{id}/ready", "GET /status"]
)
def test_real_work_is_not_taken_for_a_health_check(name):
    assert not is_health_check(name)


def test_an_operation_that_has_become_nearly_all_calls_is_not_named_for_an_outage():
    scene = Scene(3600, services=1, failures=0)
    scene.set("operation", "v1").set("operation", "v2", share=0.05)
    scene.fail(0, 600, share=0.2, operation="v2").set("operation", "v2", 3000, share=0.95)
    assert scene.fail(3400, share=0.5).alerts()[-1]["operation"] is None


def test_services_in_no_group_have_room_for_the_operations_of_each():
    scene = Scene(600, services=10).set("group", None)
    scene.set("operation", lambda calls: calls["service"] + "/" + (calls.index % 30).astype(str))
    assert "(other)" not in scene.play().operations()["operation"].to_pylist()


@pytest.mark.parametrize(("days", "kept"), [(7, True), (30, False)])
def test_a_weekly_operation_keeps_its_place_in_a_full_group_and_a_dropped_one_does_not(days, kept):
    scene = Scene(600, users=1)
    scene.set("operation", lambda calls: "/report/" + (calls.index % 10).astype(str))
    monitor = scene.play(limits={"operations": 10})
    Scene(60, users=1, start=START + days * 86_400).set("operation", "new").play(monitor=monitor)
    assert ("/report/0" in monitor.operations()["operation"].to_pylist()) == kept
