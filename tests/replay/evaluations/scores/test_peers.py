import math
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest

from replay.datasets.wsdream import Dataset
from replay.evaluations.scores.models import Trial
from replay.evaluations.scores.peers import peers
from replay.evaluations.scores.peers.als import RobustAls
from replay.evaluations.scores.peers.amf import Amf
from replay.evaluations.scores.peers.averages import Ewma, LogEwma, SuccessRatio
from replay.evaluations.scores.peers.biased_mf import BiasedMf
from replay.evaluations.scores.peers.history import FOLDS, History
from replay.evaluations.scores.peers.inputs import Side
from replay.evaluations.scores.peers.peak_ewma import PeakEwma
from replay.evaluations.scores.peers.trees import BoostedTrees
from replay.evaluations.scores.peers.windows import Erpc, LiteLlm, Median
from replay.evaluations.scores.recordings import from_wsdream, pack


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


@pytest.mark.parametrize("seconds", [0.01, np.nan])
def test_the_ewma_counts_a_quick_or_untimed_failure_as_slow(stage, seconds):
    ewma = Ewma(Trial(stage, "trust"), own=math.inf, penalty=5)
    assert ask(teach(ewma, [1.0, seconds], ok=[True, False])) == pytest.approx(-3)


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


def test_a_summary_leaves_out_one_fold_of_the_latest_calls_only():
    history, values = History(1), np.arange(30.0)
    for part in (values[:5], values[5:]):
        history.add(np.zeros(len(part), int), part, part)
    summaries = history.summarize(np.zeros(FOLDS, int), 100, folds=np.arange(FOLDS))
    kept = [np.delete(values, np.s_[5 + fold :: FOLDS]) for fold in range(FOLDS)]
    assert summaries["mean"] == pytest.approx([each.mean() for each in kept])
    assert summaries["low"] == pytest.approx([np.quantile(each, 0.2) for each in kept])


@pytest.fixture(scope="module")
def hosted():
    """Each of 600 services is as slow, for the users of a country, as its provider is."""
    random = np.random.default_rng(0)
    country, provider = np.arange(40) % 4, np.arange(600) % 6
    logs = random.normal(size=(4, 6))[country][:, provider] + random.normal(0, 0.1, (40, 600))
    dataset = Dataset.of(np.exp(logs - 1, dtype=np.float32)[None])
    users = dataset.users.append_column("country", pa.array(country.astype(str)))
    services = dataset.services.append_column("provider", pa.array(provider.astype(str)))
    return from_wsdream(replace(dataset, users=users, services=services), objective=1.0)


def error(peer, recording, density, wild=0):
    """The median relative error, where a share of what it learns is ten times too slow."""
    observed, withheld = recording.split(0, recording.read(0), density, seed=0)
    observed["response_time"][: int(wild * len(observed))] *= 10
    model = peer(Trial(recording, "response_time"))
    model.observe(observed)
    values = model.predict(withheld["user"].copy(), withheld["service"].copy(), 0)
    return np.median(np.abs(values / withheld["response_time"] - 1))


@pytest.mark.parametrize("peer", [RobustAls, BoostedTrees])
def test_context_tells_a_batch_peer_what_few_calls_cannot(hosted, peer):
    assert error(peer, hosted, 0.08) < 0.6 * error(peer, replace(hosted, traits={}), 0.08)


def test_amf_learns_what_depends_on_both_the_user_and_the_service(hosted):
    def pooled(trial):
        return Median(trial, own=False)

    assert error(Amf, hosted, 0.5) < 0.6 * error(pooled, hosted, 0.5)


def test_wild_values_hardly_move_the_robust_als(hosted):
    assert error(RobustAls, hosted, 0.3, wild=0.05) < 1.3 * error(RobustAls, hosted, 0.3)


def test_a_peer_learns_context_only_from_calls_as_the_monitor_does(hosted):
    services = Side(Trial(hosted, "trust"), "service")
    services.observe(pack(user=[0, 0], service=[1, 7]))
    (labels,) = services.labels
    assert np.flatnonzero(labels).tolist() == [1, 7]
    assert labels[1] == labels[7]


@pytest.mark.parametrize("peer", peers("trust", is_log=True), ids=lambda peer: peer.name)
def test_every_setting_of_a_peer_prefers_a_quick_service_to_one_that_times_out(stage, peer):
    service = np.arange(100) % 2
    calls = pack(user=[0] * 100, service=service, response_time=0.1 + 20 * service, ok=service == 0)
    for make in peer.settings.values():
        model = make(Trial(stage, "trust"))
        for _ in range(2):
            model.observe(calls)
        quick, dead = model.predict(np.array([0, 0]), np.array([0, 1]), 0)
        assert quick > dead


@pytest.mark.parametrize("target", ["trust", "response_time"])
def test_every_peer_answers_before_it_has_seen_a_call(stage, target):
    for peer in peers(target):
        model = next(iter(peer.settings.values()))(Trial(stage, target))
        model.observe(pack(user=[]))
        assert np.isfinite(ask(model)), peer.name
