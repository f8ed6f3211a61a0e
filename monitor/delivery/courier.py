"""Carry a shard's committed alerts to the webhook, at least once and in order."""

import asyncio
import logging
import time
from collections import deque
from collections.abc import Callable

import aiohttp

from monitor.delivery.pace import Pace
from monitor.delivery.webhook import deliver, notice
from monitor.engine.alerts import Letter
from monitor.errors import UnavailableError
from monitor.settings.alerts import AlertsSettings
from monitor.trust_monitor import TrustMonitor

NEWS = 900.0
"""An incident that ended more seconds ago than this, when the engine finds it, is history."""
PARCEL = 100
"""The most notices in memory. The rest wait in the outbox."""

log = logging.getLogger(__name__)


class Courier:
    """The delivery task of one shard.

    The shard's owner runs `run` as a task. Before each commit, and about once a second while
    idle, it calls `collect`; once that commit is durable, `release`. So no one hears of an alert
    that a crash could undo, and neither call waits for the receiver.
    """

    def __init__(self, settings: AlertsSettings, clock: Callable[[], float] = time.time) -> None:
        self.sent = 0
        self.failures = 0
        self._settings = settings
        self._clock = clock
        self._pace = Pace()
        self._collected: list[Letter] = []
        self._released: asyncio.Queue[Letter] = asyncio.Queue()
        self._settled: deque[Letter] = deque()
        self._underway = 0
        self._first_heard: tuple[float, float] | None = None

    def collect(self, monitor: TrustMonitor, heard: float | None = None) -> bool:
        """Exchange receipts for notices, and say whether that left anything to commit.

        `heard` is the wall-clock time at which a call last reached any shard. Only one shard's
        courier is given it, so that a stream that stops is one alert.
        """
        outbox, now = monitor.outbox, self._clock()
        changed = heard is not None and self._watch_stream(monitor, heard, now)
        if not self._settings.webhook:
            return changed
        while self._settled:
            outbox.settle(self._settled.popleft())
            self._underway -= 1
            changed = True
        present = outbox.time if self._pace.is_live(outbox.time, now) else now
        changed |= outbox.admit(since=present - NEWS)
        if not self._underway:
            self._collected = outbox.due(PARCEL)
            self._underway = len(self._collected)
        return changed or bool(self._collected)

    def release(self) -> None:
        """Let what was collected go out. Call it on the event loop."""
        for letter in self._collected:
            self._released.put_nowait(letter)
        self._collected = []

    def discard(self) -> None:
        """Forget what was collected, because its commit failed and the engine was rolled back."""
        self._underway -= len(self._collected)
        self._collected = []

    async def run(self) -> None:
        """Deliver until cancelled."""
        if not self._settings.webhook:
            return
        url = self._settings.webhook.get_secret_value()
        async with aiohttp.ClientSession(trust_env=True) as session:
            while True:
                letter = await self._released.get()
                body = notice(letter.alert, letter.status)
                try:
                    await deliver(session, url, body, on_failure=self._count_failure)
                    self.sent += 1
                except UnavailableError as error:
                    log.error("notice %s was given up: %s", body["id"], error)
                self._settled.append(letter)

    def _watch_stream(self, monitor: TrustMonitor, heard: float, now: float) -> bool:
        outbox = monitor.outbox
        self._first_heard = self._first_heard or (heard, outbox.time)
        # `heard` begins as the process's start, and a restart is no sign of calls.
        called = (heard, outbox.time) != self._first_heard
        if now - heard < self._settings.stream_timeout:
            return called and outbox.mark_stream(False, heard, now)
        return (called or outbox.time > 0) and outbox.mark_stream(True, heard, now)

    def _count_failure(self) -> None:
        self.failures += 1
