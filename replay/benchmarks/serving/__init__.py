"""An embedded server in a process of its own, for the cases that time it."""

import json
import re
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.request import ProxyHandler, Request, build_opener

import pyarrow as pa
from prometheus_client import ProcessCollector

from monitor.errors import TrustmonError
from monitor.inputs.records import ARROW, JSON, encode_arrow
from replay.benchmarks.frame import Bench, plain_environment

_OPENER = build_opener(ProxyHandler({}))


@dataclass(frozen=True)
class Server:
    """A client of the running server."""

    url: str
    pid: int
    cpu: bool
    agent_port: int

    def get(self, path: str) -> bytes:
        with _OPENER.open(self.url + path, timeout=600) as response:
            return response.read()

    def post(self, body: bytes, content_type: str, path: str = "/v1/invocations") -> None:
        request = Request(self.url + path, body, {"Content-Type": content_type})
        _OPENER.open(request, timeout=600).close()

    def retire(self, service: str) -> None:
        self.post(json.dumps({"service": service}).encode(), JSON, "/v1/retire")

    def check(self, line: str) -> bytes:
        """Ask as HAProxy's agent check does."""
        with socket.create_connection(("127.0.0.1", self.agent_port), timeout=600) as connection:
            connection.sendall(f"{line}\n".encode())
            return connection.recv(4096)

    def post_all(self, bodies: list[bytes], content_type: str, senders: int) -> None:
        with ThreadPoolExecutor(senders) as pool:
            list(pool.map(lambda body: self.post(body, content_type), bodies))

    def fill(self, calls: pa.Table) -> None:
        for batch in calls.to_batches(100_000):
            self.post(encode_arrow(batch), ARROW)

    def time(self, work: Callable[[], object], repeat: int = 1) -> float:
        """The mean seconds that some work takes: by the wall, or of the server's CPU."""
        clock = self.cpu_seconds if self.cpu else time.perf_counter
        began, runs = clock(), 0
        while runs < repeat or (repeat > 1 and clock() - began < 0.2):  # CPU time ticks coarsely
            work()
            runs += 1
        return max(clock() - began, 1e-3) / runs

    def cpu_seconds(self) -> float:
        for metric in ProcessCollector(pid=lambda: self.pid, registry=None).collect():
            if metric.name == "process_cpu_seconds":
                return metric.samples[0].value
        raise TrustmonError("a server's CPU time needs /proc: leave out --cpu")


def megabytes(pid: int, field: str = "VmRSS") -> float:
    """What a process holds, or with `VmHWM` the most that it has held."""
    status = Path(f"/proc/{pid}/status")
    if status.exists() and (found := re.search(rf"{field}:\s*(\d+) kB", status.read_text())):
        return int(found[1]) * 1024 / 1e6
    raise TrustmonError("a server's memory needs /proc")


@contextmanager
def serving(bench: Bench, state: str) -> Iterator[Server]:
    """Run `trustmon serve` with default settings on a state of this name, and kill it after."""
    options = ["--listen", "127.0.0.1:0", "--agent-listen", "127.0.0.1:0"]
    options += ["--state", str(bench.folder / state)]
    environment = plain_environment()
    command = [sys.executable, "-m", "monitor", "serve", *options]
    with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True) as process:
        assert process.stderr
        try:
            line, agent_port = "", 0
            for line in process.stderr:
                if found := re.search(r"agent checks on port (\d+)", line):
                    agent_port = int(found[1])
                if found := re.search(r"Listening on (\S+)", line):
                    yield Server(found[1], process.pid, bench.cpu, agent_port)
                    return
            raise TrustmonError(f"the server did not start: {line.strip()}")
        finally:
            process.kill()
