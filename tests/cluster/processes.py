"""A worker as a user runs it."""

import sys

from tests.servers import Server


class WorkerProcess(Server):
    def __init__(self, directory, *options, program=("monitor",)):
        super().__init__(directory)
        self._command = [sys.executable, "-m", *program, "worker", *options]

    def command(self):
        return self._command
