import csv
import json
import re
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
import pytest
from aiokafka import AIOKafkaConsumer

from monitor import TrustMonitor
from monitor.errors import InputError, SettingsError
from monitor.inputs.ipc import decode_arrow
from replay.benchmarks.replay import rank_agreement
from replay.datasets import synthetic, wsdream
from replay.simulation import Simulation
from tests.servers.trustmon import Serve
from tests.views import traffic

DATASET = synthetic.generate(6, 30, 40)
HOSTILE = ["=1+1", "[red]x[/]", "\x1b[2Jgone", " @SUM(A1)"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return synthetic.write(DATASET, tmp_path_factory.mktemp("wsdream"))


def trusts(services):
    return {row["service"]: pytest.approx(row["trust"], abs=1e-6) for row in services}


def offline(batches):
    monitor = TrustMonitor()
    for calls in batches:
        monitor.observe(calls)
    return {row["service"]: row["trust"] for row in monitor.services().to_pylist()}


def test_a_dataset_is_ranked_as_the_library_ranks_it_and_as_its_good_shares_do(run, folder):
    outcome = json.loads(run("replay", folder, "--json").stdout)
    assert (outcome["accepted"], outcome["rejected"]) == (sum(map(len, DATASET.stream())), 0)
    assert trusts(outcome["services"]) == offline(DATASET.stream())
    assert rank_agreement(pa.Table.from_pylist(outcome["services"]), DATASET) > 0.9
    assert len(outcome["users"]) == 30 and isinstance(outcome["alerts"], list)


def test_options_choose_the_calls(run, folder):
    chosen = "--slices", "1:3", "--users", "10", "--services", "20:30", "--density", "0.2"
    outcome = json.loads(run("replay", folder, "--json", *chosen).stdout)
    assert outcome["accepted"] == 2 * 10 * 10 * 0.2
    assert {int(row["service"]) for row in outcome["services"]} <= set(range(20, 30))


def test_a_long_ranking_shows_its_ends_and_top_0_shows_all(run, folder):
    assert "27 more" in run("replay", folder).stdout
    assert " more" not in run("replay", folder, "--top", 0).stdout


def test_a_file_is_played_in_time_order_whatever_its_own(run, tmp_path):
    calls = synthetic.skewed_calls(2000, 3, 5)
    pyarrow.csv.write_csv(calls[::-1], tmp_path / "calls.csv")
    outcome = json.loads(run("replay", tmp_path / "calls.csv", "--json").stdout)
    assert trusts(outcome["services"]) == offline([calls])
    thinned = json.loads(run("replay", tmp_path / "calls.csv", "--json", "--density", 0.25).stdout)
    assert thinned["accepted"] == pytest.approx(500, abs=70)


def test_bad_rows_are_reported_with_reason_and_place_and_stop_nothing(run, tmp_path):
    (path := tmp_path / "calls.csv").write_text("service,response_time\na,0.1\n,0.1\nb,-4\nb,0.2\n")
    result = run("replay", path, "--json")
    outcome = json.loads(result.stdout)
    assert (outcome["accepted"], outcome["rejected"]) == (2, 2)
    assert [(r["reason"], r["place"]) for r in outcome["rejections"]] == [
        ("missing_service", "calls.csv line 3"),
        ("bad_response_time", "calls.csv line 4"),
    ]
    assert "calls.csv line 4" in result.stderr


def test_names_stay_text_in_the_terminal_the_spreadsheet_and_the_report(run, tmp_path):
    rows = [{"service": name, "response_time": 0.1} for name in [*HOSTILE, "<script>"]]
    (path := tmp_path / "calls.jsonl").write_text("\n".join(map(json.dumps, rows)))
    shown = run("replay", path, "--csv", tmp_path / "out.csv", "--report", tmp_path / "out.html")
    assert "[red]x[/]" in shown.stdout and "\\x1b[2Jgone" in shown.stdout
    with (tmp_path / "out.csv").open() as file:
        names = {row["service"] for row in csv.DictReader(file)}
    assert names == {"'=1+1", "' @SUM(A1)", *HOSTILE[1:3], "<script>"}
    assert "&lt;script&gt;" in (tmp_path / "out.html").read_text()


def test_an_offline_replay_notifies_only_when_asked(run, tmp_path, monkeypatch):
    posts = []

    class Receiver(BaseHTTPRequestHandler):
        def do_POST(self):
            posts.append(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response(204)
            self.end_headers()

    pyarrow.csv.write_csv(Simulation("outage").table(), path := tmp_path / "calls.csv")
    with HTTPServer(("127.0.0.1", 0), Receiver) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv("TRUSTMON_ALERTS_WEBHOOK", f"http://127.0.0.1:{server.server_port}")
        assert "TrustDrop" in run("replay", path).stdout and not posts
        run("replay", path, "--notify")
        server.shutdown()
    assert b"TrustDrop" in b"".join(posts)


def test_a_server_ends_with_the_scores_of_an_offline_run(run, folder, tmp_path):
    with Serve(tmp_path) as server:
        sent = json.loads(
            run("replay", folder, "--to", server.url, "--speed", 9000, "--json").stdout
        )
        assert server.get("/v1/status")["accepted"] == sent["accepted"]
        assert trusts(server.get("/v1/services")["services"]) == offline(DATASET.stream())


async def test_kafka_gets_every_call_in_order(trustmon, folder, kafka):
    done = trustmon("replay", folder, "--kafka", kafka.address, "--topic", "replayed")
    assert done.returncode == 0, done.stderr
    expected, tables = pa.Table.from_batches(DATASET.stream()), []
    options = {"bootstrap_servers": kafka.address, "auto_offset_reset": "earliest"}
    async with AIOKafkaConsumer("replayed", **options) as consumer:
        while sum(map(len, tables)) < len(expected):
            tables.append(decode_arrow((await consumer.getone()).value))
    for name in ("user", "service", "response_time"):
        assert [value for t in tables for value in t[name].to_pylist()] == expected[
            name
        ].to_pylist()


@pytest.mark.parametrize(
    ("content", "options", "error", "words"),
    [
        ("service,response_time\n,1\n", [], InputError, "line 2"),
        ("service,response_time\na,1\n", ["--slices", "2"], SettingsError, "for WS-DREAM"),
        ("", ["--csv", "calls.csv"], SettingsError, "overwritten"),
        ("", ["--notify"], SettingsError, "alerts.webhook"),
        ("", ["--method", "best"], SettingsError, "one of ts"),
        ("", ["--to", "127.0.0.1:1", "--report", "x.html"], SettingsError, "needs the scores"),
        ("", ["--topic", "calls"], SettingsError, "needs --kafka"),
    ],
)
def test_a_mistake_is_named(run, tmp_path, monkeypatch, content, options, error, words):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "calls.csv").write_text(content)
    with pytest.raises(error, match=words):
        run("replay", "calls.csv", *options)


@pytest.mark.parametrize(
    "option", [("--density", 10), ("--speed", 0), ("--users", "a"), ("--csv", "no/x")]
)
def test_a_wrong_value_is_a_usage_error(run, folder, option):
    assert option[0] in run("replay", folder, *option, code=2).stderr


@pytest.mark.slow
def test_all_of_dataset_2_ranks_as_its_recent_good_shares_do(trustmon, real_data, tmp_path):
    subprocess.run([sys.executable, real_data / "unpack.py", tmp_path], check=True)
    outcome = json.loads(trustmon("replay", tmp_path / "dataset2", "--json").stdout)
    services, dataset = (
        pa.Table.from_pylist(outcome["services"]),
        wsdream.load(tmp_path / "dataset2"),
    )
    assert (outcome["accepted"], outcome["rejected"]) == (29_990_273, 0)
    assert rank_agreement(services, dataset) > 0.9


def test_learned_objectives_operations_and_unjudged_calls_are_shown(run, tmp_path):
    pyarrow.parquet.write_table(traffic.table(), file := tmp_path / "calls.parquet")
    text, left = run("replay", file).stdout, (traffic.api()["status"] == 499).sum()
    assert re.search(r"llm-0 .*\d\ss\* chat, \d+ tokens", text) and "* learned" in text
    assert f"gave up on {left} calls" in text and f"Not judged: {left} calls" in text
    assert "to 7 services" in text and "(no upstream)" not in text
    outcome = json.loads(run("replay", file, "--json", "--csv", tmp_path / "out.csv").stdout)
    assert outcome["operations"] == traffic.watch().operations().to_pylist()
    rows = pyarrow.csv.read_csv(tmp_path / "out.csv").to_pylist()
    assert {row["objective_operation"] for row in rows if row["objective_learned"]} == {"chat"}
