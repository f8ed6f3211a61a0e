import json

import numpy as np
import pytest

from monitor.errors import SettingsError
from replay.datasets.wsdream import Dataset, load
from replay.evaluations.papers import classifiers, weka
from tests.servers import require


def test_the_command_ranks_selects_and_compares(trustmon, made_up, tmp_path):
    options = "--services", 3, "--calls", 40, "--json", "--plots", tmp_path
    done = trustmon("evaluate", "classifiers", made_up, *options)
    assert done.returncode == 0, done.stderr
    report = json.loads(done.stdout)
    assert all(
        0 <= 100 * row["trusted"] - row["ts_percent"] + 1e-9 < 10 for row in report["ranking"]
    )
    shares = [row["tp_percent"] for row in report["selection"]]
    assert shares == sorted(shares, reverse=True)
    accuracy = {(row["method"], row["labels"]): row["accuracy"] for row in report["classifiers"]}
    assert accuracy["rep_tree", "arbitrary"] < 0.7 < 0.9 < accuracy["rep_tree", "fuzzy"]
    counts = {row["service"]: row for row in report["confusion"] if row["score"] == "TP%"}
    for row in report["selection"]:
        own = counts[row["service"]]
        assert own["tp"] + own["fn"] + own["fp"] + own["tn"] == 40
        assert 100 * own["tp"] / 40 == pytest.approx(row["tp_percent"])
    assert ("trustmon", "fuzzy") in accuracy
    assert (tmp_path / "classifiers-accuracy.png").is_file()


def test_one_very_slow_call_wins_the_first_ranking_and_loses_the_second():
    seconds = np.tile(np.linspace(0.1, 0.2, 40, dtype=np.float32), (2, 1)).T
    seconds[0, 0] = 15
    report = classifiers.evaluate(Dataset.of(seconds[None]), count=2, calls=40)
    erratic, steady = report.tables["rankings"].rows
    assert (erratic["service"], erratic["ts_rank"], erratic["tp_rank"]) == ("0", 1, 2)
    assert steady["six_rules_trust_up_to_s"] == pytest.approx(0.14)


def test_the_friedman_test_gives_the_papers_significance():
    """Any five TP% above 5 give it, if one service keeps its place and two rise."""
    test = classifiers.friedman([47.06, 25, 29.41, 35, 31], [1, 2, 3, 4, 5], [1, 5, 4, 2, 3])
    assert round(test["p_value"], 3) == 0.019


def test_too_few_calls_are_refused(made_up):
    with pytest.raises(SettingsError, match="lower --calls"):
        classifiers.evaluate(load(made_up), calls=101)


def test_our_algorithms_agree_with_wekas_on_real_data(dataset1):
    require("weka")
    agreement = {row["ours"]: row["agreement"] for row in weka.compare(dataset1("block_")).rows}
    assert agreement["mdl"] == agreement["k2"] == 1
    assert min(agreement.values()) > 0.97
