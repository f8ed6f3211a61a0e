"""The recipes of docs/inputs.md, as they are written there, against a real server."""

import gzip
import json
import os
import re
import shlex
import signal
import subprocess
import sys
import threading
import tomllib
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import requests

from monitor.settings import Settings
from tests.inputs.otlp.exports import as_json, export, span
from tests.inputs.recipes import DEFAULT_URL, DOCS, command, counts, recipe, run, users
from tests.servers import Server, free_port, require, wait_until


@pytest.fixture
def upstream():
    """Starts a local server that always gives one status, and returns its address."""
    with ExitStack() as stack:

        def start(status):
            class Handler(BaseHTTPRequestHandler):
                def do_GET(self):
                    self.send_response(status)
                    self.end_headers()

            local = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Handler))
            threading.Thread(target=local.serve_forever, args=[0.01]).start()
            stack.callback(local.shutdown)
            return f"127.0.0.1:{local.server_port}"

        yield start


class Nginx(Server):
    def __init__(self, directory, upstreams):
        super().__init__(directory)
        logging = recipe("nginx", "nginx", "logs").replace("/var/log/nginx", str(directory))
        kinds = "client_body", "proxy", "fastcgi", "uwsgi", "scgi"
        (directory / "nginx.conf").write_text(f"""
            daemon off; master_process off; pid nginx.pid; events {{}}
            http {{
                {logging}
                {"".join(f"{kind}_temp_path {kind};" for kind in kinds)}
                upstream rates {{
                    server {upstreams[0]} max_fails=0;
                    server {upstreams[1]} backup;
                }}
                server {{
                    listen {self.address};
                    location / {{ proxy_pass http://rates; proxy_next_upstream http_503; }}
                    location /local {{ return 204; }}
                }}
            }}""")

    def command(self):
        return [require("nginx"), "-p", self.directory, "-c", "nginx.conf", "-e", "stderr"]


def test_tail_follows_a_real_nginx_through_a_rotation_and_a_crash(server, upstream, tmp_path):
    addresses, log = [upstream(503), upstream(200)], tmp_path / "trustmon.log"
    line = recipe("nginx", "sh", "logs").replace("/var/log/nginx", str(tmp_path))
    tail = command(line, "--to", server.url)
    environment = os.environ | {"XDG_STATE_HOME": str(tmp_path)}

    with Nginx(tmp_path, addresses) as nginx:

        def visit():
            for path in "/rates?key=hunter2", "/local", "/rates":
                assert requests.get(f"http://{nginx.address}{path}", timeout=60).ok

        with subprocess.Popen(tail, env=environment) as following:
            try:
                visit()
                wait_until(lambda: counts(server, *addresses) == [(2, 2), (2, 0)])
                log.rename(f"{log}.1")
                visit()
                nginx.process.send_signal(signal.SIGUSR1)
                wait_until(log.exists)
                visit()
                wait_until(lambda: counts(server, *addresses) == [(6, 6), (6, 0)])
            finally:
                following.kill()
        visit()
        wait_until(lambda: log.read_text().count("\n") == 6)
    run([*tail, "--once"], env=environment)
    assert counts(server, *addresses) == [(8, 8), (8, 0)]
    assert len(server.get("/v1/services", group="rates")["services"]) == 2
    assert "edge@eu-west-1" in users(server) and "hunter2" not in log.read_text()


def envoy_log(service):
    return "[2024-05-01 12:00:00.000][1][info][main] starting\n" + "".join(
        f'[2023-11-14T22:13:19.900Z] "GET /v1/rates HTTP/1.1" {status} - 0 2048 100 - "10.0.0.1" '
        f'"curl/8.5" "id" "api.example.com" "host-{service}:80"\n'
        for status in (200, 200, 503)
    )


def test_tail_reads_envoy_from_gzip_and_from_a_pipe_and_loses_nothing_to_an_outage(
    server, tmp_path
):
    (log := tmp_path / "access.log").write_bytes(gzip.compress(envoy_log("packed").encode()))
    line = recipe("Envoy", "sh", "logs").replace("/var/log/envoy", str(tmp_path))
    tail = command(line, "--once", "--position", tmp_path / "position")
    away = subprocess.run(
        [*tail, "--to", f"127.0.0.1:{free_port()}"], capture_output=True, text=True
    )
    assert away.returncode == 1 and "cannot reach" in away.stderr
    assert "line 1 rejected" in run([*tail, "--to", server.url]).stderr
    run(command(line.replace(str(log), "-"), "--to", server.url), input=envoy_log("piped"))
    assert counts(server, "host-packed:80", "host-piped:80") == [(3, 1), (3, 1)]


def test_tail_says_that_its_lines_were_late(server):
    tail, line = command("trustmon tail -", "--to", server.url), '{"service": "a", "ok": false%s}\n'
    assert "late" not in run(tail, input=line % "" * 30).stderr
    said = run(tail, input=line % ', "time": 1000' * 3).stderr
    assert "raise no alerts" in said and "Sent 3 calls, 3 of them late" in said


def test_the_rules_check_and_show_their_result(tmp_path):
    (tmp_path / "trustmon.toml").write_text(recipe("Rules", "toml"))
    (tmp_path / "access.log").write_text(envoy_log("a"))
    check, preview = recipe("Rules", "sh").splitlines()
    assert "valid" in run(command(check), cwd=tmp_path).stdout
    shown = run(command(preview), cwd=tmp_path)
    assert re.search(r"api\.example\.com +host-a:80 +default +3 +1 ", shown.stdout)
    assert "access.log line 1" in shown.stderr and "rule 3 applied to no call" in shown.stderr

    model = {"gen_ai.request.model": "m", "gen_ai.operation.name": "chat"}
    spans = [
        {"url.full": "https://acme.payments.example.com/pay", "http.method": "POST"},
        {"url.full": "https://acme.payments.example.com/healthz"},
        model | {"gen_ai.response.time_to_first_chunk": 0.5},
        {"url.full": "https://docs/wiki/Cats", "http.method": "GET", "http.status_code": 404},
    ]
    (tmp_path / "access.log").write_bytes(as_json(export(*map(span, spans))))
    previewed = json.loads(run(command(preview, "--json"), cwd=tmp_path).stdout)
    paid, chat, page = previewed["first_calls"]
    assert (page["operation"], page["ok"]) == ("GET /wiki/PAGE", True)
    assert (paid["service"], paid["group"], paid["context"]) == (
        "acme",
        "payments",
        {"method": "POST"},
    )
    assert (chat["service"], chat["group"], chat["response_time"]) == ("m/chat", "chat-models", 0.5)


def test_a_spreadsheet_s_file_is_replayed(tmp_path):
    (tmp_path / "calls.csv").write_text(recipe("Files", "csv"))
    result = json.loads(run(command(recipe("Files", "sh"), "--json"), cwd=tmp_path).stdout)
    assert [row["service"] for row in result["services"]] == ["api-a", "api-b"]
    assert (result["accepted"], result["rejected"]) == (2, 0)


def test_the_client_reports_its_calls(server, upstream):
    address = upstream(200)
    code = recipe("Python", "python").replace(DEFAULT_URL, server.url)
    run([sys.executable, "-c", re.sub(r"\w\.example\.com", address, code) + "client.flush(120)"])
    assert counts(server, address) == [(1, 0)]


def test_the_example_fails_over(server):
    output = run([sys.executable, DOCS / "examples" / "failover.py", server.url]).stdout
    failing = re.search(r"(\w+) starts to fail", output)[1]
    assert re.search(rf"failed over from {failing} to (?!{failing})\w+", output)


def test_curl_posts_calls(server):
    line = recipe("HTTP and Kafka", "sh").replace(DEFAULT_URL, server.url).replace("\\\n", "")
    assert json.loads(run([require("curl"), *shlex.split(line)[1:]]).stdout)["accepted"] == 2
    assert counts(server, "api-a", "api-b") == [(1, 0), (1, 1)]


def test_objectives_are_suggested_from_a_file_and_from_a_server(server, tmp_path):
    odd = 'a "model"\x1b\\'
    speeds = [
        ("fast", "caches", 0.004),
        ("usual", "caches", 0.008),
        ("sick", "caches", 2),
        (odd, "", 20.5),
    ]
    calls = [
        {"service": s, "group": g, "response_time": t} for s, g, t in speeds for _ in range(30)
    ]
    calls += [{"service": "usual", "group": "caches", "response_time": 30, "ok": False}] * 9
    (tmp_path / "calls.csv").write_text("\n".join(map(json.dumps, calls)))
    assert requests.post(f"{server.url}/v1/invocations", json=calls, timeout=120).ok
    for line in (
        recipe("Suggested objectives", "sh", "objectives")
        .replace(DEFAULT_URL, server.url)
        .splitlines()
    ):
        printed = run(command(line.partition(">>")[0]), cwd=tmp_path).stdout
        objectives = Settings(**tomllib.loads(printed)).objectives
        assert objectives.groups["caches"].response_time == pytest.approx(0.016, rel=0.25)
        assert objectives.services[odd].response_time == pytest.approx(41, rel=0.25)
        assert "\x1b" not in printed


async def test_tail_writes_to_kafka(kafka, tmp_path):
    from aiokafka import AIOKafkaConsumer

    from monitor.inputs.records import decode_records

    tail = command("trustmon tail -", "--kafka", kafka.address, "--topic", tmp_path.name)
    run(tail, input=envoy_log("streamed"))
    options = {"bootstrap_servers": kafka.address, "auto_offset_reset": "earliest"}
    async with AIOKafkaConsumer(tmp_path.name, **options) as consumer:
        record = await consumer.getone()
    calls = decode_records([record.value], Settings().inputs, 2e9).batch.calls
    assert calls["ok"].to_pylist() == [True, True, False] and len(calls["id"].unique()) == 3
