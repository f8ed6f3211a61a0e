"""A bounded queue of calls that empties into the server."""

import json
import os
import threading
import time
from collections import Counter, deque
from itertools import count, islice
from typing import Any

from monitor.client.background import LOG, Background
from monitor.errors import SettingsError, TooLargeError
from monitor.inputs.remote import Remote

_BATCH = 2000
_LONGEST_CALL = 20_000  # bytes of JSON; above any valid call, and keeps a batch within the limit


def _plain(value: Any) -> Any:
    """Give JSON a form of NumPy's numbers, and of durations, dates and UUIDs."""
    if hasattr(value, "total_seconds"):
        return value.total_seconds()
    return value.item() if hasattr(value, "item") else str(value)


_encode = json.JSONEncoder(separators=(",", ":"), default=_plain).encode


class Reporter:
    """Keeps each call until the server confirms it. Its id makes a second sending harmless."""

    def __init__(self, remote: Remote, capacity: int, interval: float) -> None:
        self._remote, self._capacity = remote, capacity
        self._background = Background(self._send_all, interval)
        self._begin()

    def _begin(self) -> None:
        self.counts: Counter[str] = Counter()
        self._queue: deque[str] = deque()
        self._run, self._numbers = os.urandom(8).hex(), count()
        self._lock = threading.RLock()
        self._pid = os.getpid()

    def add(self, call: dict[str, Any]) -> None:
        """Queue a call, or count it as dropped."""
        if self._pid != os.getpid():
            self._begin()  # the parent sends what it had queued
        if len(self._queue) >= self._capacity or self._background.stopped:
            return self._count("dropped", 1)
        try:
            line = _encode(call | {"id": call.get("id") or f"{self._run}{next(self._numbers):x}"})
        except Exception:
            return self._count("dropped", 1)
        if len(line) > _LONGEST_CALL:
            return self._count("dropped", 1)
        self._queue.append(line)
        self._background.start()
        if len(self._queue) == min(_BATCH, self._capacity // 2):
            self._background.hurry()
        return None

    def flush(self, timeout: float) -> bool:
        """Wait until the queue is empty, and tell whether it is."""
        deadline = time.monotonic() + timeout
        self._background.hurry(even_if_failing=True)
        while self._pid == os.getpid() and self._queue:
            if self._background.stopped or time.monotonic() >= deadline:
                return False
            self._background.hurry()
            time.sleep(0.01)
        return True

    def close(self, timeout: float) -> None:
        """Send what time allows, and count the rest as dropped."""
        emptied = self.flush(timeout)
        self._background.stop()
        if not emptied:
            with self._lock:
                self._count("dropped", len(self._queue))
                self._queue = deque()

    def _count(self, outcome: str, calls: int) -> None:
        with self._lock:
            self.counts[outcome] += calls

    def _send_all(self) -> None:
        queue = self._queue
        while lines := list(islice(queue.copy(), _BATCH)):
            try:
                receipt = self._remote.report("\n".join(lines).encode(), "application/x-ndjson")
            except (SettingsError, TooLargeError):  # the same request would be refused again
                self._settle(queue, dropped=len(lines))
                raise
            if receipt["rejections"] and not self.counts["rejected"]:
                LOG.warning("trustmon rejected a call: %r", receipt["rejections"][0]["message"])
            if receipt.get("warnings") and not self.counts["sent"]:
                LOG.warning("trustmon: %r", receipt["warnings"][0])
            self._settle(queue, sent=len(lines) - receipt["rejected"], rejected=receipt["rejected"])
            if len(lines) < _BATCH:
                return

    def _settle(self, queue: deque[str], **outcomes: int) -> None:
        with self._lock:
            if queue is self._queue:  # else `close` has counted them
                self.counts.update(outcomes)
                for _ in range(sum(outcomes.values())):
                    queue.popleft()
