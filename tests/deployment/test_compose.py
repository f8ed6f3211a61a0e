import json
import re
import shlex
import subprocess
import sys
from contextlib import ExitStack

import pytest
import requests
import yaml

from tests.deployment.native import ROOT, Stack, read_compose
from tests.servers import wait_until


@pytest.fixture(scope="module")
def services():
    return read_compose()


@pytest.fixture(scope="module")
def dockerfile():
    lines = (ROOT / "Dockerfile").read_text().splitlines()
    return [line.split(maxsplit=1) for line in lines if line and not line.startswith("#")]


def test_every_image_is_pinned_to_a_release(services, dockerfile):
    images = [service["image"] for service in services.values() if "build" not in service]
    images += [rest.split()[0] for word, rest in dockerfile if word == "FROM"]
    assert len(images) == 7
    assert all(re.search(r":v?\d+\.\d+\.\d+", image) for image in images), images


def test_ports_are_published_on_loopback_only(services):
    ports = [port for service in services.values() for port in service.get("ports", [])]
    assert {port["host_ip"] for port in ports} == {"127.0.0.1"}


def test_nothing_runs_as_root(services, dockerfile):
    (built,) = (rest for word, rest in dockerfile if word == "USER")
    for name, service in services.items():
        assert service.get("user", built if "build" in service else "root") not in ("root", "0")
        assert service["cap_drop"] == ["ALL"], name


def test_every_server_has_a_health_check_and_a_volume(services):
    for name in services.keys() - {"worker", "replayer"}:
        assert services[name]["healthcheck"]["test"], name
        assert "volume" in {volume["type"] for volume in services[name]["volumes"]}, name


def test_no_password_is_built_in(services):
    names = [name for service in services.values() for name in service.get("environment", {})]
    assert not [name for name in names if re.search("PASSWORD|TOKEN|SECRET", name)]
    assert (
        services["grafana"]["environment"]["GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION"] == "true"
    )


def test_grafana_is_given_the_files_that_its_settings_name(services):
    grafana = services["grafana"]
    binds = {volume["target"]: volume["source"] for volume in grafana["volumes"]}
    provisioning = ROOT / binds["/etc/grafana/provisioning"]
    (provider,) = yaml.safe_load((provisioning / "dashboards/trustmon.yml").read_text())[
        "providers"
    ]
    folder, home = grafana["environment"]["GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH"].rsplit(
        "/", 1
    )
    assert folder == provider["options"]["path"]
    assert json.loads((ROOT / binds[folder] / home).read_text())["uid"] == "trustmon-fleet"


def test_the_image_is_built_from_files_that_exist_and_are_not_ignored(dockerfile):
    let_in = re.findall("^!(.*)", (ROOT / ".dockerignore").read_text(), re.MULTILINE)
    copies = [rest.split()[:-1] for word, rest in dockerfile if word == "COPY" and "--" not in rest]
    assert sorted(name for names in copies for name in names) == sorted(let_in)
    assert all((ROOT / name).exists() for name in let_in)


def test_the_image_warms_its_kernels_with_code_that_runs(dockerfile):
    (warm_up,) = (rest for word, rest in dockerfile if (word, rest[:8]) == ("RUN", "trustmon"))
    subprocess.run([sys.executable, "-m", "monitor", *shlex.split(warm_up)[1:]], check=True)


def test_the_stacks_own_commands_carry_simulated_calls_to_prometheus(tmp_path):
    stack = Stack(tmp_path)
    replicas = stack.services["worker"]["deploy"]["replicas"]
    with ExitStack() as running:
        for name in ("kafka", "redis", "alertmanager", "serve", "prometheus", "replayer"):
            running.enter_context(stack.server(name))
        workers = [running.enter_context(stack.server("worker", n)) for n in range(replicas)]
        # The address that Grafana's data source is given.
        source = stack.services["grafana"]["environment"]["PROMETHEUS_URL"]
        api = f"{stack.translate('prometheus', source)}/api/v1"

        def ask(path, **query):
            return requests.get(f"{api}/{path}", query, timeout=30).json()["data"]

        wait_until(lambda: ask("query", query="trustmon_service_trust > 0.5")["result"])
        wait_until(
            lambda: ask("query", query="delta(trustmon_calls_accepted_total[1m]) > 0")["result"]
        )
        assert wait_until(lambda: ask("alertmanagers")["activeAlertmanagers"])
        assert ask("rules")["groups"]
        assert all(worker.process.poll() is None for worker in workers)

        page = f"http://127.0.0.1:{stack.ports['serve']}/"
        token = (stack.folder("tokens") / "read").read_text().strip()
        assert requests.get(page, timeout=30).status_code == 401
        assert "90% interval" in requests.get(page, auth=("anyone", token), timeout=30).text
