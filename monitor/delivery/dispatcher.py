"""Deliver a shard's committed alerts to each receiver, at least once and in order."""

import asyncio
import time
from collections.abc import Callable
from functools import partial

from monitor.delivery.links import page_url
from monitor.delivery.liveness import Liveness
from monitor.delivery.routing import route
from monitor.delivery.sender import Sender
from monitor.engine.alerts import Outbox
from monitor.settings import Settings
from monitor.settings.webhooks import Webhook
from monitor.trust_monitor import TrustMonitor

RECENT = 900.0
"""An incident that ended more seconds ago than this, when the engine finds it, is history."""
STARTUP_GRACE = 30.0
"""Seconds that senders get to reconnect after a start, before the stream counts as stopped."""


class Dispatcher:
    """The delivery task of one shard.

    The shard's owner runs `run` as a task. Before each commit, and about once a second while
    idle, it calls `collect`; once that commit is durable, `release`. So no one hears of an alert
    that a crash could undo, and neither call waits for a receiver.
    """

    def __init__(self, settings: Settings, clock: Callable[[], float] = time.time) -> None:
        self._receivers: dict[str, Webhook] = {}
        self._senders: list[Sender] = []
        self._replaced = asyncio.Event()
        self._stream_timeout = settings.alerts.stream_timeout
        self._clock = clock
        self._liveness = Liveness()
        self._started: float | None = None
        self.reconfigure(settings)

    def reconfigure(self, settings: Settings) -> None:
        """Take other receivers, on the event loop, between a `release` and the next `collect`.

        One that has not changed keeps its sender, so nothing that is under way is sent twice.
        """
        old = self._receivers
        senders = dict(zip(old, self._senders, strict=True))
        self._receivers = settings.alerts.receivers_by_name
        self._senders = [
            senders[name] if old.get(name) == each else Sender(each, page_url(settings))
            for name, each in self._receivers.items()
        ]
        self._is_configured = False
        self._replaced.set()

    def collect(self, monitor: TrustMonitor, last_call: float | None = None) -> bool:
        """Record what was sent, queue new notices, and say whether that left anything to commit.

        `last_call` is the wall-clock time at which a call last reached any shard, in this process
        or an earlier one. Only one shard is given it, so that a stream that stops is one alert.
        """
        outbox, now = monitor.outbox, self._clock()
        self._started = self._started or now
        changed = not self._is_configured and outbox.configure(self._receivers, now)
        self._is_configured = True
        if last_call:
            changed |= self._check_stream(outbox, last_call, now, uptime=now - self._started)
        present = outbox.time if self._liveness.is_live(outbox.time, now) else now
        changed |= outbox.enqueue(partial(route, self._receivers), present - RECENT, now)
        for sender in self._senders:
            changed |= sender.collect(outbox, now)
        return changed

    def release(self) -> None:
        """Let what was collected go out. Call it on the event loop."""
        for sender in self._senders:
            sender.release()

    def discard(self) -> None:
        """Forget what was collected, because its commit failed and the engine was rolled back."""
        self._is_configured = False
        for sender in self._senders:
            sender.discard()

    async def run(self) -> None:
        """Deliver until cancelled."""
        running: dict[Sender, asyncio.Task[None]] = {}
        async with asyncio.TaskGroup() as tasks:
            while True:
                self._replaced.clear()
                for sender in running.keys() - self._senders:
                    running.pop(sender).cancel()
                for sender in self._senders - running.keys():
                    running[sender] = tasks.create_task(sender.run())
                await self._replaced.wait()

    def _check_stream(self, outbox: Outbox, last_call: float, now: float, uptime: float) -> bool:
        stopped = now - last_call >= self._stream_timeout
        if stopped and uptime < min(STARTUP_GRACE, self._stream_timeout):
            return False
        return outbox.mark_stream(stopped, last_call, now)
