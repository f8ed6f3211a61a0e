from monitor import TrustMonitor
from tests.engine.alerts.scenes import Scene
from tests.engine.streams import row


def troubled():
    scene = Scene(1800, rate=20).fail(600, 900, service="s0").fail(1200, 1500, service="s0")
    return scene.set("operation", "read")


def named(monitor):
    tables = monitor.services(), monitor.callers(), monitor.operations(), monitor.samples()
    tables += monitor.report(), monitor.incidents()
    return ["s0" in table["service"].to_pylist() for table in tables]


def test_a_deleted_service_is_in_no_answer_and_its_alert_ends():
    monitor, follower = troubled().play(0, 1400), TrustMonitor()
    follower.restore(monitor.snapshot())
    others = monitor.report(service="s1")
    assert all(named(monitor)) and monitor.alerts(firing=True)
    assert monitor.delete("s0") and not monitor.delete("s0")
    follower.restore(monitor.changes())
    for each in (monitor, follower):
        assert not any(named(each)) and not each.alerts(firing=True)
        assert each.totals().rows["pairs"] == 3 * 12 and each.report(service="s1") == others
        assert "s0" not in [option.service for option in each.choose("pool").services]


def test_called_again_it_starts_anew():
    scene = troubled()
    monitor = scene.play(0, 1400)
    monitor.delete("s0")
    scene.play(1600, monitor=monitor)
    calls = scene.among(1600, service="s0").sum()
    for table in (monitor.services(), monitor.report(), monitor.operations()):
        assert row(table, service="s0")["calls"] == calls
    assert not monitor.incidents() and sum(monitor.history("s0")["calls"].to_pylist()) == calls
    assert min(monitor.samples().to_pandas().query("service == 's0'")["time"]) >= scene.start + 1600
