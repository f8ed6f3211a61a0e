import numpy as np
import pytest

from tests.engine.alerts.scenes import Scene, named


@pytest.mark.parametrize("usual", [0.005, 0.1])
def test_a_service_far_slower_than_usual_is_named_inside_its_objective(usual):
    scene = Scene(2400).slow(factor=usual / 0.05).slow(1200, 1500, service="s0", factor=5)
    (alert,) = scene.alerts(objectives={"response_time": 5})
    assert (alert["kind"], alert["subject"]) == ("LatencyShift", "s0")
    assert alert["before"] == pytest.approx(usual, rel=0.2)
    assert alert["after"] == pytest.approx(5 * usual, rel=0.3)
    assert alert["started"] < 1245 and 1500 < alert["ended"] < 1700


def test_heavy_tails_and_short_stalls_are_no_shift():
    scene = Scene(7200, rate=20).slow(factor=0.1).slow(share=0.05, factor=20)
    for start in range(600, 7200, 300):
        scene.slow(start, start + 5, factor=8)
    assert scene.alerts(objectives={"response_time": 20}) == []


def test_each_caller_is_compared_with_its_own_baseline():
    scene = Scene(3600, users=4).slow(user="u2 u3", factor=8).vanish(2400, user="u0 u1")
    assert named(scene.alerts()) == ["CallerSilent u0", "CallerSilent u1"]


def test_one_caller_that_turns_slow_is_no_shift_of_the_service():
    assert Scene(3600, users=4).slow(1200, user="u0", factor=8).alerts() == []


def test_slowness_past_the_objective_is_only_a_trust_drop():
    assert named(Scene(2400).slow(1200, service="s0").alerts()) == ["TrustDrop s0"]


def test_a_day_at_the_new_speed_makes_it_the_baseline():
    scene = Scene(120_000, rate=0.2, services=1).slow(3600, factor=6)
    (alert,) = scene.alerts()
    assert alert["resolution"] == "accepted"
    assert np.isclose(alert["ended"] - alert["onset"], 86_400, atol=60)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    ("factor", "noise", "ratio", "count"),
    [(2, 0, 2, 1), (2, 0.5, 2, 1), (1.4, 0, 2, 0), (1.4, 0.5, 2, 0), (1.4, 0, 1.3, 1)],
)
def test_a_lasting_rise_by_the_ratio_warns(seed, noise, factor, ratio, count):
    scene = Scene(3000, seed=seed).slow(1800, service="s0", factor=factor)
    scene.calls["response_time"] *= scene.random.lognormal(-1, noise, len(scene.calls))
    found = scene.alerts(alerts={"latency_ratio": ratio})
    assert named(found) == ["LatencyShift s0"] * count
    assert all(a["severity"] == "warning" and 2090 < a["confirmed"] < 2700 for a in found)


def test_a_doubling_for_the_length_of_a_deploy_is_never_confirmed():
    (alert,) = Scene(2400).slow(1200, 1290, service="s0", factor=2.5).alerts()
    assert (alert["kind"], alert["confirmed"]) == ("LatencyShift", None)


@pytest.mark.parametrize("rounding", [np.floor, np.round, np.ceil])
@pytest.mark.parametrize("usual", [0.45, 0.9, 1.4, 1.9])
def test_times_rounded_to_milliseconds_fake_no_shift(rounding, usual):
    scene = Scene(2400)
    milliseconds = usual * scene.random.lognormal(0, 0.05, len(scene.calls))
    scene.calls["response_time"] = rounding(milliseconds * np.where(scene.among(1200), 1.25, 1))
    scene.calls["response_time"] /= 1000
    assert scene.alerts() == []


@pytest.mark.parametrize("seed", range(4))
def test_a_shift_ends_although_a_few_calls_stay_slow(seed):
    scene = Scene(3600, services=1, seed=seed).slow(1200, 1400, factor=5)
    (alert,) = scene.slow(1400, share=0.04, factor=5).alerts()
    assert alert["ended"] < 1700


def test_three_very_slow_calls_are_no_shift():
    scene = Scene(40_000, rate=0.03, users=1, services=1, failures=0)
    scene.calls.loc[1000:1002, "response_time"] = 0.9
    assert scene.alerts() == []


def test_every_service_that_takes_just_twice_as_long_is_named():
    scene = Scene(3600, rate=10, users=1, services=20).slow(3000, factor=2)
    assert len(set(named(scene.alerts()))) == 20
