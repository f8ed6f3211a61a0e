"""`trustmon serve` as a process."""

import json
import random
import re
import resource
import signal
import socket
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import pytest
import requests

from tests.servers import wait_until
from tests.servers.trustmon import Serve


@pytest.fixture
def server(tmp_path):
    with Serve(tmp_path) as server:
        yield server


def report(server, rows):
    lines = "\n".join(json.dumps({"response_time": 0.1} | row) for row in rows)
    headers = {"Content-Type": "application/x-ndjson"}
    return requests.post(f"{server.url}/v1/invocations", lines, headers=headers, timeout=120)


def counts(server):
    return {each["service"]: each["calls"] for each in server.get("/v1/services")["services"]}


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGINT])
def test_a_stop_is_clean_and_a_restart_finds_the_state_in_the_default_folder(server, how):
    report(server, [{"service": "a"}, {"service": "b", "ok": False}, {}])
    before = server.get("/v1/services")
    too_long = {"Authorization": "Bearer " + "secret" * 2000}
    assert requests.get(f"{server.url}/v1/status", headers=too_long, timeout=60).status_code == 400
    assert server.stop(how) == 0
    assert not re.search("Traceback|secret", server.log.read_text())
    assert (server.directory / ".trustmon" / "state.db").exists()
    assert server.start().get("/v1/services") == before
    assert server.get("/v1/status")["rejected"] == 1


@pytest.mark.parametrize("kills", [3, pytest.param(50, marks=pytest.mark.slow)])
@pytest.mark.timeout(1800)
def test_every_acknowledged_call_counts_once_through_sigkill(server, kills):
    """Half of the senders retry with ids. The others move on, so a lost call cannot hide."""
    acknowledged, unsure, done = Counter(), Counter(), threading.Event()

    def send(name, retries):
        number = 0
        while not done.is_set():
            rows = [{"service": name, "id": f"{number}-{i}"} for i in range(50)]
            if is_taken(rows) or (retries and wait_until(lambda rows=rows: is_taken(rows))):
                acknowledged[name] += len(rows)
            else:
                unsure[name] += len(rows)
                wait_until(server.is_ready)
            number += 1

    def is_taken(rows):
        with suppress(requests.RequestException):
            return report(server, rows).ok

    choices = random.Random(kills)
    with ThreadPoolExecutor(4) as pool:
        senders = [pool.submit(send, f"s{i}", retries=i < 2) for i in range(4)]
        try:
            for _ in range(kills):
                enough = acknowledged.total() + 1000
                wait_until(lambda enough=enough: acknowledged.total() > enough)
                time.sleep(choices.random() / 10)
                server.kill()
                server.start()
        finally:
            done.set()
        for sender in senders:
            sender.result()
    for name, count in counts(server).items():
        assert acknowledged[name] <= count <= acknowledged[name] + unsure[name]
    assert len(counts(server)) == 4


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="limiting a process needs Linux")
def test_a_disk_that_takes_no_more_is_retryable_and_harms_nothing(server):
    def limit_files(size):
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    many = [{"service": f"new{i}"} for i in range(2000)]
    report(server, [{"service": "a"}])
    limit_files((server.directory / ".trustmon" / "state.db-wal").stat().st_size + 1000)
    refused = report(server, many)
    assert (refused.status_code, refused.headers["Retry-After"]) == (503, "5")
    assert requests.get(f"{server.url}/readyz", timeout=60).status_code == 503
    assert counts(server) == {"a": 1}
    assert "free space" in server.get("/v1/services")["stale"]

    limit_files(resource.RLIM_INFINITY)
    wait_until(server.is_ready)
    assert report(server, many).ok
    server.kill()
    assert server.start().get("/v1/status")["accepted"] == 2001


def test_a_second_server_on_the_same_state_or_port_is_refused(server, trustmon):
    for options, cause in [
        (["--listen", "127.0.0.1:0"], "another trustmon"),
        (["--listen", server.address, "--state", "other"], "--listen"),
    ]:
        second = trustmon("serve", *options, cwd=server.directory, timeout=120)
        assert second.returncode == 1
        assert cause in second.stderr
        assert "Traceback" not in second.stderr
    assert report(server, [{"service": "a"}]).ok


@pytest.mark.parametrize("command", [["serve"], ["state", "import", "backup"]])
def test_a_clusters_option_never_falls_back_on_the_local_folder(trustmon, tmp_path, command):
    refused = trustmon(*command, "--namespace", "prod", cwd=tmp_path, timeout=120)
    assert refused.returncode == 2
    assert "--redis" in refused.stderr


def test_silent_connections_and_a_stalled_upload_hold_up_neither_service_nor_a_stop(tmp_path):
    def limit_descriptors():
        resource.setrlimit(resource.RLIMIT_NOFILE, (200, 200))

    server = Serve(tmp_path).start(preexec_fn=limit_descriptors)
    with ExitStack() as stack:
        stack.callback(server.kill)

        def connect():
            return stack.enter_context(socket.create_connection(("127.0.0.1", server.port), 60))

        for number in range(250):
            connect()
            if number % 20 == 0:  # let it catch up: each overflow of its backlog costs a second
                requests.get(f"http://127.0.0.1:{server.port}/healthz", timeout=60)
        assert report(server, [{"service": "a"}]).ok
        assert "closing those silent for longest" in server.log.read_text()

        upload = connect()
        upload.sendall(
            b"POST /v1/invocations HTTP/1.1\r\nHost: localhost\r\n"
            b"Content-Type: application/json\r\nContent-Length: 100\r\n\r\n{"
        )
        assert counts(server) == {"a": 1}
        assert server.stop() == 0
        assert b"the server is stopping" in upload.makefile("rb").read()
    assert "Traceback" not in server.log.read_text()
