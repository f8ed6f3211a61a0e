"""The client on its own, installed as the docs say."""

import shlex
import sys
import tomllib

import pytest

from tests.inputs.recipes import recipe
from tests.servers import free_port
from tests.test_installation import ROOT, UV, git_url, run, source  # noqa: F401

USE = """
import importlib, importlib.metadata, pkgutil, sys, monitor.client
for module in pkgutil.walk_packages(monitor.client.__path__, "monitor.client."):
    module.name.endswith("litellm") or importlib.import_module(module.name)
client = monitor.client.Client(sys.argv[1])
print(*client.ranked("g", ["a"]), *(each.name for each in importlib.metadata.distributions()))
"""


@pytest.mark.parametrize("from_git", [False, True])
def test_it_installs_with_no_other_package(source, tmp_path, from_git):  # noqa: F811
    line = recipe("Installing only the client", "sh", "routing").splitlines()[from_git]
    words = shlex.split(line.replace("git+REPOSITORY_URL", git_url(source)), comments=True)
    run(*UV, "venv", "--no-project", "--python", sys.executable, tmp_path / "venv")
    run(*UV, *words, "--python", tmp_path / "venv", cwd=source)
    used = run(tmp_path / "venv/bin/python", "-c", USE, f"127.0.0.1:{free_port()}", cwd=tmp_path)
    assert used == "a trustmon-client\n"


def test_it_has_the_server_s_version():
    files = ROOT / "pyproject.toml", ROOT / "monitor/client/pyproject.toml"
    server, client = (tomllib.loads(file.read_text())["project"] for file in files)
    assert all(client[key] == server[key] for key in ("version", "requires-python"))
