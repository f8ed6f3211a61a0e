"""A sample with every error and few successes, weighted, agrees with the full stream."""

import numpy as np
import pytest

from tests.engine.alerts.scenes import Scene
from tests.engine.streams import START, row


@pytest.fixture(scope="module", params=[(1, 0), (6, 1), (6, 2)])
def monitors(request):
    users, seed = request.param
    scene = Scene(3600, rate=200, users=users, services=3, failures=0.01, seed=seed)
    scene.fail(share=0.19, service="s1").fail(share=0.04, service="s2").slow(service="s2", factor=3)
    del scene.calls["group"]
    return scene.play(), scene.sample(0.01).play()


def both(monitors, table, column, by):
    return [
        table(monitor).sort_by([(name, "ascending") for name in by])[column].to_pylist()
        for monitor in monitors
    ]


@pytest.mark.parametrize(
    ("column", "tolerance"),
    [
        *((name, {"abs": 0.02}) for name in ("trust", "personal_trust", "failure_share")),
        *(
            (name, {"rel": 0.12})
            for name in ("response_time", "personal_response_time", "p50", "p90")
        ),
        ("rank", {"abs": 0}),
    ],
)
def test_the_services_scores_agree(monitors, column, tolerance):
    full, sampled = both(monitors, lambda monitor: monitor.services("u0"), column, ["service"])
    assert sampled == pytest.approx(full, **tolerance)


@pytest.mark.parametrize("column", ["reputation", "good_share"])
def test_the_users_scores_agree(monitors, column):
    full, sampled = both(monitors, lambda monitor: monitor.users(), column, ["user"])
    assert sampled == pytest.approx(full, abs=0.05)


def test_each_callers_view_agrees(monitors):
    full, sampled = both(monitors, lambda monitor: monitor.callers(), "trust", ["user", "service"])
    assert sampled == pytest.approx(full, abs=0.04)


def test_the_scorecard_the_slow_lanes_sample_and_the_alerts_agree(monitors):
    full, sampled = monitors
    assert sampled.accuracy().brier == pytest.approx(full.accuracy().brier, abs=0.015)
    good = [np.mean(monitor.samples()["good"]) for monitor in monitors]
    assert good[1] == pytest.approx(good[0], abs=0.02)
    assert not full.alerts() and sampled.alerts()["confirmed"].null_count == len(sampled.alerts())


def test_the_interval_of_a_sample_is_wider(monitors):
    full, sampled = (monitor.services().sort_by("service").to_pandas() for monitor in monitors)
    assert ((sampled["high"] - sampled["low"]) > 3 * (full["high"] - full["low"])).all()


@pytest.mark.parametrize("seed", range(4))
def test_turning_sampling_on_leaves_no_alert_firing(seed):
    scene = Scene(330, rate=100, users=1, services=1, failures=0.05, seed=seed)
    monitor = scene.play(0, 300)
    scene.sample(0.002).play(300, monitor=monitor)
    assert not monitor.alerts(firing=True)


def test_turning_sampling_off_makes_each_call_count_again():
    monitor = Scene(600, rate=50, users=1, services=1).sample(0.01).play()
    Scene(600, rate=20, users=1, services=1, start=START + 600).fail(599).play(monitor=monitor)
    assert row(monitor.services(), service="s0")["state"] == "down"
