"""The servers on their usual ports, left running for work by hand."""

import os
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from tests.servers import Alertmanager, Kafka, Prometheus, Redis, wait_until
from tests.servers.install import install
from tests.servers.process import listens
from tests.servers.programs import CACHE, advice, find

HOME = CACHE / "stack"
CONFIG = Path(__file__).parents[2] / "grafana"


def servers():
    return {
        "kafka": Kafka(HOME / "kafka", 9092),
        "redis-server": Redis(HOME / "redis", 6379),
        "alertmanager": Alertmanager(
            HOME / "alertmanager", CONFIG / "alertmanager" / "alertmanager.yml", 9093
        ),
        "prometheus": Prometheus(
            HOME / "prometheus", CONFIG / "prometheus" / "prometheus.yml", 9090
        ),
    }


def running(directory):
    """The id of the process that `up` started there, unless another program has it by now."""
    with suppress(FileNotFoundError):
        pid = (directory / "pid").read_text()
        shown = subprocess.run(["ps", "-o", "lstart=,stat=", "-p", pid], capture_output=True)
        started, _, state = shown.stdout.strip().rpartition(b" ")
        if started and started.strip() == (directory / "started").read_bytes():
            return None if state.startswith(b"Z") else int(pid)
    return None


def up():
    """Start what is not running yet."""
    stack = servers()
    install(stack)
    for program, server in stack.items():
        if not running(server.directory):
            if not find(program):
                sys.exit(advice(program))
            if listens(server.port):
                sys.exit(f"another program listens on {server.address}, which {program} needs")
            pid = str(server.start(start_new_session=True).process.pid)
            started = subprocess.check_output(["ps", "-o", "lstart=", "-p", pid]).strip()
            (server.directory / "started").write_bytes(started)
            (server.directory / "pid").write_text(pid)
        print(f"{program:<13} {server.address}  log: {server.log}")


def down():
    """Stop the servers and delete their data."""
    for server in servers().values():
        if pid := running(server.directory):
            os.kill(pid, signal.SIGKILL)
            # The JVM shows as dead a moment before its last thread lets go of the port.
            wait_until(
                lambda server=server: not (running(server.directory) or listens(server.port))
            )
    shutil.rmtree(HOME, ignore_errors=True)
