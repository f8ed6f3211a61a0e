import asyncio
import contextlib
import json

import pytest

from monitor import TrustMonitor
from monitor.delivery import Courier, notify
from monitor.errors import SettingsError, UnavailableError
from monitor.settings import load_settings
from monitor.settings.alerts import AlertsSettings
from tests.engine.alerts.scenes import Scene, restarted
from tests.engine.streams import START
from tests.servers import free_port


class Shard:
    """Plays a backend's part, with a wall clock that the test sets."""

    def __init__(self, url, monitor=None, now=0):
        self.monitor, self.now, self.heard = monitor or TrustMonitor(), now, None
        self.courier = Courier(AlertsSettings(webhook=url), clock=lambda: START + self.now)

    def collect(self):
        return self.courier.collect(self.monitor, self.heard and START + self.heard)

    async def deliver(self, until=None):
        """Commit and release until the condition holds, or else until nothing is owed."""
        async with asyncio.timeout(60):
            while True:
                self.collect()
                self.courier.release()
                if until() if until else not self.monitor.outbox.due(1):
                    return
                await asyncio.sleep(0.005)

    async def live(self, scene, since, until):
        scene.play(since, until, monitor=self.monitor)
        self.now = until
        await self.deliver()


@contextlib.asynccontextmanager
async def running(*arguments, **options):
    shard = Shard(*arguments, **options)
    task = asyncio.create_task(shard.courier.run())
    yield shard
    task.cancel()
    await asyncio.gather(task, return_exceptions=True)


def told(receiver):
    return [(body["alert"]["subject"], body["status"]) for body in receiver.taken]


def outage():
    return Scene(1200).fail(600, 700, service="s0")


async def test_an_incident_is_told_when_it_fires_and_when_it_ends(receiver):
    async with running(receiver.url) as shard:
        await shard.live(outage(), 0, 650)
        assert told(receiver) == [("s0", "firing")]
        await shard.live(outage(), 650, 1200)
    firing, resolved = receiver.taken
    (alert,) = shard.monitor.alerts().to_pylist()
    assert firing["text"] == f"[FIRING] TrustDrop s0: {alert['summary']}"
    assert resolved["text"].startswith("[RESOLVED] TrustDrop s0: recovered after")
    assert resolved["alert"] == alert and shard.courier.sent == 2
    assert [key for _, key, _ in receiver.tried] == [f"{alert['id']}-firing", resolved["id"]]


async def test_nothing_goes_out_before_its_commit_or_after_a_rollback(receiver):
    async with running(receiver.url, outage().play(0, 500), now=650) as shard:
        committed = shard.monitor.snapshot()
        outage().play(500, 650, monitor=shard.monitor)
        assert shard.collect()
        await asyncio.sleep(0.2)
        shard.monitor.restore(committed)
        shard.courier.discard()
        await shard.deliver()
        assert receiver.tried == []
        await shard.live(outage(), 500, 650)
    assert told(receiver) == [("s0", "firing")]


async def test_a_notice_is_retried_unchanged_and_never_redirected(receiver):
    receiver.script = [500, 429, 307, 403]
    async with running(receiver.url) as shard:
        await shard.live(outage(), 0, 650)
    assert receiver.tried == [receiver.tried[0]] * 5 and shard.courier.failures == 4


async def test_a_notice_that_the_receiver_objects_to_does_not_hold_up_the_rest(receiver):
    receiver.script = [400]
    async with running(receiver.url) as shard:
        await shard.live(outage(), 0, 1200)
    assert told(receiver) == [("s0", "resolved")]


async def test_a_restart_sends_what_was_owed_however_late_and_repeats_nothing(receiver, caplog):
    dead = f"http://127.0.0.1:{free_port()}/hooks/secret-path"
    async with running(dead, outage().play(), now=1200) as shard:
        await shard.deliver(until=lambda: shard.courier.failures > 1)
    assert "could not be reached" in caplog.text and "secret" not in caplog.text
    for _ in range(2):
        async with running(receiver.url, restarted(shard.monitor), now=86_400) as shard:
            await shard.deliver()
        assert told(receiver) == [("s0", "firing"), ("s0", "resolved")]


async def test_a_receiver_that_hangs_holds_up_no_commit(receiver):
    receiver.awake.clear()
    async with running(receiver.url, outage().play(0, 650), now=650) as shard:
        await shard.deliver(until=lambda: receiver.tried)
        outage().play(650, monitor=shard.monitor)
        assert not shard.collect() and not receiver.taken
        receiver.awake.set()
        await shard.deliver()
    assert told(receiver) == [("s0", "firing"), ("s0", "resolved")]


async def test_a_rebuild_tells_only_of_what_is_still_going_on(receiver):
    scene = Scene(9000).fail(600, 3000, service="s0").fail(4000, service="s1")
    async with running(receiver.url, now=9000) as shard:
        for since in range(0, 9000, 500):
            assert not receiver.tried or since > 8000
            scene.play(since, since + 500, monitor=shard.monitor)
            for _ in range(3 if since == 1000 else 1):  # it stalls once, inside the first incident
                shard.now += 70 if since == 1000 else 1
                await shard.deliver()
    assert told(receiver) == [("s1", "firing")]


async def test_a_stream_that_is_always_an_hour_late_is_still_news(receiver):
    scene = outage()
    async with running(receiver.url) as shard:
        for since in range(0, 1200, 20):
            scene.play(since, since + 20, monitor=shard.monitor)
            shard.now = since + 3600
            await shard.deliver()
    assert told(receiver) == [("s0", "firing"), ("s0", "resolved")]


async def test_a_stream_that_stops_is_one_alert_which_a_restart_does_not_resolve(receiver):
    scene = Scene(9000, services=20).vanish(600, 8000)
    async with running(receiver.url, scene.play(0, 600), now=899) as shard:
        shard.heard = 600
        await shard.deliver()
        assert told(receiver) == []
        shard.now = 901
        await shard.deliver()
    async with running(receiver.url, restarted(shard.monitor), now=5000) as shard:
        shard.heard = 5000
        await shard.deliver()
        assert told(receiver) == [("stream", "firing")]
        shard.heard = 9000
        await shard.live(scene, 8000, 9000)
    assert told(receiver) == [("stream", "firing"), ("stream", "resolved")]


def test_a_monitor_that_never_had_a_call_has_no_stream_to_stop():
    shard = Shard(None, now=5000)
    shard.heard = 1
    assert not shard.collect() and not len(shard.monitor.alerts())


def test_names_stay_text_in_a_chat(receiver):
    scene = outage()
    name = "<!channel> @here [a](b) &"
    scene.calls["service"] = scene.calls["service"].replace("s0", name)
    assert notify(scene.play(), AlertsSettings(webhook=receiver.url)) == 2
    for body in receiver.taken:
        assert body["alert"]["subject"] == name and "&lt;!channel&gt;" in body["text"]
        assert not any(live in body["text"] for live in ("<", "@here", "]("))
        json.dumps(body, allow_nan=False)


def test_an_offline_run_gives_up_on_a_failing_receiver_and_says_so(receiver):
    receiver.status = 503
    with pytest.raises(UnavailableError, match="answered 503"):
        notify(outage().play(), AlertsSettings(webhook=receiver.url))


def test_a_wrong_webhook_is_refused_without_showing_it():
    with pytest.raises(SettingsError, match="http://") as refusal:
        load_settings(alerts={"webhook": "ftp://host/secret-path"})
    assert "secret" not in str(refusal.value)
    assert load_settings(alerts={"webhook": ""}).alerts.webhook is None
