"""Real Prometheus and Alertmanager, with the project's own settings at a quicker pace."""

from contextlib import ExitStack, contextmanager
from pathlib import Path
from types import SimpleNamespace

import requests
import yaml

from tests.delivery.receiver import Receiver
from tests.engine.alerts.scenes import Scene
from tests.grafana import pods
from tests.servers import Alertmanager, Prometheus, wait_until

SHIPPED = Path(__file__).parents[2] / "grafana"
RULES = SHIPPED / "prometheus" / "rules.yml"
SECONDS = 600
"""How long the calls of `follow_an_incident` go on, by their stamps."""


@contextmanager
def paging(folder, *fronts, honor_labels=False):
    """Watch a monitor's pods, with a receiver for the pages and one for the warnings."""
    with ExitStack() as stack:
        pages, warnings = stack.enter_context(Receiver()), stack.enter_context(Receiver())
        routing = _routing({"on-call": pages.url, "warnings": warnings.url})
        manager = stack.enter_context(Alertmanager(folder / "alertmanager", routing))
        config = _scraping(pods.job("trustmon", fronts, honor_labels), manager)
        # New annotations arrive when an alert is sent again. It expires after four such delays.
        flags = ["--rules.alert.resend-delay=3s"]
        prometheus = stack.enter_context(Prometheus(folder / "prometheus", config, flags=flags))
        yield SimpleNamespace(
            pages=pages, warnings=warnings, manager=manager, prometheus=prometheus
        )


def follow_an_incident(server, watch, start):
    """`s0` warns, pages and recovers. Meanwhile the alternative to it fails too."""
    scene = Scene(SECONDS, rate=10, start=start).fail(200, 350, service="s0")

    def send(*when):
        calls = scene.calls[scene.among(*when)].to_dict("records")
        requests.post(f"{server.url}/v1/invocations", json=calls, timeout=120).raise_for_status()

    def own(alerts):
        return [alert for alert in alerts if alert["labels"].get("subject") == "s0"]

    def told(receiver):
        return own(alert for body in receiver.taken for alert in body["alerts"])

    def held():
        return {alert["labels"]["severity"]: alert for alert in own(watch.manager.alerts())}

    send(0, 220)
    (warning,) = wait_until(lambda: told(watch.warnings))
    assert (warning["labels"]["alertname"], list(held())) == ("TrustDrop", ["warning"])
    assert warning["labels"]["namespace"] == "prod"
    assert not warning["labels"].keys() & {"service", "pod", "instance"}

    send(220, 270)
    (page,) = wait_until(lambda: told(watch.pages))
    first = page["annotations"]["alternative"]
    assert page["labels"] == warning["labels"] | {"severity": "critical"}
    assert page["annotations"]["summary"] == "Trust dropped: s0 (failures)"
    assert page["annotations"]["description"].endswith(f"%. Best alternative: {first}.")
    assert held()["warning"]["status"]["inhibitedBy"] == [page["fingerprint"]]

    scene.fail(270, 300, service=first)
    send(270, 295)
    wait_until(lambda: held()["critical"]["annotations"]["alternative"] != first)

    send(295)
    for receiver in (watch.pages, watch.warnings):
        wait_until(lambda receiver=receiver: told(receiver)[-1]["status"] == "resolved")
        # Alertmanager repeats an alert when another joins its group, but it is the same alert.
        assert len({(each["fingerprint"], each["startsAt"]) for each in told(receiver)}) == 1
        assert [each["status"] for each in told(receiver)].count("resolved") == 1


def _routing(urls):
    config = yaml.safe_load((SHIPPED / "alertmanager" / "alertmanager.yml").read_text())
    for route in (config["route"], *config["route"]["routes"]):
        route |= {"group_wait": "0s", "group_interval": "1s"}
    for receiver in config["receivers"]:
        receiver["webhook_configs"] = [{"url": urls[receiver["name"]]}]
    return config


def _scraping(job, manager):
    config = yaml.safe_load(RULES.with_name("prometheus.yml").read_text())
    config["global"] = {"scrape_interval": "1s", "evaluation_interval": "1s"}
    config["rule_files"] = [str(RULES)]
    config["alerting"]["alertmanagers"] = [{"static_configs": [{"targets": [manager.address]}]}]
    config["scrape_configs"] = [job]
    return config
