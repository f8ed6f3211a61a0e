"""Personal trust, response time and throughput."""

import numpy as np
import pytest

from monitor import TrustMonitor
from monitor.errors import InputError
from tests.engine.alerts.scenes import Scene
from tests.engine.streams import START, personal, traffic


def two_continents(count, seed=0):
    """Users and services on two continents; a call across the ocean takes 20 times as long."""
    random = np.random.default_rng(seed)
    user, service = random.integers(40, size=count), random.integers(60, size=count)
    met = (user > 1) | (service > 1)
    user, service = user[met], service[met]
    seconds = np.where(user % 2 == service % 2, 0.1, 2) * random.lognormal(0, 0.1, len(user))
    return {
        "user": user,
        "service": service,
        "time": START + np.arange(len(user)) / 10,
        "response_time": seconds,
        "throughput": 100 / seconds,
        "latitude": 45.0 + user / 20,
        "longitude": np.where(user % 2, -100.0, 10.0),
    }


@pytest.fixture(scope="module")
def trained():
    monitor = TrustMonitor()
    monitor.observe(two_continents(30_000))
    return monitor


def test_pairs_that_never_met_are_forecast_from_those_like_them(trained):
    near, far = trained.predict([0, 0], [0, 1]).to_pylist()
    assert near["trust"] > 0.9 and far["trust"] < 0.1
    assert [near["response_time"], far["response_time"]] == pytest.approx([0.1, 2], rel=0.3)
    assert [near["throughput"], far["throughput"]] == pytest.approx([1000, 50], rel=0.3)


def test_a_ranking_for_a_user_puts_its_own_continent_first(trained):
    for user in ("0", "1"):
        best = trained.services(user)["service"].to_pylist()[:30]
        assert {int(service) % 2 for service in best} == {int(user)}


def test_a_newcomers_location_helps_before_it_has_history(trained):
    monitor = TrustMonitor()
    monitor.restore(trained.snapshot())
    hello = {"service": "5", "time": START + 3000, "response_time": 0.1}
    monitor.observe(hello | {"user": ["west"], "latitude": 45, "longitude": -99})
    assert (
        personal(monitor, "west", "7")["trust"]
        > 0.9
        > 0.1
        > personal(monitor, "west", "8")["trust"]
    )
    assert personal(monitor, "west", "8")["response_time"] == pytest.approx(2, rel=0.3)


def test_a_newcomer_is_not_taken_for_a_steady_user():
    calls, monitor = traffic(5000), TrustMonitor()
    monitor.observe(calls)
    monitor.observe([{"user": "new", "service": "s0", "time": START + 500, "response_time": 0.08}])
    noise = monitor.engine.state.users["response_time"]["noise"]
    assert noise[12] == pytest.approx(noise[:12].mean(), rel=0.2)


def test_unknown_names_get_the_typical_forecast():
    monitor = TrustMonitor()
    assert personal(monitor, "a", "b") == {"trust": 0.5, "response_time": None, "throughput": None}
    monitor.observe(traffic(5000, good=lambda _, service: np.where(service, 0.95, 0.2)))
    assert personal(monitor, "new", "s0")["trust"] == pytest.approx(0.2, abs=0.12)
    assert personal(monitor, "u0", "new")["trust"] == pytest.approx(0.8, abs=0.05)
    assert personal(monitor, "new", "new")["response_time"] == pytest.approx(0.082, rel=0.1)


@pytest.mark.parametrize("seconds", [0.0005, 0.3, 30])
def test_response_times_of_any_scale_are_forecast_despite_outliers(seconds):
    calls = traffic(3000)
    spikes = np.where(np.arange(3000) % 20, 1, 25)
    monitor = TrustMonitor()
    monitor.observe(calls | {"response_time": seconds * spikes})
    assert personal(monitor, "u0", "s0")["response_time"] == pytest.approx(seconds, rel=0.1)


@pytest.mark.parametrize("users", [1, 12])
def test_a_callers_own_outage_and_recovery_show_within_ten_calls(users):
    monitor = TrustMonitor()
    monitor.observe(traffic(20_000, users=users, good=0.99))
    own = {"user": ["u0"] * 10, "service": "s0", "time": START + 2000, "response_time": 0.08}
    monitor.observe(own | {"ok": False})
    assert personal(monitor, "u0", "s0")["trust"] < 0.3
    monitor.observe(own | {"ok": True})
    assert personal(monitor, "u0", "s0")["trust"] > 0.7


def test_the_scorecard_scores_forecasts_made_beforehand():
    monitor = TrustMonitor()
    monitor.observe(traffic(20_000, good=0.8))
    accuracy = monitor.accuracy()
    assert 0.16 - 0.005 < accuracy.brier < 0.175  # no forecast of pure chance can do better
    assert accuracy.response_time_error == pytest.approx(0.3 * np.sqrt(2 / np.pi), rel=0.15)


def test_predict_takes_two_sequences_of_equal_length():
    with pytest.raises(InputError, match="equal length"):
        TrustMonitor().predict(["a"], ["b", "c"])
    with pytest.raises(InputError, match="two sequences"):
        TrustMonitor().predict(5, 7)
    assert TrustMonitor().predict([], []).num_rows == 0


def test_forecasts_follow_a_brownout_and_a_slowdown():
    users, chances, times = [f"u{number}" for number in range(6)], [], []
    for seed in range(8):
        monitor = TrustMonitor()
        monitor.observe(traffic(10_000, users=6, good=0.99, seed=seed))
        later = traffic(
            1500, users=6, good=lambda _, s: np.where(s, 0.99, 0.55), start=START + 1000, seed=seed
        )
        later["response_time"][later["service"] == "s1"] *= 5
        monitor.observe(later)
        chances += monitor.predict(users, ["s0"] * 6)["trust"].to_pylist()
        times += monitor.predict(users, ["s1"] * 6)["response_time"].to_pylist()
    assert np.mean(np.abs(np.array(chances) - 0.55)) < 0.1
    assert times == pytest.approx([0.41] * 48, rel=0.2)


def test_a_newcomer_does_not_start_as_a_neighbour_whose_network_is_broken():
    calls, monitor = two_continents(30_000), TrustMonitor()
    monitor.observe(calls | {"ok": calls["user"] != 39})
    hello = {"service": "5", "time": START + 3000, "response_time": 0.1}
    monitor.observe(hello | {"user": ["west"], "latitude": 47, "longitude": -100})
    assert personal(monitor, "west", "7")["response_time"] == pytest.approx(0.1, rel=0.3)


@pytest.mark.parametrize("seed", range(4))
def test_personal_trust_returns_to_shared_trust_once_the_callers_fare_alike_again(seed):
    scene = Scene(3600, users=6, failures=0.02, seed=seed)
    monitor = scene.slow(0, 2400, share=0.6, user="u0 u1", service="s0 s1").play()
    assert np.ptp(monitor.callers("s0")["trust"].to_numpy()) < 0.002


def test_a_stranger_is_expected_to_share_a_slowdown_that_all_users_have():
    monitor = Scene(1000, rate=10, users=3, services=300).slow(900, factor=5).play()
    known = personal(monitor, "u0", "s0")["response_time"]
    assert personal(monitor, "stranger", "s0")["response_time"] == pytest.approx(known, rel=0.25)


def test_cache_hits_hardly_move_a_forecast():
    monitor = Scene(1500, rate=10).slow(share=0.1, factor=0.002).play()
    forecasts = monitor.predict([f"u{number}" for number in range(12)], ["s0"] * 12)
    assert forecasts["response_time"].to_pylist() == pytest.approx([0.048] * 12, rel=0.15)


def test_times_of_every_magnitude_do_not_spoil_the_forecast_of_a_steady_service():
    scene = Scene(1500, rate=10, services=10)
    wild = 10 ** scene.random.uniform(-4, 2.7, len(scene.calls))
    scene.calls["response_time"] = np.where(scene.among(service="s0"), 0.05, wild)
    assert personal(scene.play(), "u0", "s0")["response_time"] == pytest.approx(0.05, rel=0.15)


@pytest.mark.parametrize(
    ("levels", "rate", "most"),
    [((0.98, 0.98, 0.7), 0.1, 0.061), ((0.98, 0.98, 0.98, 0.5, 0.05), 10, 0.075)],
)
def test_personal_trust_follows_paths_that_change_every_few_hundred_calls(levels, rate, most):
    random, monitor, errors = np.random.default_rng(0), TrustMonitor(), []
    chances = random.choice(levels, (8, 5))
    users, services = zip(*((f"u{u}", f"s{s}") for u, s in np.ndindex(8, 5)), strict=True)
    for turn in range(60):
        chances = np.where(random.random((8, 5)) < 0.15, random.choice(levels, (8, 5)), chances)
        timing = {"rate": rate, "start": START + turn * 1200 / rate, "seed": turn}
        monitor.observe(traffic(1200, users=8, good=lambda *pair, now=chances: now[pair], **timing))
        errors.append(monitor.predict(users, services)["trust"].to_numpy() - chances.ravel())
    assert np.sqrt(np.mean(np.square(errors[6:]))) < most


@pytest.mark.parametrize("seed", range(4))
def test_an_outage_shows_in_personal_trust_within_seconds_where_callers_differ(seed):
    scene = Scene(1500, rate=20, users=6, seed=seed).slow(share=0.6, user="u0 u1", service="s0 s1")
    assert personal(scene.fail(1400, service="s0").play(0, 1403), "u3", "s0")["trust"] < 0.3


def test_a_user_with_a_record_of_its_own_is_not_taken_for_its_neighbour():
    scene = Scene(3000, rate=10, users=4, services=10).set("latitude", 48.0).set("longitude", 2.0)
    monitor = scene.slow(user="u0", factor=5).vanish(user="u0", service="s0").play()
    assert personal(monitor, "u0", "s0")["response_time"] == pytest.approx(0.25, rel=0.3)
