import re
import subprocess
import time

from monitor.engine.alerts.kinds import TITLES
from monitor.serve.metrics.catalog import CATALOG, PREFIX
from tests.delivery.receiver import Receiver
from tests.grafana.paging import RULES, SECONDS, follow_an_incident, paging
from tests.servers import require, wait_until
from tests.servers.trustmon import Serve


def test_the_rules_pass_their_cases():
    command = [require("promtool"), "test", "rules", RULES.with_name("rules_test.yml")]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr


def test_each_kind_is_carried_by_exactly_one_rule():
    named = re.findall(r'alert: (\w+)\n.*kind="\1"', RULES.read_text())
    left_out = "|".join(re.findall(r'kind!~"(.*)"', RULES.read_text())).split("|")
    assert named == left_out
    assert set(named) <= set(TITLES)


def test_the_rules_use_real_metrics():
    assert set(re.findall(rf"(?<![:\w]){PREFIX}(\w+)", RULES.read_text())) <= set(CATALOG)


def test_every_rule_is_in_the_runbook():
    runbook = (RULES.parents[2] / "docs" / "alerts.md").read_text()
    names = re.findall(r"- alert: (\w+)", RULES.read_text())
    assert [name for name in names if f"`{name}`" not in runbook] == []


def test_an_incident_warns_pages_and_resolves_by_both_routes(tmp_path):
    with Receiver() as direct:
        (config := tmp_path / "trustmon.toml").write_text(f'[alerts]\nwebhook = "{direct.url}"')
        with (
            Serve(tmp_path / "serve", "--config", config) as server,
            paging(tmp_path, server, server) as watch,
        ):
            follow_an_incident(server, watch, start=time.time() - SECONDS)
            wait_until(lambda: len(direct.taken) > 1)
    # The alternative's 30 seconds of failures were a blip.
    assert [body["status"] for body in direct.taken] == ["firing", "resolved"]
    paged = {alert["labels"]["subject"] for body in watch.pages.taken for alert in body["alerts"]}
    assert paged == {"s0"}
