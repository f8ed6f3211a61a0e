"""Find the outside programs that tests run."""

import os
import shutil
from pathlib import Path

import pytest

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "trustmon-servers"
LAUNCHERS = CACHE / "bin"

SOURCES = {
    "kafka": "a JDK (17 or later) and Maven, which fetches Kafka",
    "redis-server": "Redis",
    "prometheus": "Prometheus",
    "promtool": "Prometheus",
    "alertmanager": "Alertmanager",
    "nginx": "nginx",
    "haproxy": "HAProxy",
    "chromium": "Chromium",
    "weka": "Weka",
    "docker-compose": "Docker Compose",
    "openssl": "OpenSSL",
}
_DEBIAN_NAMES = {"alertmanager": "prometheus-alertmanager"}


def find(program):
    """The program's path, or None."""
    folders = os.pathsep.join([str(LAUNCHERS), os.environ.get("PATH", os.defpath), "/usr/sbin"])
    names = (program, _DEBIAN_NAMES.get(program, program))
    return next(filter(None, (shutil.which(name, path=folders) for name in names)), None)


def advice(program):
    source = SOURCES.get(program, program)
    return f"{program} is missing: run `python -m tests.servers install`, or install {source}"


def require(program):
    """The program's path. Without it the test is skipped, or fails under CI=true."""
    if path := find(program):
        return path
    give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
    return give_up(advice(program))
