"""The product as it is installed: outside the checkout, by a user who cannot write to it.

Nearly all of the time goes into compiling the engine, so each Python does that only once.
"""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import requests

from tests.servers import require
from tests.servers.trustmon import Serve

ROOT = Path(__file__).parents[1]
OLDEST = 11
UV = [sys.executable, "-m", "uv", "--quiet", "--no-python-downloads"]
CLEAN = {
    name: value
    for name, value in os.environ.items()
    if not name.startswith(("PYTHON", "NUMBA_", "TRUSTMON_", "VIRTUAL_ENV"))
}

pytestmark = pytest.mark.timeout(1200)


def run(*command, env=CLEAN, cwd=None):
    done = subprocess.run(list(map(str, command)), env=env, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def pythons():
    """The released Pythons on the path or under pyenv that we support, by minor version."""
    pyenv = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv")
    folders = [*map(Path, os.get_exec_path()), *pyenv.glob("versions/3.*/bin")]
    path = os.pathsep.join(str(folder) for folder in folders if folder.name != "shims")
    options = "--only-installed", "--output-format=json"
    listed = json.loads(run(*UV[:3], "python", "list", *options, env=CLEAN | {"PATH": path}))
    return {sys.version_info.minor: sys.executable} | {
        int(release[1]): python["path"]
        for python in listed
        if (release := re.match(r"cpython-3\.(\d+)\.\d+-", python["key"]))
        and int(release[1]) >= OLDEST
    }


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A repository that holds the working tree."""
    folder = tmp_path_factory.mktemp("source") / "trustmon"
    shutil.copytree(ROOT, folder, ignore=shutil.ignore_patterns(".*", "__pycache__", "dist"))
    git = require("git"), "-C", folder, "-c", "user.name=test", "-c", "user.email=test@localhost"
    run(*git, "init")
    run(*git, "add", ".")
    run(*git, "commit", "--no-gpg-sign", "--no-verify", "--message", "The working tree")
    return folder


def wheel(source):
    run(*UV, "build", "--out-dir", source.parent, source)  # by way of the source distribution
    return next(source.parent.glob("*.whl"))


def git_url(source):
    return f"git+{source.as_uri()}"


class Installation:
    """A read-only environment, and the home of someone who uses it."""

    def __init__(self, folder, python, package):
        self.venv, self.home = folder / "venv", folder / "home"
        self.home.mkdir()
        run(*UV, "venv", "--no-project", "--python", python, self.venv)
        run(*UV, "pip", "install", "--python", self.venv, package)
        # Root ignores permissions unless it gives that power up.
        self.prefix = [] if os.getuid() else [require("setpriv"), "--bounding-set=-dac_override"]
        self.variables = {
            "PATH": f"{self.venv / 'bin'}{os.pathsep}{os.defpath}",
            "HOME": str(self.home),
            # Python too would otherwise compile every library again for each command.
            "PYTHONPYCACHEPREFIX": str(folder / "bytecode"),
        }

    def allow(self, mode):
        for folder, _, _ in os.walk(self.venv):
            Path(folder).chmod(mode)

    def run(self, *command, **variables):
        return run(*self.prefix, *command, env=self.variables | variables, cwd=self.home)


class InstalledServe(Serve):
    def __init__(self, installation):
        super().__init__(installation.home)
        self.installation = installation

    def command(self):
        return [*self.installation.prefix, "trustmon", "serve", "--listen", self.address]

    def launch(self):
        return super().launch(env=self.installation.variables)


@pytest.fixture(
    scope="module",
    params=[(wheel, min), (git_url, max)],
    ids=["wheel on the oldest Python", "git URL on the newest"],
)
def installed(request, pythons, source, tmp_path_factory):
    package, pick = request.param
    folder = tmp_path_factory.mktemp("installed")
    installation = Installation(folder, pythons[pick(pythons)], package(source))
    installation.allow(0o555)
    yield installation
    installation.allow(0o755)
    shutil.rmtree(installation.venv)


def test_it_replays_and_serves_with_its_kernels_cached_in_the_user_s_home(installed):
    installed.run("trustmon", "simulate", "outage", "--out", "calls.csv")
    replay = "trustmon", "replay", "calls.csv"
    replayed = json.loads(installed.run(*replay, "--json", "--report", "report.html"))
    failed = replayed["alerts"][0]["subject"]
    assert failed in (installed.home / "report.html").read_text("utf-8")
    assert any(installed.home.rglob("*.nbi")) and not any(installed.venv.rglob("*.nbi"))

    installed.run("trustmon", "compile")
    compiled = set(installed.home.rglob("*.nbc"))
    with InstalledServe(installed) as server:
        installed.run(*replay, "--to", server.url)
        assert server.get("/v1/alerts")["alerts"][0]["subject"] == failed
        page = requests.get(server.url, timeout=120)
        assert page.ok and failed in page.text
        assert server.stop() == 0
    assert "Traceback" not in server.log.read_text()
    assert set(installed.home.rglob("*.nbc")) == compiled


IMPORT_EVERYTHING = """
import importlib, pkgutil, monitor, replay, pyarrow
for package in monitor, replay:
    for module in pkgutil.walk_packages(package.__path__, package.__name__ + "."):
        module.name == "monitor.client.litellm" or importlib.import_module(module.name)
print(len(set(monitor.engine.core.keys.keys_of(pyarrow.array(["a", "b", "a"])))))
"""


def test_every_module_imports_and_a_kernel_runs_for_a_user_with_no_home(installed):
    assert installed.run("python", "-c", IMPORT_EVERYTHING, HOME=str(installed.venv)) == "2\n"
