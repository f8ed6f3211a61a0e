"""Calls that neither plainly succeed nor fail."""

import pytest

from tests.engine.alerts.scenes import Scene, alerts, named, pages
from tests.engine.streams import row, trust

KINDS = [{"group": None}, {"group": "pool"}, {"operation": "read"}]


def give_up(scene, after, *when, **which):
    """The chosen callers leave after so many seconds, if they have no answer by then."""
    chosen = scene.among(*when, **which) & (scene.calls["response_time"] > after)
    scene.calls.loc[chosen, ["status", "response_time"]] = 499, after
    return scene


@pytest.mark.parametrize("names", KINDS)
@pytest.mark.parametrize("usual", [1, 100])
def test_a_hung_service_whose_callers_give_up_is_down(names, usual):
    scene = Scene(1800).slow(factor=usual).set(*next(iter(names.items())))
    scene = give_up(scene.slow(1200, factor=1000, service="s0"), 0.2 * usual)
    monitor = scene.play(objectives={"response_time": 30} if names == KINDS[0] else {})
    assert row(monitor.services(), service="s0")["state"] == "down"
    assert pages(alerts(monitor)) == ["TrustDrop s0"]


@pytest.mark.parametrize("names", KINDS)
def test_impatient_callers_are_counted_and_held_against_no_one(names):
    scene = give_up(Scene(1800).set(*next(iter(names.items()))), 0.02, 900, service="s0")
    monitor = scene.play()
    service = row(monitor.services(), service="s0")
    assert service["cancelled"] == service["unjudged"] > 1000 and not service["caller_errors"]
    assert service["trust"] > 0.97 and service["state"] == "healthy" and not alerts(monitor)


@pytest.mark.parametrize("names", KINDS[1:])
def test_a_service_that_hangs_from_its_first_call_is_held_to_its_peers(names):
    scene = Scene(600).set(*next(iter(names.items()))).slow(factor=1000, service="s0")
    assert pages(give_up(scene, 0.5).alerts()) == ["CallsFailing s0"]


def test_a_lone_caller_is_not_blamed_for_one_groups_slow_answers():
    assert pages(Scene(1800, users=1).slow(900).alerts()) == ["GroupFailing pool"]


def test_leaving_an_export_early_is_not_held_against_a_service_of_quick_lookups():
    scene = Scene(1800).set("operation", "lookup").set("operation", "export", share=0.3)
    assert not give_up(scene.slow(operation="export"), 1.0, 900).alerts()


def test_long_connections_succeed_and_their_duration_is_not_judged():
    scene = Scene(1800, failures=0).set("status", 101, 900, share=0.5, service="s0")
    scene.calls.loc[scene.calls["status"] == 101, "response_time"] = 5000.0
    monitor = scene.play()
    service = row(monitor.services(), service="s0")
    assert service["calls"] == service["good"] == scene.among(service="s0").sum()
    assert service["p99"] < 0.2 and trust(monitor) > 0.99 and not alerts(monitor)


def emptied(*when, share=1.0, seconds=3600, group="pool"):
    scene = Scene(seconds).set("group", group).set("no_upstream", False)
    chosen = scene.among(*when, share=share)
    scene.calls.loc[chosen, ["service", "status", "no_upstream"]] = None, 503, True
    return scene


def test_a_group_with_no_upstream_left_pages_once_and_has_nothing_to_offer():
    scene = emptied(900, 1800)
    monitor = scene.play(0, 1700)
    assert monitor.choose("pool").all_bad
    assert monitor.services()["state"].to_pylist() == ["down"] * 4
    assert monitor.callers().num_rows == 48
    (alert,) = alerts(scene.play(1700, monitor=monitor))
    assert (alert["kind"], alert["subject"], alert["cause"]) == (
        "GroupFailing",
        "pool",
        "no_upstream",
    )
    assert alert["paged"] < 960 and alert["resolution"] == "recovered"
    assert alert["lost_calls"] == pytest.approx(4500, rel=0.05)
    assert not monitor.choose("pool").all_bad


@pytest.mark.parametrize("group", ["pool", None])
def test_a_group_that_now_and_then_has_no_upstream_pages_and_keeps_its_services(group):
    monitor = emptied(900, share=0.1, group=group).play()
    assert pages(alerts(monitor)) == [f"GroupFailing {group or 'ungrouped'}"]
    assert monitor.services()["state"].to_pylist() == ["healthy"] * 4


@pytest.mark.parametrize("users", [1, 12])
def test_a_key_that_a_whole_group_refuses_is_one_page(users):
    found = Scene(1800, users=users).fail(600, 1200, status=401).alerts()
    (alert,) = [each for each in found if each["paged"]]
    assert (alert["kind"], alert["cause"], alert["status"]) == ("GroupFailing", "refusals", 401)
    assert alert["paged"] < 660 and alert["resolution"] == "recovered"
    assert alert["lost_calls"] == pytest.approx(3000, rel=0.06) and "4 services" in alert["summary"]


def test_a_class_of_successes_does_not_make_one_of_a_cancellation():
    monitor = give_up(Scene(60), 0.01, 30).play(inputs={"success_statuses": ["4xx"]})
    service = row(monitor.services(), service="s0")
    assert service["cancelled"] > 20 and service["good"] <= service["calls"] - service["cancelled"]


def test_a_moment_with_no_upstream_does_not_page():
    found = emptied(900, 915).alerts()
    assert named(found) == ["GroupFailing pool"] and not pages(found)


def test_a_group_that_never_had_an_upstream_pages():
    assert pages(emptied(seconds=300).alerts()) == ["GroupFailing pool"]


def test_the_alert_ends_when_the_group_is_called_no_more():
    scene = emptied(900, 1800, seconds=9000).set("group", "other", 1800).set("service", "z", 1800)
    assert row(scene.play().alerts(), kind="GroupFailing")["resolution"] == "gone"


def test_a_hung_service_in_no_group_is_known_by_its_first_hundred_answers():
    scene = Scene(200, rate=1, services=1).set("group", None).slow(100, factor=1000)
    assert row(give_up(scene, 0.5).play().services(), service="s0")["state"] == "down"
