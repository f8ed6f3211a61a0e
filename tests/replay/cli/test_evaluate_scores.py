import json
import sys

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
    report = evaluate("prediction", dataset, "--plots", tmp_path, seeds=2)
    peers = {"ewma", "shrunk-ewma", "log-ewma", "median", "linkerd", "erpc", "litellm", "river"}
    assert means(report, "mae").keys() == {"trustmon", *peers}
    assert all(row["mae"]["sd"] > 0 for row in report["methods"])
    assert (tmp_path / "prediction-mae-0.1.png").exists()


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
def test_a_model_scores_the_same_as_a_class_and_through_files(
    dataset, tmp_path, monkeypatch, suffix
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.path", [*sys.path])
    (tmp_path / "last_value.py").write_text(LAST_VALUE)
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
    with pytest.raises(InputError, match=r"has no response_time for user .* seed 2"):
        evaluate(*common, "--predictions", f"answers.{suffix}", seeds=3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--method", "magic"], "choose from trustmon"),
        (["--model", "nowhere:Model"], "cannot load"),
        (["--model", "json:JSONDecoder"], "no method `observe`"),
        (["--services", "a-b"], "FIRST:END"),
        (["--services", "900:"], "selects nothing"),
        (["--target", "throughput"], "have a throughput"),
    ],
)
def test_a_wrong_option_is_named(dataset, options, message):
    with pytest.raises((SettingsError, InputError), match=message):
        evaluate("prediction", dataset, *options)


def test_a_log_of_slow_calls_needs_an_objective(tmp_path):
    log = write_log(tmp_path / "calls.csv", response_time=(5, 20))
    with pytest.raises(SettingsError, match="--objective"):
        evaluate("selection", log)
    report = evaluate("selection", log, "--method", "trustmon", "--objective", 10)
    assert means(report, "bad_picks")["trustmon"] < means(report, "bad_picks")["random"]
