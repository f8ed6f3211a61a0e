import json
import sys

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from monitor.cli import build_app
from monitor.errors import InputError, SettingsError
from replay.datasets import synthetic
from replay.simulation import Scenario, Simulation

LAST_VALUE = """
class Last:
    def __init__(self):
        self.last = {}

    def observe(self, calls):
        for call in calls.to_pylist():
            self.last[call["user"], call["service"]] = call["response_time"]

    def predict(self, users, services):
        pairs = zip(users.to_pylist(), services.to_pylist())
        return {"response_time": [self.last.get(pair, 1.0) for pair in pairs]}


class Scaled(Last):
    batch = True

    def __init__(self, factor, unused=None):
        super().__init__()
        self.factor = factor
        print("this must not reach the JSON")

    def predict(self, users, services):
        seconds = super().predict(users, services)["response_time"]
        return {"response_time": [self.factor * each for each in seconds]}
"""


def evaluate(*arguments, seeds=1):
    words = ["evaluate", *map(str, arguments), "--json", "--seeds", str(seeds)]
    result = CliRunner().invoke(build_app(), words, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


def means(report, figure):
    return {row["method"]: row[figure]["mean"] for row in report["methods"]}


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    return synthetic.write(synthetic.generate(12, 20, 40), tmp_path_factory.mktemp("dataset"))


def write_log(path, **fleet):
    calls = Simulation(Scenario(duration=200, fleet={"users": 3} | fleet)).table().to_pandas()
    calls.to_csv(path, index=False)
    return path


def test_prediction_runs_every_peer_and_gives_a_spread_and_a_plot(dataset, tmp_path):
    report = evaluate("prediction", dataset, "--slices", 3, "--plots", tmp_path, seeds=2)
    peers = {"ewma", "shrunk-ewma", "log-ewma", "median", "linkerd", "erpc", "litellm", "river"}
    assert len(means(report, "mae")) == len(report["methods"])
    kinds = {
        row["method"].removesuffix(", tuned for mre"): row["kind"] for row in report["methods"]
    }
    assert kinds.keys() == {"trustmon", "amf", "als", "trees", *peers}
    assert {name for name, kind in kinds.items() if kind == "batch"} == {"als", "trees"}
    assert all(row["mae"]["sd"] > 0 for row in report["methods"])
    assert (tmp_path / "prediction-mae-0.1.png").exists()


def test_several_densities_give_a_figure_of_their_own_and_tables_for_a_paper(dataset, tmp_path):
    options = "--method", "trustmon", "--density", 0.1, "--density", 0.3, "--tables", tmp_path
    report = evaluate("prediction", dataset, *options, "--plots", tmp_path, "--plot-format", "SVG")
    assert "density (%)" in (tmp_path / "prediction-mae-by-density.svg").read_text()
    saved = pd.read_csv(tmp_path / "prediction-methods.csv")
    assert saved.mae.tolist() == pytest.approx([row["mae"]["mean"] for row in report["methods"]])
    assert (tmp_path / "prediction-methods.tex").exists()


def test_planetlab_is_evaluated_like_ws_dream(tmp_path):
    np.savez(tmp_path / "rtt.npz", rtt_ms=np.full((3, 10, 10), 150))
    report = evaluate("prediction", tmp_path, "--method", "median")
    assert (report["source"], report["slices"]) == ("PlanetLab", 3)


@pytest.fixture
def own_models(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.path", [*sys.path])
    (tmp_path / "last_value.py").write_text(LAST_VALUE)


def test_a_model_takes_a_label_and_is_tuned_over_its_lists(dataset, own_models):
    tuned = "my model = last_value:Scaled(factor=[100, 1, 10], unused='a,b=c')"
    models = "--model", tuned, "--model", "last_value.py:Last"
    report = evaluate("prediction", dataset, "--method", "trustmon", *models)
    (mine,) = (row for row in report["methods"] if row["method"] == "my model")
    assert (mine["setting"], mine["kind"]) == ("factor=1 unused=a,b=c", "batch")
    assert mine["mae"]["mean"] == means(report, "mae")["last_value.py:Last"]


def test_a_variant_of_the_monitor_gets_the_monitors_settings(dataset):
    options = "--method", "trustmon", "--model", "same=monitor:TrustMonitor", "--objective", 0.3
    brier = means(evaluate("selection", dataset, *options), "brier")
    assert brier["same"] == brier["trustmon"]


def test_a_format_with_no_folder_for_the_figures_is_refused_before_the_run():
    result = CliRunner().invoke(
        build_app(), ["evaluate", "prediction", "x", "--plot-format", "pdf"]
    )
    assert (result.exit_code, "add --plots" in result.output) == (2, True)


def test_the_exported_truth_gives_the_reported_picks(dataset, tmp_path):
    report = evaluate("selection", dataset, "--method", "trustmon", "--export", tmp_path)
    truth = pd.read_parquet(tmp_path / "truth.parquet")
    pools = truth.groupby(["step", "user", "group"], observed=True).good.agg(["max", "size"])
    oracle = 1 - pools["max"][pools["size"] > 1].mean()
    assert oracle == pytest.approx(means(report, "bad_picks")["oracle"])


def test_selection_uses_a_logs_own_groups(tmp_path):
    log = write_log(tmp_path / "calls.csv", failures=(0.01, 0.6))
    report = evaluate("selection", log, "--method", "trustmon,ewma", "--plots", tmp_path)
    bad = means(report, "bad_picks")
    assert report["pools"] == "the log's groups"
    assert bad["oracle"] < bad["trustmon"] < bad["random"]


def test_robustness_runs_on_a_log(tmp_path):
    log = write_log(tmp_path / "calls.csv", users=10, rate=(3, 6))
    report = evaluate("robustness", log, "--method", "trustmon", "--plots", tmp_path)
    assert all(row["plain_shift"]["mean"] < 0 for row in report["attacks"])
    assert report["excluded"]["attacks_with_no_bad_service_to_praise"] == 3


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_a_model_scores_the_same_as_a_class_and_through_files(dataset, own_models, suffix):
    common = "prediction", dataset, "--method", "trustmon"
    as_class = evaluate(*common, "--model", "last_value:Last", "--export", "splits", seeds=2)

    calls, questions = (pd.read_parquet(f"splits/{n}.parquet") for n in ("calls", "questions"))
    keys = ["trial", "user", "service"]
    calls, questions = (rows.astype(dict.fromkeys(keys, str)) for rows in (calls, questions))
    known = calls[[*keys, "step", "response_time"]].sort_values("step")
    answers = pd.merge_asof(questions.sort_values("step"), known, on="step", by=keys).fillna(1.0)
    getattr(answers.sample(frac=1, random_state=0), f"to_{suffix}")(f"answers.{suffix}")

    as_file = evaluate(*common, "--predictions", f"answers.{suffix}", seeds=2)
    expected = means(as_class, "mae")["last_value:Last"]
    assert means(as_file, "mae")[f"answers.{suffix}"] == pytest.approx(expected)
    truth = pd.read_parquet("splits/truth.parquet").astype(dict.fromkeys(keys, str))
    judged = truth.merge(answers, on=[*keys, "step"], validate="1:1")
    errors = (judged.response_time_x - judged.response_time_y).abs()
    assert errors.groupby([judged.trial, judged.step]).mean().mean() == pytest.approx(expected)
    with pytest.raises(InputError, match=r"has no response_time for user .* seed 2"):
        evaluate(*common, "--predictions", f"answers.{suffix}", seeds=3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--method", "magic"], "choose from trustmon"),
        (["--model", "nowhere:Model"], "cannot load"),
        (["--model", "json:JSONDecoder"], "no method `observe`"),
        (["--model", "last_value:Scaled"], "missing a required argument: 'factor'"),
        (["--model", "last_value:Scaled(factor=open('x'))"], "name=value"),
        (["--model", "last_value:Scaled(factor=[])"], "make 0 settings"),
        (["--model", "ewma=last_value:Last"], "two methods are named 'ewma'"),
        (["--slice-calls", "50"], "for a log"),
        (["--density", "0.0001", "--method", "median"], "no call to learn from"),
        (["--services", "a-b"], "FIRST:END"),
        (["--services", "900:"], "selects nothing"),
        (["--target", "throughput"], "have a throughput"),
    ],
)
def test_a_wrong_option_is_named(dataset, own_models, options, message):
    with pytest.raises((SettingsError, InputError), match=message):
        evaluate("prediction", dataset, *options)


def test_a_log_of_slow_calls_needs_an_objective(tmp_path):
    log = write_log(tmp_path / "calls.csv", response_time=(5, 20))
    with pytest.raises(SettingsError, match="--objective"):
        evaluate("selection", log)
    report = evaluate("selection", log, "--method", "trustmon", "--objective", 10)
    assert means(report, "bad_picks")["trustmon"] < means(report, "bad_picks")["random"]
