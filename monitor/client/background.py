"""Work that a thread repeats, out of its host's way."""

import logging
import os
import threading
from collections.abc import Callable

LOG = logging.getLogger("monitor.client")
_LONGEST_PAUSE = 10.0


class Background:
    """Runs `step` every `interval` seconds, and ever more seldom while it raises."""

    def __init__(self, step: Callable[[], object], interval: float) -> None:
        self._step, self._interval = step, interval
        self._wake = threading.Event()
        self._started: dict[int, object] = {}
        self._failing = self.stopped = False

    def start(self) -> None:
        """Start the thread, unless this process has it. A forked child has no threads."""
        claim = object()
        if self._started.setdefault(os.getpid(), claim) is claim:
            self._wake = threading.Event()
            try:
                threading.Thread(target=self._run, name="trustmon", daemon=True).start()
            except RuntimeError:  # out of threads, or at exit: the next use tries again
                del self._started[os.getpid()]

    def hurry(self, even_if_failing: bool = False) -> None:
        """Run the step now, unless the server needs a rest."""
        if even_if_failing or not self._failing:
            self._wake.set()

    def stop(self) -> None:
        self.stopped = True
        self._wake.set()

    def _run(self) -> None:
        pause = self._interval
        while not self.stopped:
            self._wake.clear()
            try:
                self._step()
                pause, self._failing = self._interval, False
            except Exception as error:
                if not self._failing:
                    LOG.warning("trustmon: %s", error)
                pause = min(2 * pause, _LONGEST_PAUSE) if self._failing else 1.0
                self._failing = True
            self._wake.wait(pause)
