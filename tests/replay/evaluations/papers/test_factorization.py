import json

import pytest

from monitor.errors import SettingsError
from replay.datasets.wsdream import load
from replay.evaluations.papers.factorization import SWEEPS, Setup, Trial, evaluate

METHODS = ["UPCC", "IPCC", "UIPCC", "PMF", "LBR1", "RMF", "LRMF", "trustmon"]
PUBLISHED_MAE = {"UPCC": 0.636, "IPCC": 0.634, "UIPCC": 0.625, "PMF": 0.569, "LBR1": 0.550}


def test_the_command_compares_every_method_at_each_density(trustmon, made_up, tmp_path):
    options = "--density", 0.1, "--density", 0.4, "--factors", 5, "--json", "--plots", tmp_path
    done = trustmon("evaluate", "factorization", made_up, *options)
    assert done.returncode == 0, done.stderr
    results = json.loads(done.stdout)["results"]
    assert [(r["density"], r["method"]) for r in results] == [
        (d, m) for d in (0.1, 0.4) for m in METHODS
    ]
    assert all(0 < row["mae"] < row["rmse"] for row in results)
    assert results[8 + 3]["mae"] < results[3]["mae"]
    assert (tmp_path / "factorization-mae.png").is_file()


def test_several_seeds_give_a_spread(made_up):
    report = evaluate(load(made_up).select(services=slice(20)), [Setup(0.3, factors=2)], seeds=2)
    own = [row["mae"] for row in report.tables["results"].rows if row["method"] == "PMF"]
    (mean,) = (row["mae"] for row in report.tables["means"].rows if row["method"] == "PMF")
    assert list(mean.runs) == own
    assert mean.sd > 0


def test_unreliable_users_lie_in_training_and_are_not_tested(made_up):
    honest, attacked = (Trial(load(made_up), Setup(0.3, unreliable)) for unreliable in (0, 7))
    liars = set(honest.train.user[honest.train.value != attacked.train.value])
    assert len(liars) == 7
    assert set(honest.test.user) - set(attacked.test.user) == liars
    assert not set(attacked.observed) & set(attacked.withheld)


@pytest.mark.parametrize(
    ("setup", "sweeps", "message"),
    [
        (Setup(0.9), [], "too few cells"),
        (Setup(0), [], "too few cells"),
        (Setup(0.1, unreliable=100), [], "only 100 users"),
        (Setup(0.1, measure="throughput"), [], "no throughput"),
        (Setup(0.1), ["theta"], "locations"),
    ],
)
def test_what_the_data_cannot_support_is_refused(made_up, setup, sweeps, message):
    with pytest.raises(SettingsError, match=message):
        evaluate(load(made_up), [setup], sweeps)


def test_all_five_sweeps_vary_their_parameter(dataset1):
    small = dataset1("block_").select(users=slice(35), services=slice(60))
    report = evaluate(small, [Setup(0.2, factors=4)], list(SWEEPS))
    for name in SWEEPS:
        rows = [row for row in report.tables[f"{name}_sweep"].rows if row["method"] == "LRMF"]
        assert len({row[name] for row in rows}) == len(rows) > 2
        assert len({row["mae"] for row in rows}) > 2


@pytest.mark.slow
@pytest.mark.parametrize("unreliable", [0, 10])
def test_on_real_data_the_baselines_match_their_papers_and_lrmf_beats_pmf(dataset1, unreliable):
    mae = {
        row["method"]: row["mae"] for row in Trial(dataset1(), Setup(0.05, unreliable)).compare()
    }
    assert mae["LRMF"] < mae["PMF"]
    assert unreliable or all(mae[name] < 1.07 * value for name, value in PUBLISHED_MAE.items())
