import time
from contextlib import nullcontext

import numpy as np
import pyarrow as pa
import pytest

from monitor import TrustMonitor
from monitor.settings import Settings
from replay.replayer.engine_sink import EngineSink
from replay.replayer.faults import Faults
from replay.replayer.player import Player
from replay.replayer.source import Source
from replay.simulation import Simulation


class Listener:
    def __init__(self):
        self.times, self.arrivals = [], []

    async def send(self, calls):
        self.times += calls["time"].to_pylist()
        self.arrivals += [time.time()] * len(calls)


def source_of(times, dated=True, lead_in=0):
    batches = pa.table({"time": np.array(times, float)}).to_batches(4)
    return Source(lambda _: iter(batches), times[0], times[-1], dated, lead_in)


async def hear(player):
    await player.play(nullcontext(listener := Listener()), Faults())
    return np.array(listener.times), np.array(listener.arrivals)


@pytest.mark.parametrize("speed", [0.5, 1, 1000])
async def test_a_paced_replay_keeps_the_spacing_and_never_sends_the_future(speed):
    given = 5000 + np.linspace(0, 0.4 * speed, 10)
    began = time.time()
    times, arrivals = await hear(Player(source_of(given), speed, live=True))
    np.testing.assert_allclose(np.diff(times), np.diff(given), atol=1e-5)
    assert (times <= arrivals).all()
    assert (arrivals - began >= (given - 5000) / speed - 0.01).all()
    assert times[-1] > began - 1, "the replay ends in the present"


async def test_real_dates_stay_when_nothing_paces_them():
    times, _ = await hear(Player(source_of([1000, 2000]), live=True))
    assert list(times) == [1000, 2000]


async def test_undated_calls_end_now_on_a_server_and_stay_put_elsewhere():
    source, began = source_of([1000, 90_000], dated=False), time.time()
    times, arrivals = await hear(Player(source, live=True))
    assert began - 1 <= times[-1] <= arrivals[0]
    assert list((await hear(Player(source)))[0]) == [1000, 90_000]


async def test_a_lead_in_is_sent_at_once_as_history():
    began = time.time()
    times, arrivals = await hear(Player(source_of([0, 50_000, 86_400.2], lead_in=86_400), 1, True))
    assert began - 1 <= times[-1] <= arrivals[-1]


async def test_a_sped_up_replay_scores_as_an_offline_run_does():
    simulation, sink, offline = Simulation("outage"), EngineSink(Settings()), TrustMonitor()
    player = Player(Source.simulated(simulation), speed=5000, live=True)
    await player.play(sink, Faults())
    offline.observe(simulation.table())
    paced, expected = sink.monitor.services(), offline.services()
    assert paced["service"].equals(expected["service"])
    np.testing.assert_allclose(paced["trust"], expected["trust"], atol=1e-6)
    assert len(offline.alerts())
    started = sink.monitor.alerts()["started"].to_numpy() - player.shift
    np.testing.assert_allclose(started, offline.alerts()["started"], rtol=0, atol=1e-3)
