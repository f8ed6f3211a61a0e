"""What the monitor's scores must do under default settings, judged by small evaluations."""

from functools import partial

import numpy as np
import pyarrow.csv
import pytest

from monitor import TrustMonitor
from monitor.inputs.validation import validate
from monitor.settings import Settings
from replay.datasets.wsdream import Dataset
from replay.evaluations.scores import (
    cold_start,
    intervals,
    prediction,
    robustness,
    selection,
    traffic,
)
from replay.evaluations.scores.contest import Field
from replay.evaluations.scores.logs import from_log
from replay.evaluations.scores.models import public_method
from replay.evaluations.scores.peers import peers
from replay.evaluations.scores.recordings import from_wsdream, judged_by
from replay.simulation import Scenario, Simulation

OURS = public_method("trustmon", partial(TrustMonitor, judged_by(Settings())))


def only(target, *names):
    return [peer for peer in peers(target) if peer.name in names]


@pytest.mark.parametrize("case", intervals.CASES)
def test_the_90_percent_interval_covers_85_to_95_percent(case):
    ours, _ = intervals.evaluate(Settings(), [0], [case]).tables["methods"].rows
    assert 0.85 <= ours["coverage"].mean <= 0.95


@pytest.fixture(scope="module")
def newcomers():
    report = cold_start.evaluate({0: cold_start.simulated(Settings(), 0)}, Settings())
    return {(r["new"], r["calls"], r["method"]): r for r in report.tables["methods"].rows}


@pytest.mark.parametrize("side", ["user", "service"])
def test_a_newcomer_starts_from_what_the_others_showed(newcomers, side):
    ours, pooled = (newcomers[side, 0, name] for name in ("trustmon", "pooled ratio and median"))
    assert ours["brier"].mean < 1.05 * pooled["brier"].mean
    assert ours["mre"].mean < 1.1 * pooled["mre"].mean


def test_a_new_users_place_helps_from_its_first_call(newcomers):
    ours, blind = (newcomers["user", 1, name] for name in ("trustmon", "trustmon without places"))
    assert ours["brier"].mean < 0.95 * blind["brier"].mean
    assert ours["mre"].mean < 0.95 * blind["mre"].mean


def test_a_new_service_is_learned_within_twenty_calls(newcomers):
    first, later = (newcomers["service", calls, "trustmon"]["brier"].mean for calls in (0, 20))
    assert later < 0.75 * first


@pytest.mark.parametrize("kind", traffic.KINDS)
def test_the_defaults_keep_up_with_peers_tuned_to_other_traffic(kind):
    def rivals(target, slices):
        return only(target, "pooled-ratio", "median")

    report = traffic.evaluate(Settings(), rivals, [0], [kind])
    found = {row["figure"]: row for row in report.tables["methods"].rows}
    for figure in ("brier", "mre"):
        assert found[figure]["trustmon"].mean < 1.1 * found[figure]["best_peer"].mean
    assert found["bad_picks"]["trustmon"].mean < found["bad_picks"]["best_peer"].mean + 0.025
    (objective,) = report.facts["objective_seconds"][kind]
    low, high = {"milliseconds": (1, 1), "lone caller": (1, 10), "language models": (2, 100)}[kind]
    assert low <= objective <= high


def test_among_reliable_millisecond_services_the_faster_ranks_first():
    fleet = {"services": 6, "groups": 1, "users": 1, "rate": (50, 50), "failures": (1e-6, 1e-6)}
    scenario = Scenario(duration=30, fleet=fleet | {"response_time": (0.0005, 0.02)})
    calls, monitor = Simulation(scenario).table(), TrustMonitor()
    monitor.observe(calls)
    medians = calls.to_pandas().groupby("service", observed=True)["response_time"].median()
    ranked = medians[monitor.services()["service"].to_pylist()].to_numpy()
    assert (ranked[1:] > 0.8 * ranked[:-1]).all()
    assert ranked[-1] > 3 * ranked[0]


def test_trainticket_is_predicted_better_than_by_a_tuned_ewma(real_data):
    log = pyarrow.csv.read_csv(real_data / "trainticket" / "calls.csv").sort_by("time")
    calls = pyarrow.table(validate(log, Settings().inputs, np.inf).calls)
    field = Field([OURS, *only("response_time", "ewma")])
    report = prediction.evaluate(from_log(calls, 1.0), field, "response_time", [0.5], [0])
    ours, *ewmas = report.tables["methods"].rows
    assert ours["method"] == "trustmon"
    assert ours["mre"].mean < 0.75 * min(row["mre"].mean for row in ewmas)


@pytest.fixture(scope="module")
def dataset2(real_data):
    """Every ninth service of WS-DREAM's dataset 2."""
    milliseconds = np.load(real_data / "wsdream" / "dataset2.npz")["rt_ms"][:, ::9].transpose(
        2, 0, 1
    )
    seconds = np.where(milliseconds >= 0, milliseconds / 1000, np.nan)
    return from_wsdream(Dataset.of(np.ascontiguousarray(seconds, np.float32)), objective=1.0)


def test_on_dataset_2_response_times_are_closer_than_a_tuned_medians_or_ewmas(dataset2):
    field = Field([OURS, *only("response_time", "median", "log-ewma")])
    report = prediction.evaluate(dataset2, field, "response_time", [0.1], [0], every=3)
    best = report.tables["methods"].rows[0]
    assert best["method"] == "trustmon"
    assert best["mre"].mean < 0.21


def test_on_dataset_2_picks_beat_the_strongest_simple_peers_and_are_calibrated(dataset2):
    field = Field([OURS, *only("trust", "ewma", "shrunk-ewma")])
    rows = selection.evaluate(dataset2, field, 0.1, [0], every=4).tables["methods"].rows
    _, best, *_ = (row for row in rows if "by trust alone" not in row["method"])
    assert best["method"] == "trustmon"
    assert best["ece"].mean < 0.02


@pytest.fixture(scope="module")
def under_attack(dataset2):
    names = ["random", "collusion", "flood", "sybil", "outage", "wide-outage"]
    return robustness.evaluate(dataset2, Field([OURS]), 0.2, [0], names).tables


@pytest.mark.parametrize(
    ("attack", "most"), [("random", 0.25), ("collusion", 0.5), ("flood", 0.1), ("sybil", 0.25)]
)
def test_liars_move_trust_far_less_than_a_plain_ratio(under_attack, attack, most):
    (row,) = (row for row in under_attack["attacks"].rows if row["attack"] == attack)
    assert abs(row["share"].mean) <= most


def test_users_who_report_at_random_are_told_from_honest_ones(under_attack):
    assert under_attack["attacks"].rows[0]["reputation_auc"].mean >= 0.95


def test_a_real_outage_shows_and_costs_honest_users_nothing(under_attack):
    ours = [row for row in under_attack["outages"].rows if row["method"] == "trustmon"]
    assert len(ours) == 2
    for row in ours:
        assert row["at_end"].mean < 0.2
        assert row["worst_reputation_change"].mean > -0.05
        assert row["added_reputation_alerts"].mean <= 0
