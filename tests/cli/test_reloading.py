"""A running server takes up its changed settings file, and a bad one changes nothing."""

import json
import signal
import time

import requests

from tests.delivery.receiver import Receiver
from tests.engine.alerts.scenes import Scene
from tests.inputs.otlp.exports import as_json, export, span
from tests.servers import wait_until
from tests.servers.trustmon import Serve

NEW = """
[objectives]
response_time = 5
target = "99.5%"

[[inputs.rules]]
match = {{ service = "old-(?P<name>.+)" }}
service = "{{name}}"

[alerts]
webhook = "{url}"

[limits]
users = 50
"""


def test_objectives_rules_and_webhooks_reload_and_a_bad_file_changes_nothing(tmp_path):
    def call():
        body = as_json(export(span({"server.address": "old-a", "http.response.status_code": 200})))
        assert requests.post(f"{server.url}/v1/traces", json=json.loads(body), timeout=120).ok
        rows = server.get("/v1/services")["services"]
        return {
            r["service"]: (r["calls"], r["good"], r["target"]) for r in rows if not r["failures"]
        }

    def logged(words, times=1):
        wait_until(lambda: server.log.read_text().count(words) >= times)

    (config := tmp_path / "trustmon.toml").write_text("[objectives]\nresponse_time = 1\n")
    with Receiver() as receiver, Serve(tmp_path, "--config", config) as server:
        outage = Scene(900, start=time.time() - 900).fail(600, service="s0").calls
        requests.post(f"{server.url}/v1/invocations", json=outage.to_dict("records"), timeout=120)
        assert call() == {"old-a": (1, 0, None)}

        config.write_text(NEW.format(url=receiver.url))
        logged("Reloaded")
        logged("only at a restart: limits.users")
        assert call() == {"old-a": (1, 0, 0.995), "a": (1, 1, 0.995)}
        wait_until(lambda: receiver.taken)
        assert "secret-path" not in server.log.read_text()

        config.write_text("[objectives]\nresponse_time = 0.1\ntarget = 200\n")
        logged("not reloaded, and stay as they were: objectives.target")
        config.unlink()
        server.process.send_signal(signal.SIGHUP)
        logged("not reloaded", times=2)
        assert call()["a"] == (2, 2, 0.995)

        config.write_text(NEW.format(url=receiver.url).replace("99.5", "99"))
        logged("Reloaded", times=2)
        assert call()["a"] == (3, 3, 0.99) and len(receiver.taken) == 1
        server.kill()
        server.start()
        assert call()["a"] == (4, 4, 0.99)
