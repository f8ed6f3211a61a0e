"""The judges themselves, tried on models whose figures are known."""

import time
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa
import pytest
from sklearn.metrics import brier_score_loss, roc_auc_score

from monitor import TrustMonitor
from monitor.errors import InputError, SettingsError
from monitor.settings import Settings
from replay.datasets.wsdream import Dataset
from replay.evaluations.scores import prediction, published, robustness, selection
from replay.evaluations.scores.attacks import ATTACKS, OUTAGES, Battlefield
from replay.evaluations.scores.calibration import Calibration
from replay.evaluations.scores.contest import Field
from replay.evaluations.scores.logs import from_log
from replay.evaluations.scores.models import Method, Monitor, Trial, grid, product_method
from replay.evaluations.scores.peers.averages import SuccessRatio
from replay.evaluations.scores.protocol import Protocol
from replay.evaluations.scores.recordings import from_wsdream, pack


@dataclass
class Constant:
    trial: object
    value: float
    heard: list = field(default_factory=list)

    def observe(self, calls):
        self.heard.append(("calls", calls["user"], calls["service"], calls["time"].max(initial=0)))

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


def scored(cube, **protocol):
    recording = from_wsdream(Dataset.of(np.asarray(cube, np.float32)), objective=1.0)
    return prediction.evaluate(
        recording, constants(1.0), "response_time", [0.1], [0, 1], protocol=Protocol(**protocol)
    )


def test_time_outs_can_be_kept_as_times():
    cube = np.full((2, 10, 10), 20)
    assert scored(cube, keep_timeouts=True).tables["methods"].rows[0]["mae"].mean == 19
    with pytest.raises(InputError, match="too few"):
        scored(cube)


def test_one_slice_can_be_scored_alone_and_later_ones_are_never_shown():
    cube = np.ones((4, 10, 10)) * np.reshape([2, 3, 5, 9], (4, 1, 1))
    report = scored(cube, only_slice=2).to_dict()
    assert report["methods"][0]["mae"]["runs"] == [4, 4]
    assert report["calls_by_density"]["0.1"]["observed"] == 30
    with pytest.raises(SettingsError, match="0 to 3"):
        scored(cube, only_slice=4)


def test_outliers_are_learned_from_but_not_scored():
    random = np.random.default_rng(0)
    cube = np.full((2, 20, 25), 2.0)
    cube[:, 0] = random.uniform(5, 15, (2, 25))
    plain, cleaned = (scored(cube, outliers=share).to_dict() for share in (0, 0.05))
    assert plain["methods"][0]["mae"]["mean"] > 1.3
    assert cleaned["methods"][0]["mae"]["mean"] == 1
    assert cleaned["calls_by_density"]["0.1"]["observed"] == 100


def test_each_seed_and_slice_has_its_errors():
    rows = scored([np.full((10, 10), 2), np.full((10, 10), 5)]).to_dict()["by_slice"]
    found = [(row["seed"], row["slice"], row["calls"], row["mae"]) for row in rows]
    assert found == [(0, 0, 90, 1), (0, 1, 90, 4), (1, 0, 90, 1), (1, 1, 90, 4)]


def test_a_logs_errors_are_over_all_its_calls_however_short_its_slices():
    seconds = np.repeat([2.0, 2.0, 5.0], 20)
    log = pa.table({"user": ["u"] * 60, "service": ["a"] * 60, "ok": [True] * 60})
    log = log.append_column("time", [np.arange(60.0)]).append_column("response_time", [seconds])
    report = prediction.evaluate(from_log(log, 1.0), constants(1.0), "response_time", [0.5], [0])
    (row,) = report.tables["methods"].rows
    assert [row[key].mean for key in ("mae", "rmse", "mre")] == pytest.approx([2, 6**0.5, 0.5])


def test_published_figures_stand_only_beside_the_same_cells_and_protocol(monkeypatch):
    monkeypatch.setitem(published.SIZES, "dataset 2", (2, 10, 10))
    whole = np.full((2, 10, 10), 2.0)
    assert {row["density"] for row in scored(whole).tables["published"].rows} == {0.1}
    sparse = np.where(np.arange(10) == 0, whole, np.nan)
    others = [scored(whole[:, :, :5]), scored(whole[:1]), scored(sparse)]
    others += [scored(whole, **{name: 1}) for name in ("keep_timeouts", "only_slice")]
    assert not any("published" in report.tables for report in others)


def test_each_method_is_charged_its_own_time(twin, monkeypatch):
    clock = [0.0]
    monkeypatch.setattr(time, "process_time", lambda: clock[0])

    class Costly(Constant):
        def observe(self, calls):
            clock[0] += self.value

    field = Field([Method("costly", grid(Costly, value=[1, 3]))])
    figures = prediction.run(twin, field, 1, target="response_time", density=0.1, seed=0).figures()
    assert [found["cpu_seconds"] for found in figures.values()] == [24, 72]


def test_the_monitors_places_are_the_order_that_choose_gives(twin):
    recording = replace(twin, groups=pa.array(f"pool-{n // 10}" for n in range(100)))
    monitor = TrustMonitor()
    model = Monitor(Trial(recording, "trust"), monitor)
    for index in range(6):
        observed, _ = recording.split(index, recording.read(index), 0.1, seed=0)
        model.observe(observed[observed["service"] != 7])
    for user, pool in np.ndindex(8, 10):
        members = 10 * pool + np.arange(10)
        places = model.places(np.full(10, user), members)
        chosen = [int(each.service) for each in monitor.choose(f"pool-{pool}", str(user)).services]
        assert members[np.argsort(places)].tolist() == chosen + [7] * (pool == 0)


def test_the_monitors_picks_follow_its_places_and_not_its_trust(twin, monkeypatch):
    monkeypatch.setattr(Monitor, "places", lambda self, users, services: np.ones(len(users)))
    outcome = selection.run(twin, Field([product_method(Settings())]), 4, density=0.1, seed=0)
    bad = {entry.method: found["bad_picks"] for entry, found in outcome.figures().items()}
    assert bad["trustmon, by trust alone"] < bad["trustmon"] == bad["random"]


def test_a_peer_keeps_the_setting_that_suits_the_data():
    recording = from_wsdream(Dataset.of(np.full((2, 10, 10), 3, np.float32)), objective=1.0)
    report = prediction.evaluate(recording, constants(1, 3, 9), "response_time", [0.1], [0])
    assert [row["setting"] for row in report.tables["methods"].rows] == ["value=3"]


def test_a_second_figures_best_setting_has_a_row_that_says_so():
    cube = np.tile(np.float32([1, 1, 1, 1, 2, 2, 9, 9, 9, 9]), (2, 10, 1))
    recording = from_wsdream(Dataset.of(cube), objective=1.0)
    report = prediction.evaluate(recording, constants(1, 2), "response_time", [0.1], [0]).to_dict()
    expected = {("constant", "value=2"), ("constant, tuned for mre", "value=1")}
    for table in ("methods", "by_slice"):
        assert {(row["method"], row["setting"]) for row in report[table]} == expected


def test_a_setting_that_diverges_is_left_out_of_tuning(twin):
    with pytest.warns(UserWarning, match="constant value=nan"):
        report = prediction.evaluate(twin, constants(np.nan, 50), "response_time", [0.1], [0])
    assert [row["setting"] for row in report.tables["methods"].rows] == ["value=50"]
    with pytest.raises(InputError, match="no number"), pytest.warns(UserWarning, match="left out"):
        prediction.evaluate(twin, constants(np.nan, np.inf), "response_time", [0.1], [0])


def test_an_entered_model_is_drawn_however_badly_it_does(twin):
    methods = [Method(f"m{n}", grid(Constant, value=[10 * n])) for n in range(1, 10)]
    field = Field(methods, entered=["m9"])
    drawn = prediction.evaluate(twin, field, "response_time", [0.1], [0]).plots["mae-0.1"].lines
    assert drawn == [f"m{n}" for n in (1, 2, 3, 4, 5, 6, 7, 9)]


def test_titles_state_a_protocol_that_is_not_the_default():
    report = scored(np.full((2, 10, 10), 2), only_slice=0, keep_timeouts=True)
    for titled in (report.tables["methods"], report.plots["mae-0.1"]):
        assert "dataset 2, slice 0, time-outs kept" in titled.title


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
