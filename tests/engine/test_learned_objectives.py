"""With no configuration, a healthy service scores near its success rate at any speed."""

import numpy as np
import pytest

from monitor import TrustMonitor
from monitor.settings import Settings
from tests.engine.alerts.scenes import Scene, alerts, pages
from tests.engine.streams import row, trust


def models(seconds=3600, paces=(0.008, 0.02, 0.045), sizes=(300, 300, 300), start=0.5, seed=0):
    """Each provider takes a time to start, and its own time for each token."""
    scene = Scene(seconds, rate=3, services=len(paces), failures=0.002, seed=seed)
    calls, random = scene.calls, scene.random
    provider = calls["service"].str[1:].astype(int)
    calls["operation"] = "chat"
    calls["output_tokens"] = random.lognormal(np.log(sizes)[provider], 1).round()
    calls["first_token"] = start * random.lognormal(0, 0.3, len(calls))
    scene.pace = np.array(paces)[provider] * random.lognormal(0, 0.2, len(calls))
    return scene


def answered(scene, without=()):
    calls = scene.calls
    calls["response_time"] = calls["first_token"] + scene.pace * calls["output_tokens"]
    calls.loc[calls["status"] != 200, ["output_tokens", "first_token"]] = np.nan
    scene.calls = calls.drop(columns=list(without))
    return scene


UNREPORTED = [
    (),
    ("first_token",),
    ("group",),
    ("operation", "group"),
    ("output_tokens", "first_token"),
    ("operation", "output_tokens", "first_token"),
]


@pytest.mark.parametrize("without", UNREPORTED)
def test_healthy_models_score_their_success_rate_and_an_outage_pages(without):
    scene = answered(models().fail(3000, 3070, service="s2"), without)
    monitor = scene.play(0, 3000)
    assert min(monitor.services()["trust"].to_pylist()) > 0.98 and not alerts(monitor)
    assert all(monitor.services()["objective_learned"].to_pylist())
    assert pages(alerts(scene.play(3000, monitor=monitor))) == ["TrustDrop s2"]


@pytest.mark.parametrize("without", UNREPORTED[:4])
@pytest.mark.parametrize("user", [None, "u0"])
def test_the_quicker_by_the_token_is_first_although_it_writes_more(without, user):
    scene = models(paces=(0.01, 0.02), sizes=(900, 120)).set("status", 200)
    monitor = answered(scene, without).set("output_tokens", np.nan, share=0.1).play()
    assert monitor.services(user)["service"].to_pylist() == ["s0", "s1"]


@pytest.mark.parametrize("without", UNREPORTED[:2])
@pytest.mark.parametrize(("start", "factor"), [(0.5, 8), (3.0, 0.03)])
def test_longer_or_shorter_answers_raise_nothing(without, start, factor):
    scene = models(start=start, paces=(0.008, 0.02))
    scene.set(
        "output_tokens", lambda calls: (calls["output_tokens"] * factor).clip(1, 9000).round(), 1800
    )
    monitor = answered(scene, without).play()
    assert not alerts(monitor) and min(monitor.services()["trust"].to_pylist()) > 0.98


@pytest.mark.parametrize("without", UNREPORTED[:2])
def test_a_hung_model_pages_although_long_answers_outlast_its_callers_patience(without):
    scene = answered(models().fail(3000, status=499, service="s1"), without)
    assert pages(scene.set("response_time", 15.0, 3000, service="s1").alerts()) == ["TrustDrop s1"]


def test_a_short_answer_that_takes_as_long_as_a_long_one_is_bad():
    monitor = answered(models()).play()
    before = row(monitor.services(), service="s1")["good"]
    call = {"service": ["s1"], "operation": "chat", "response_time": 20}
    monitor.observe(call | {"output_tokens": 5})
    assert row(monitor.services(), service="s1")["good"] == before
    monitor.observe(call | {"output_tokens": 1000})
    assert row(monitor.services(), service="s1")["good"] == before + 1


def test_slower_tokens_warn_for_as_long_as_they_last():
    scene = models(7200)
    scene.pace[scene.among(2400, service="s1")] *= 2.6
    (alert,) = answered(scene).alerts()
    assert (alert["subject"], alert["cause"], alert["ended"]) == ("s1", "slowness", None)


@pytest.mark.parametrize("objectives", [{}, {"first_token": 3}])
def test_a_long_wait_for_the_first_token_is_bad_however_long_the_answer(objectives):
    scene = models(sizes=(2000, 2000, 2000)).set("first_token", 6.0, 3000, service="s2")
    monitor = answered(scene).play(objectives=objectives)
    assert trust(monitor, "s2") < 0.1 and pages(alerts(monitor)) == ["TrustDrop s2"]


@pytest.mark.parametrize("seed", range(4))
def test_a_learned_objective_does_not_depend_on_the_order_of_rows(seed):
    scene = Scene(200, services=5, seed=seed).slow(factor=40).slow(service="s0 s1", factor=3)
    calls = scene.calls.drop(columns="time")
    by_name = calls.sort_values("service")
    found = []
    for rows in (calls, by_name, by_name[::-1], calls.sample(frac=1, random_state=seed)):
        monitor = TrustMonitor()
        monitor.observe(rows)
        services = monitor.services().sort_by("service")
        found.append((services["objective"].to_pylist(), services["good"].to_pylist()))
    assert all(objectives == pytest.approx(found[0][0], rel=0.02) for objectives, _ in found)
    assert all(good == found[0][1] for _, good in found)


@pytest.mark.parametrize(("others", "slow"), [(1, 40), (40, 1500)])
def test_a_slow_member_cannot_loosen_the_objective_that_exposes_it(others, slow):
    monitor = (
        Scene(600).slow(service="s1 s2 s3", factor=others).slow(service="s0", factor=slow).play()
    )
    assert trust(monitor) < 0.3 and trust(monitor, "s1") > 0.95


def test_quick_newcomers_raise_no_alert_about_a_slow_veteran():
    scene = Scene(3600, services=3).slow(service="s0", factor=400)
    assert not scene.vanish(0, 1800, service="s1 s2").alerts()


def test_services_with_no_group_and_no_operation_keep_one_second_unless_nearly_all_miss_it():
    monitor = Scene(300).slow(service="s0 s1").set("group", None).play()
    assert set(monitor.services()["objective"].to_pylist()) == {1} and trust(monitor) < 0.05
    monitor = Scene(300, failures=0).slow().set("group", None).play()
    assert all(monitor.services()["objective_learned"].to_pylist()) and trust(monitor) > 0.99


def test_setting_one_second_over_a_learned_objective_raises_no_alert():
    scene = Scene(1200).slow()
    monitor = TrustMonitor(Settings(objectives={"response_time": 1}))
    monitor.restore(scene.play(0, 600).snapshot())
    assert not alerts(scene.play(600, monitor=monitor)) and trust(monitor) < 0.05


def test_an_operation_that_stays_slower_for_days_gets_a_new_objective():
    scene = Scene(4 * 86_400, rate=0.05, services=1).set("operation", "export").slow()
    monitor = scene.slow(86_400, factor=10).play(0, 2 * 86_400)
    assert trust(monitor) < 0.1
    assert trust(scene.play(2 * 86_400, monitor=monitor)) > 0.95


@pytest.mark.parametrize("seed", range(4))
def test_a_rarely_called_operation_remembers_its_slow_calls(seed):
    scene = Scene(60 * 86_400, rate=1 / 7200, users=1, services=1, failures=0, seed=seed)
    scene.set("operation", "export").slow().slow(share=0.1, factor=6)
    service = row(scene.play().services(), service="s0")
    assert service["good"] > 0.98 * service["calls"]


def test_steady_services_still_set_the_objective_when_a_slow_one_joins_days_later():
    scene = Scene(3 * 86_400, rate=0.05, failures=0).set("response_time", 0.05)
    scene.slow(service="s0").vanish(0, 2.5 * 86_400, service="s0")
    assert trust(scene.play()) < 0.1


def test_the_briefest_answers_do_not_loosen_the_objective_of_long_ones():
    scene = models(paces=(0.02,), sizes=(300,)).set("output_tokens", 1, share=0.1)
    monitor = answered(scene, ["first_token"]).play()
    before = row(monitor.services(), service="s0")["good"]
    call = {"service": ["s0"], "operation": "chat", "output_tokens": 500}
    monitor.observe(call | {"response_time_s": 100})
    assert row(monitor.services(), service="s0")["good"] == before


def test_the_first_long_answers_of_a_model_that_gave_only_brief_ones_are_good():
    scene = models(paces=(0.1,), sizes=(1000,), start=0.2).set("output_tokens", 2, 0, 1800)
    monitor = answered(scene, ["first_token"]).play()
    assert trust(monitor) > 0.98 and not alerts(monitor)


@pytest.mark.parametrize("seed", range(4))
def test_a_model_that_starts_at_once_and_slows_as_it_writes_gets_a_sound_objective(seed):
    scene = models(1200, paces=(0.02, 0.02, 0.02), start=0.01, seed=seed)
    scene.pace *= (scene.calls["output_tokens"].to_numpy() / 300) ** 0.3
    monitor = answered(scene.set("output_tokens", 1, 20, share=0.03), ["first_token"]).play()
    assert max(monitor.services()["objective"].to_pylist()) < 60  # for an answer of about 6 s


def test_a_model_that_has_started_sooner_for_days_is_held_to_that():
    scene = models(30_000, paces=(0.02,), sizes=(300,), start=3)
    scene.set("first_token", lambda calls: calls["first_token"] / 10, 17_000)
    scene.calls["time"] = scene.start + 30 * (scene.calls["time"] - scene.start)
    monitor = answered(scene, ["first_token"]).play()
    before = row(monitor.services(), service="s0")["good"]
    call = {"service": ["s0"], "operation": "chat", "time": monitor.totals().time}
    monitor.observe(call | {"output_tokens": 5, "response_time": 4})
    assert row(monitor.services(), service="s0")["good"] == before
