import math

import numpy as np
import pytest

from replay.evaluations.scores.models import Trial
from replay.evaluations.scores.peers import peers
from replay.evaluations.scores.peers.averages import Ewma, LogEwma, SuccessRatio
from replay.evaluations.scores.peers.biased_mf import BiasedMf
from replay.evaluations.scores.peers.peak_ewma import PeakEwma
from replay.evaluations.scores.peers.windows import Erpc, LiteLlm, Median
from replay.evaluations.scores.recordings import pack


def teach(model, seconds, ok=True, user=0, start=0):
    """One call a second from a user to the first service."""
    times = start + np.arange(len(seconds))
    model.observe(pack(user=[user] * len(seconds), time=times, response_time=seconds, ok=ok))
    return model


def ask(model, user=0, now=0):
    return model.predict(np.array([user]), np.array([0]), now)[0]


def test_a_calls_weight_halves_with_each_half_life(stage):
    ratio = teach(SuccessRatio(Trial(stage, "trust"), pooled=1), [0.1, 0.1, 5.0])
    assert ask(ratio) == pytest.approx((0.25 + 0.5) / 1.75)


def test_a_fast_failure_is_not_good(stage):
    assert ask(teach(SuccessRatio(Trial(stage, "trust"), pooled=1), [0.1], ok=False)) == 0


def test_a_caller_uses_its_own_ewma_or_else_everyones(stage):
    ewma = Ewma(Trial(stage, "response_time"), own=math.inf, pooled=math.inf)
    teach(teach(ewma, [1.0, 3.0]), [8.0], user=1, start=2)
    assert [ask(ewma, user) for user in range(3)] == pytest.approx([2, 8, 4])


def test_the_log_ewma_is_a_geometric_mean(stage):
    model = teach(LogEwma(Trial(stage, "response_time"), own=math.inf), [1.0, 100.0])
    assert ask(model) == pytest.approx(10)


def test_peak_ewma_jumps_to_a_peak_and_decays_from_it(stage):
    model = teach(PeakEwma(Trial(stage, "response_time"), decay=10), [0.1, 2.0])
    assert ask(model) == 2
    kept = math.exp(-0.1)
    assert ask(teach(model, [0.5], start=2)) == pytest.approx(2 * kept + 0.5 * (1 - kept))


def test_peak_ewma_charges_five_seconds_for_a_fast_failure_and_forgets_when_idle(stage):
    model = teach(PeakEwma(Trial(stage, "trust"), decay=10, fades=True), [0.01], ok=False)
    assert [ask(model, now=0), ask(model, now=10)] == pytest.approx([-5, -5 / math.e])


def test_erpc_scores_errors_and_the_70th_percentile_of_successes_in_its_window(stage):
    seconds, ok = [9.0, 0.1, 0.2, 0.3, 7.0], [True, True, True, True, False]
    model = teach(Erpc(Trial(stage, "trust"), slices=3.5), seconds, ok)
    assert ask(model, now=4) == pytest.approx(1 / (1 + 4 * 0.25 + 15 * 0.24))


def test_erpc_ranks_a_service_that_mostly_fails_under_any_other(stage):
    assert ask(teach(Erpc(Trial(stage, "trust")), [0.01] * 12, [False] * 11 + [True])) < 0


def test_litellm_counts_a_time_out_as_1000_and_skips_other_failures(stage):
    seconds, ok = [50.0, 2.0, 0.01, 20.0], [True, True, False, False]
    assert ask(teach(LiteLlm(Trial(stage, "trust"), calls=2), seconds, ok)) == -501


def test_the_moving_median_matches_numpys(stage):
    seconds = np.random.default_rng(0).lognormal(size=3000)
    model = teach(Median(Trial(stage, "response_time"), calls=30), seconds)
    assert ask(model) == pytest.approx(np.median(seconds[-30:]))


def test_rivers_predictions_in_bulk_are_its_own(twin):
    peer, calls = BiasedMf(Trial(twin, "response_time"), 0.05, 0.05), twin.read(0)
    peer.observe(calls)
    users, services = calls["user"][::50], calls["service"][::50]
    own = [peer.model.predict_one(*pair) for pair in zip(users, services, strict=True)]
    assert peer.predict(users, services, 0) == pytest.approx(np.exp(own))


@pytest.mark.parametrize("peer", peers("trust"), ids=lambda peer: peer.name)
def test_every_setting_of_a_peer_prefers_a_quick_service_to_one_that_times_out(stage, peer):
    service = np.arange(60) % 2
    calls = pack(user=[0] * 60, service=service, response_time=0.1 + 20 * service, ok=service == 0)
    for make in peer.settings.values():
        model = make(Trial(stage, "trust"))
        model.observe(calls)
        quick, dead = model.predict(np.array([0, 0]), np.array([0, 1]), 0)
        assert quick > dead
