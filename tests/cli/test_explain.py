import json
import os
from urllib.request import Request, urlopen

import pandas as pd
import pytest

from tests.engine.streams import START
from tests.methods.test_focus import versioned
from tests.servers import free_port
from tests.servers.trustmon import Serve
from tests.views.traffic import EXPORT, api

TOKEN = "a-token-to-read-with"
EU = "eu\x1b[2J"
CALLS = pd.DataFrame(
    {
        "service": "api",
        "time": range(1_700_000_000, 1_700_000_300),
        "response_time": [3.0, 0.2, 0.3] * 100,
        "context.region": [EU, "us", "asia"] * 100,
    }
)


def test_a_file_is_explained_and_its_names_stay_text(trustmon, tmp_path):
    file = tmp_path / "calls.csv"
    file.write_text(CALLS.to_csv(index=False) + "api,1700000301,-1,us\n")
    done = trustmon("explain", "api", file, "--given", "region=us", "--prefer", "response_time=2")
    assert done.returncode == 0, done.stderr
    assert "Bad calls go with region = eu\\x1b[2J: 100% of 100 sampled calls" in done.stdout
    assert "Given region = us (100 calls):" in done.stdout
    assert "rejected 1 row, first at calls.csv line 302" in done.stderr


def test_a_server_is_asked_with_its_token(trustmon, tmp_path):
    config = tmp_path / "trustmon.toml"
    config.write_text(f'[serve]\nread_token = "{TOKEN}"\nreport_token = "{TOKEN}2"')
    with Serve(tmp_path, "--config", str(config)) as server:
        headers = {"Authorization": f"Bearer {TOKEN}2", "Content-Type": "application/x-ndjson"}
        contexts = [{"region": region} for region in CALLS["context.region"]]
        calls = CALLS.drop(columns="context.region").assign(context=contexts)
        body = calls.to_json(orient="records", lines=True).encode()
        urlopen(Request(f"{server.url}/v1/invocations", body, headers)).close()

        def ask(*arguments, token=TOKEN):
            environment = os.environ | {"TRUSTMON_TOKEN": token}
            return trustmon("explain", "api", server.url, *arguments, env=environment)

        done = ask("--json", "--given", f"region={EU}")
        assert done.returncode == 0, done.stderr
        answer = json.loads(done.stdout)
        assert answer["findings"][0]["where"] == {"region": [EU]}
        assert answer["trust"]["bayesian"] < 0.05
        for refused, message in [
            (ask(token=""), "TRUSTMON_TOKEN"),
            (ask("--given", "zone=a"), "no 'zone'"),
        ]:
            assert refused.returncode == 1
            assert message in refused.stderr


@pytest.mark.parametrize(
    ("options", "message"), [([], "trustmon serve"), (["--given", "eu"], "NAME=VALUE")]
)
def test_a_mistake_ends_in_one_message(trustmon, options, message):
    done = trustmon("explain", "api", f"http://127.0.0.1:{free_port()}", *options)
    assert done.returncode == 1
    assert message in done.stderr
    assert "Traceback" not in done.stderr


def test_calls_are_broken_down_by_operation(trustmon, tmp_path):
    api().to_csv(tmp_path / "calls.csv", index=False)
    lines = trustmon("explain", "api-0", tmp_path / "calls.csv").stdout.splitlines()
    export, items = lines[lines.index("By operation:") + 1 :][:2]
    assert export.startswith(f"  {EXPORT}: 100% of") and items.startswith("  GET /items: 0% of")


def test_a_past_incident_is_explained_from_a_file_and_from_a_server(trustmon, tmp_path):
    scene = versioned(rate=1).fail(1000, 1200, service="s0", **{"context.region": "eu"})
    scene.calls.to_csv(file := tmp_path / "calls.csv", index=False)
    period = "--from", str(START + 500), "--to", str(START + 2000)
    with Serve(tmp_path / "serve") as server:
        assert trustmon("replay", file, "--to", server.url).returncode == 0
        for source in (file, server.url):
            shown = trustmon("explain", "s0", source, *period).stdout
            assert "Bad calls go with region = eu: 100% of" in shown


def test_a_slow_first_token_is_shown_beside_its_objective(trustmon, tmp_path):
    rows = ["service,operation,time,response_time,first_token,output_tokens"]
    for second in range(600):
        waited = 8 if second >= 400 else 0.5
        rows.append(f"model,chat,{1_700_000_000 + second},{waited + 20},{waited},1000")
    (path := tmp_path / "calls.csv").write_text("\n".join(rows))
    words = " ".join(trustmon("explain", "model", path).stdout.split())
    assert "first token 8 s, objective 1 s" in words
