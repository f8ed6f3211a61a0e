import json

import pytest

from monitor.errors import InputError, SettingsError
from replay.datasets import synthetic
from replay.simulation.scenario import built_in
from tests.servers.trustmon import Serve

SMALL = """
duration = 600
[fleet]
services = 4
regions = { eu = [50, 9], us = [39, -77] }
[[incidents]]
kind = "outage"
"""


@pytest.fixture
def scenario(tmp_path):
    (tmp_path / "small.toml").write_text(SMALL)
    return tmp_path / "small.toml"


def drops(alerts):
    return [alert for alert in alerts if alert["kind"] == "TrustDrop"]


def test_scenarios_are_listed_and_can_be_copied(run, tmp_path):
    assert [line.split()[0] for line in run("simulate").stdout.splitlines()] == list(built_in())
    (tmp_path / "mine.toml").write_text(run("simulate", "brownout", "--show").stdout)
    copied, original = (
        run("simulate", s, "--json").stdout for s in (tmp_path / "mine.toml", "brownout")
    )
    assert copied == original


def test_an_outage_is_shown_beside_its_ground_truth(run):
    outcome = json.loads(run("simulate", "outage", "--json").stdout)
    (incident,), (alert,) = outcome["truth"]["incidents"], drops(outcome["alerts"])
    assert [alert["subject"]] == incident["services"]
    assert incident["start"] <= alert["started"] <= incident["end"]
    assert f"100% of the calls to {alert['subject']} fail" in run("simulate", "outage").stdout


@pytest.mark.parametrize("ending", ["csv", "jsonl", "parquet"])
def test_a_written_file_replays_to_the_same_scores(run, tmp_path, scenario, ending):
    run("simulate", scenario, "--out", tmp_path / f"calls.{ending}")
    direct = json.loads(run("simulate", scenario, "--json").stdout)
    replayed = json.loads(run("replay", tmp_path / f"calls.{ending}", "--json").stdout)
    for key in ("accepted", "services", "users"):
        assert replayed[key] == direct[key]
    assert json.loads((tmp_path / "calls.truth.json").read_text()) == direct["truth"]


def test_the_ground_truth_bears_the_times_that_a_server_got(run, tmp_path, scenario):
    with Serve(tmp_path / "server") as server:
        run("simulate", scenario, "--to", server.url, "--truth", tmp_path / "truth.json")
        (alert,) = drops(server.get("/v1/alerts")["alerts"])
    (incident,) = json.loads((tmp_path / "truth.json").read_text())["incidents"]
    assert incident["start"] <= alert["started"] <= incident["end"]


def test_an_attack_is_worked_into_a_dataset(run, tmp_path):
    dataset = synthetic.generate(4, 10, 20)
    outcome = json.loads(
        run("simulate", "sybil", "--into", synthetic.write(dataset, tmp_path), "--json").stdout
    )
    assert outcome["accepted"] - sum(map(len, dataset.stream())) == pytest.approx(600, abs=3)
    assert len(outcome["users"]) == 10 + 200


def test_an_incident_is_worked_into_a_file(run, tmp_path, scenario):
    run("simulate", "steady", "--out", tmp_path / "real.parquet")
    outcome = json.loads(
        run("simulate", scenario, "--into", tmp_path / "real.parquet", "--json").stdout
    )
    assert [a["subject"] for a in drops(outcome["alerts"])] == outcome["truth"]["incidents"][0][
        "services"
    ]


def test_an_incident_that_could_touch_no_call_is_refused(run, tmp_path):
    with pytest.raises(SettingsError, match="no call has the context region=eu"):
        run(
            "simulate", "regional", "--into", synthetic.write(synthetic.generate(2, 3, 4), tmp_path)
        )


def test_a_failed_write_leaves_the_old_file(run, tmp_path):
    (tmp_path / "odd.toml").write_text("duration = 60\n[fleet]\nservices = ['=1+1']")
    (tmp_path / "calls.csv").write_text("mine")
    with pytest.raises(InputError, match="formula"):
        run("simulate", tmp_path / "odd.toml", "--out", tmp_path / "calls.csv")
    assert {file.name for file in tmp_path.iterdir()} == {"odd.toml", "calls.csv"}
    assert (tmp_path / "calls.csv").read_text() == "mine"
