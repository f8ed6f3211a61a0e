"""Old calls are not news, and a reporter whose clock is off is still live."""

import pandas as pd
import pytest

from monitor import TrustMonitor
from tests.engine.alerts.scenes import Scene, alerts, named, pages
from tests.engine.streams import START, row, trust

HOURS = 3 * 3600
pytestmark = pytest.mark.filterwarnings("ignore:most of these calls")


def live(scene, since, until, monitor=None, shifts=None, every=10):
    """Report the calls as they happen, with some users' stamps off by so many seconds."""
    monitor = monitor or TrustMonitor()
    for start in range(since, until, every):
        monitor._clock = lambda start=start: START + start + every
        calls = scene.calls[scene.among(start, start + every)].copy()
        calls["time"] += calls["user"].map(shifts or {}).fillna(0)
        monitor.observe(calls)
    return monitor


def with_backlog(scene, user, drained_in):
    """One reporter's hour of calls, until 4,200 s, arrives only then."""
    late = scene.among(600, 4200, user="u0")
    calls = scene.calls.assign(arrival=scene.calls["time"])
    calls.loc[late, "arrival"] = START + 4200 + (calls["time"] - START - 600) / 3600 * drained_in
    calls["user"] = user or calls["user"]
    return calls.sort_values("arrival", kind="stable").drop(columns="arrival")


backlogs = pytest.mark.parametrize(("user", "drained_in"), [(None, 0), (None, 300), ("same", 20)])


@backlogs
def test_an_outage_in_a_backlog_does_not_page_again_and_still_counts(user, drained_in):
    scene = Scene(5000, rate=10, users=2).fail(1500, 1800, service="s0")
    monitor = TrustMonitor()
    monitor.observe(with_backlog(scene, user, drained_in))
    (alert,) = [alert for alert in alerts(monitor) if alert["kind"] != "CallerSilent"]
    assert alert["kind"] == "TrustDrop" and alert["ended"] < 2400
    service = row(monitor.services(), service="s0")
    assert service["failures"] == (scene.calls["status"][scene.among(service="s0")] == 503).sum()
    assert service["trust"] > 0.98 and monitor.totals().late > 15_000


@backlogs
def test_a_backlog_of_good_calls_neither_masks_an_outage_nor_ends_its_alert(user, drained_in):
    calls = with_backlog(Scene(4600, rate=10, users=2).fail(4150, service="s0"), user, drained_in)
    start = len(calls) // 2
    monitor = TrustMonitor()
    monitor.observe(calls[:start])
    for position in range(start, len(calls), 500):
        monitor.observe(calls[position : position + 500])
        if monitor.totals().time > START + 4170:
            assert trust(monitor) < 0.1
    (alert,) = [alert for alert in alerts(monitor) if alert["kind"] == "TrustDrop"]
    assert alert["paged"] < 4230 and alert["ended"] is None


@pytest.mark.parametrize("shift", [-HOURS, -200, HOURS])
def test_a_reporter_whose_clock_is_off_is_live_beside_the_others_and_is_named(shift):
    scene = Scene(1500, users=3).rename("user", "u0", service="s0").fail(600, 900, service="s0")
    monitor = live(scene, 0, 1500, shifts={"u0": shift})
    (alert,) = alerts(monitor)
    assert alert["subject"] == "s0" and alert["paged"] and alert["resolution"] == "recovered"
    offsets = dict(
        zip(*monitor.users().select(["user", "clock_offset"]).to_pydict().values(), strict=True)
    )
    assert offsets.pop("u0") == (pytest.approx(shift, abs=60) if abs(shift) > 300 else None)
    assert set(offsets.values()) == {None}


@pytest.mark.parametrize("shift", [-HOURS, -200])
def test_one_late_reporter_among_several_leaves_an_outage_whole(shift):
    scene = Scene(1200, rate=20, users=5, failures=0.003).fail(700, 870, service="s0")
    scene.calls.loc[scene.among(user="u4"), "time"] += shift
    monitor = TrustMonitor()
    monitor.observe(scene.calls)
    (alert,) = alerts(monitor)
    assert alert["paged"] and alert["lost_calls"] == pytest.approx(850, rel=0.1)


def test_a_late_reporter_carries_the_clock_on_once_the_punctual_one_has_stopped():
    scene = Scene(2400, users=1).rename("user", "late", 600).fail(1200, 1500, service="s0")
    monitor = live(scene, 0, 2400, shifts={"late": -HOURS})
    (alert,) = [alert for alert in alerts(monitor) if alert["kind"] == "TrustDrop"]
    assert 1200 < alert["paged"] < 1260 and 1500 < alert["ended"] < 1800
    assert row(monitor.users(), user="late")["clock_offset"] == pytest.approx(-HOURS, abs=60)


@pytest.mark.parametrize("user", ["u0", "laptop"])
@pytest.mark.parametrize("position", [0, 1000])
def test_one_correct_stamp_does_not_freeze_the_clock_of_a_late_reporter(user, position):
    calls = Scene(1500, users=1).fail(600, 900, service="s0").calls
    stray = calls[position : position + 1].assign(user=user, time=lambda c: c["time"] + HOURS)
    monitor = TrustMonitor()
    monitor.observe(pd.concat([calls[:position], stray, calls[position:]]))
    assert named(alerts(monitor)) == pages(alerts(monitor)) == ["TrustDrop s0"]
    assert alerts(monitor)[0]["resolution"] == "recovered"


@pytest.mark.parametrize("drained_in", [2400, 3000])
def test_a_backlog_that_drains_slowly_is_not_taken_for_a_wrong_clock(drained_in):
    scene = Scene(7200, rate=10, users=2).fail(1500, 1800, service="s0")
    scene.vanish(4200, user="u0")
    monitor = TrustMonitor()
    monitor.observe(with_backlog(scene, None, drained_in))
    assert pages(alerts(monitor)) == ["TrustDrop s0"]


def test_a_punctual_reporter_sets_the_clock_against_a_busier_one_that_is_behind():
    scene = Scene(1800, users=[4, 1]).fail(1200, 1500, service="s0")
    (alert,) = [a for a in alerts(live(scene, 0, 1800, shifts={"u0": -HOURS})) if a["paged"]]
    assert alert["onset"] == pytest.approx(1200, abs=15)
