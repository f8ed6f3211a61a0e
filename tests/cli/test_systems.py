"""On a stand-in for Windows: this Python, without the modules and functions that Windows lacks."""

import subprocess
import sys

import pytest

WITHOUT_UNIX = """
import os, signal, sys
import monitor.cli
# Libraries choose their ways as they load, and have Windows builds of their own.
if sys.argv[1] == "replay":
    import duckdb, numba.core.entrypoints, numba.experimental, scipy.stats, skfuzzy.control
    import asyncio, concurrent.futures.thread, http.client, multiprocessing, pyarrow.dataset
sys.modules.update(dict.fromkeys(["fcntl", "resource", "termios", "uvloop"]))
del os.nice, os.pread, os.fork, os.getuid, signal.SIGHUP, signal.SIGKILL

import monitor.cli.systems
monitor.cli.systems.sys = type("Windows", (), {"platform": "win32"})
if sys.argv[1] == "replay":  # the library shares its process, since loading takes seconds
    from monitor import TrustMonitor
    from monitor.client import Client
    print(TrustMonitor().observe({"service": ["a"], "response_time": [1]}).accepted)
monitor.cli.main()
"""


def run(*arguments):
    command = [sys.executable, "-c", WITHOUT_UNIX, *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False)


@pytest.mark.parametrize("command", [["serve"], ["worker"], ["tail", "-"], ["demo"], ["bench"]])
def test_what_needs_unix_refuses_in_one_line(command):
    refused = run(*command)
    [line] = refused.stderr.splitlines()
    assert refused.returncode == 1
    assert f"`{command[0]}` needs Linux or macOS" in line


def test_the_library_and_replay_need_nothing_of_unix(tmp_path):
    (tmp_path / "calls.csv").write_text("service,response_time\nmirror,0.1\n")
    replayed = run("replay", tmp_path / "calls.csv")
    assert replayed.stdout.startswith("1\n") and "mirror" in replayed.stdout, replayed.stderr
