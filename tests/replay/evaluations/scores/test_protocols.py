"""The judges themselves, tried on models whose figures are known."""

from dataclasses import dataclass, field

import numpy as np
import pytest
from sklearn.metrics import brier_score_loss, roc_auc_score

from monitor.errors import InputError
from replay.datasets.wsdream import Dataset
from replay.evaluations.scores import prediction, robustness, selection
from replay.evaluations.scores.attacks import ATTACKS, OUTAGES, Battlefield
from replay.evaluations.scores.calibration import Calibration
from replay.evaluations.scores.contest import Field
from replay.evaluations.scores.models import Method
from replay.evaluations.scores.peers import grid
from replay.evaluations.scores.peers.averages import SuccessRatio
from replay.evaluations.scores.recordings import from_wsdream, pack


@dataclass
class Constant:
    trial: object
    value: float
    heard: list = field(default_factory=list)

    def observe(self, calls):
        self.heard.append(("calls", calls["user"], calls["service"], calls["time"].max()))

    def predict(self, users, services, now):
        self.heard.append(("question", users, services, now))
        return np.full(len(users), self.value)


def constants(*values, **more):
    return Field([Method("constant", grid(Constant, value=values, **more))])


def test_prediction_leaves_out_zeros_and_time_outs_and_averages_over_slices():
    cube = np.array([np.full((10, 10), 2), np.full((10, 10), 5)], np.float32)
    cube[0, :3] = [[0], [19.95], [20]]
    recording = from_wsdream(Dataset.of(cube), objective=1.0)
    report = prediction.evaluate(recording, constants(1.0), "response_time", [0.1], [0, 1])
    (row,) = report.tables["methods"].rows
    assert (row["mae"].mean, row["mre"].mean) == pytest.approx((2.5, (0.5 + 0.8) / 2))
    counts = report.facts["calls_by_density"]["0.1"]
    assert (counts["observed"], counts["predicted"]) == (20, 150)


def test_prediction_never_asks_about_a_cell_that_the_slice_showed(twin):
    heard = []
    prediction.run(
        twin, constants(1, heard=[heard]), 1, target="response_time", density=0.2, seed=0
    )
    assert [kind for kind, *_ in heard] == ["calls", "question"] * 24
    for shown, asked in zip(heard[::2], heard[1::2], strict=True):
        assert not set(shown[1] * 100 + shown[2]) & set(asked[1] * 100 + asked[2])


def test_a_peer_keeps_the_setting_that_suits_the_data():
    recording = from_wsdream(Dataset.of(np.full((2, 10, 10), 3, np.float32)), objective=1.0)
    report = prediction.evaluate(recording, constants(1, 3, 9), "response_time", [0.1], [0])
    assert [row["setting"] for row in report.tables["methods"].rows] == ["value=3"]


def test_a_model_cannot_skip_the_pairs_that_it_finds_hard(twin):
    with pytest.raises(InputError, match="no number"):
        prediction.evaluate(twin, constants(np.nan), "response_time", [0.1], [0])


def test_picks_come_before_the_slice_is_seen_and_from_the_ninth_on(twin):
    heard = []
    selection.run(twin, constants(0.5, heard=[heard]), 1, density=0.1, seed=0)
    assert [kind for kind, *_ in heard] == ["calls"] * 8 + ["question", "calls"] * 16
    assert all(heard[index - 1][3] < heard[index][3] for index in range(8, len(heard), 2))


def test_a_pick_needs_two_services_and_a_tie_counts_as_its_average(stage):
    calls = pack(user=[0, 0, 0, 1], service=[0, 1, 2, 0], response_time=[0.1, 5, 5, 5], ok=True)
    choices = selection.Choices(stage, calls, pools=np.array([0, 0, 1]))
    assert len(choices) == 1
    scores = [[1, 0, 9, 9], [0, 1, 9, 9], [1, 1, 9, 9]]
    assert [choices.bad_picks(np.array(each)) for each in scores] == [0, 1, 0.5]


def test_a_model_that_knows_nothing_picks_like_chance(twin):
    figures = selection.run(twin, constants(0.5), 1, density=0.1, seed=0).figures()
    found = {entry.method: each for entry, each in figures.items()}
    assert found["constant"]["bad_picks"] == found["random"]["bad_picks"]
    assert found["oracle"]["bad_picks"] < found["random"]["bad_picks"] / 2
    assert found["constant"]["brier"] == pytest.approx(0.25)


def test_brier_matches_scikit_learn_and_a_bias_shows_as_calibration_error():
    random = np.random.default_rng(0)
    chance = random.uniform(0.1, 0.9, 200_000)
    good = (random.random(len(chance)) < chance).astype(float)
    fair, biased = Calibration(), Calibration()
    fair.add(chance, good)
    biased.add(chance + 0.1, good)
    assert fair.brier() == pytest.approx(brier_score_loss(good, chance))
    assert (fair.error(), biased.error()) == pytest.approx((0, 0.1), abs=0.005)


def test_the_auc_matches_scikit_learn():
    scores = np.random.default_rng(0).integers(5, size=50).astype(float)
    expected = roc_auc_score(np.arange(50) < 30, scores)
    assert robustness.auc(scores[:30], scores[30:]) == pytest.approx(expected)


@pytest.mark.parametrize("name", [*ATTACKS, *OUTAGES])
def test_an_attack_begins_after_twelve_honest_slices(twin, name):
    battlefield = Battlefield(twin, 0.2, seed=0)
    attacked = battlefield.slices((ATTACKS | OUTAGES)[name])
    fields = ["user", "service", "ok", "response_time"]
    same = [
        np.array_equal(honest[fields], calls[fields])
        for honest, calls in zip(battlefield.slices(None), attacked, strict=True)
    ]
    assert all(same[:12])
    assert not all(same[12:])


@pytest.mark.parametrize(("name", "identities"), [("flood", 1), ("sybil", 200)])
def test_a_flood_is_100_bad_reports_for_each_target_and_slice(twin, name, identities):
    battlefield = Battlefield(twin, 0.2, seed=0)
    honest, attacked = (np.concatenate([*battlefield.slices(a)]) for a in (None, ATTACKS[name]))
    lies = attacked[~attacked["ok"] & (attacked["response_time"] < 1)]
    targets = battlefield.targets["good"]
    assert len(attacked) - len(honest) == len(lies)
    assert len(lies) == pytest.approx(100 * 12 * len(targets), rel=0.001)
    assert set(lies["service"]) == set(targets)
    assert len(set(lies["user"])) == identities


def test_the_plain_ratio_is_moved_by_all_of_its_own_shift(twin):
    plain = Method("plain", grid(SuccessRatio, pooled=[robustness.PLAIN_HALF_LIFE]))
    report = robustness.evaluate(twin, Field([plain]), 0.2, [0], ["collusion", "flood-praise"])
    assert [row["plain"].mean for row in report.tables["personal"].rows] == pytest.approx([1, 1])


def test_a_matrix_with_too_few_cells_shows_the_density_that_was_reached():
    cube = np.full((1, 20, 100), np.nan, np.float32)
    cube[0, 0] = 1
    recording = from_wsdream(Dataset.of(cube), objective=1.0)
    report = prediction.evaluate(recording, constants(1.0), "response_time", [0.05], [0])
    assert report.tables["methods"].rows[0]["density"] == 0.045
