import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from replay.evaluations.papers.attributes import errors
from replay.evaluations.papers.dependencies import differences
from replay.evaluations.papers.networks import evaluate


def test_a_dataset_gives_every_experiment(made_up):
    whole = evaluate(made_up, runs=1, draws=1)
    for name in ("dependency", "bayesian", "attribute"):
        assert whole.plots[f"{name}-network"].edges
    report = whole.to_dict()
    scores = pd.DataFrame(report["log_scores"]).groupby("method").good_call_log_score.mean()
    assert sorted(scores.index) == ["bayesian", "dependency", "frequencies", "trustmon"]
    assert (scores > 0).all()
    late, equal, _ = (row["sd"] for row in report["gibbs_weights"])
    assert late > 2 * equal
    assert {row["method"] for row in report["trust_estimates"]} == {
        "bayesian",
        "mean trust",
        "good share of the seen half",
        "trustmon",
    }
    grave, *_, none = report["explanations"]
    assert (grave["names_v2_first"], none["services"], none["names_anything_else"]) == (1, 9, 0)
    at_once, later = report["incident_explanations"]
    assert at_once["names_the_version"] + at_once["too_few_calls"] >= 18
    assert later["names_the_version"] >= 19


def test_the_networks_are_compared_service_by_service():
    rng = np.random.default_rng(0)
    bayesian = rng.uniform(0.1, 2, 12)
    dependency = bayesian + rng.normal(0.05, 0.02, 12)
    runs = pd.DataFrame(
        {"rows": 100, "inputs": 10, "draw": draw, "method": method, "log_score": bits}
        | {"good_call_log_score": 1.0}
        for method, scores in (("bayesian", bayesian), ("dependency", dependency))
        for draw, bits in enumerate(scores)
    )
    apart, alike = differences(runs)
    expected = stats.ttest_rel(dependency, bayesian).confidence_interval()
    assert (apart["low"], apart["high"]) == pytest.approx(expected)
    assert (apart["better"], alike["better"]) == ("bayesian", "undecided")


def test_the_command_takes_any_table_with_a_trust_column(trustmon, tmp_path):
    rng = np.random.default_rng(0)
    speed, support = rng.integers(1, 6, (2, 800))
    table = pd.DataFrame({"Speed": speed, "Support": support, "Rating": (speed + support) / 2})
    table.to_csv(tmp_path / "ratings.csv", index=False)
    options = "--trust", "rating", "--json", "--plots", tmp_path
    done = trustmon("evaluate", "networks", tmp_path / "ratings.csv", *options)
    assert done.returncode == 0, done.stderr
    mae = pd.DataFrame(json.loads(done.stdout)["trust_estimates"]).groupby("method").mae
    assert mae.max()["bayesian"] < mae.min()["mean trust"] / 3
    assert (tmp_path / "networks-trust.png").is_file()


def test_the_errors_of_the_papers_third_table():
    """The paper's own summary gives 0.001926 as both the MSE and the RMSE."""
    differences = [529, 434, 565, 455, 392, 404, 456, 535, 330, 416]
    differences += [423, 386, 303, 460, 332, 446, 318, 583, 582, 576]
    found = errors(np.array(differences) / 10_000, np.zeros(20))
    assert (round(found["mse"], 5), round(found["rmse"], 4), round(found["mae"], 4)) == (
        0.00207,
        0.0455,
        0.0446,
    )
