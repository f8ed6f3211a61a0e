"""A server as a child process."""

import random
import signal
import socket
import subprocess
import time
from pathlib import Path

HOST = "127.0.0.1"


def free_port():
    """A port below the ephemeral range, so that no connection takes it while a server restarts."""
    while True:
        port = random.SystemRandom().randrange(10_000, 32_000)
        with socket.socket() as probe:
            try:
                probe.bind((HOST, port))
            except OSError:
                continue
        return port


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


def wait_until(condition, timeout=120):
    """The condition's first true result. An OSError or a failed assertion means "not yet"."""
    deadline = time.monotonic() + timeout
    while True:
        last_try = time.monotonic() > deadline
        try:
            if result := condition():
                return result
        except (OSError, AssertionError):
            if last_try:
                raise
        if last_try:
            raise TimeoutError(f"still {result!r} after {timeout} s")
        time.sleep(0.2)


class Server:
    """Keeps its files in `directory`, and its port and data from one start to the next."""

    def __init__(self, directory, port=None):
        self.directory = Path(directory)
        self.directory.mkdir(parents=True, exist_ok=True)
        self.log = self.directory / "server.log"
        self.port = port or free_port()
        self.address = f"{HOST}:{self.port}"
        self.process = None

    def command(self):
        raise NotImplementedError

    def is_ready(self):
        return listens(self.port)

    def launch(self, **options):
        """Start without waiting. The options are those of `subprocess.Popen`."""
        command = list(map(str, self.command()))
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, **options
            )
        return self

    def start(self, **options):
        """Start, and wait until it answers."""
        self.launch(**options)
        try:
            wait_until(lambda: self.process.poll() is not None or self.is_ready())
            if self.process.poll() is not None:
                raise RuntimeError(f"{type(self).__name__} ended:\n{self.log.read_text()[-3000:]}")
        except BaseException:
            self.kill()
            raise
        return self

    def stop(self, how=signal.SIGTERM):
        """End the process, and return its exit code."""
        self.process.send_signal(how)
        self.process.send_signal(signal.SIGCONT)
        try:
            return self.process.wait(60)
        finally:
            self.process.kill()

    def kill(self):
        return self.stop(signal.SIGKILL)

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.kill()
