"""What a report counts as an incident."""

import pytest

from monitor import TrustMonitor
from monitor.engine.alerts import history
from tests.engine.alerts.scenes import Scene
from tests.engine.history.direct import DAY, MARCH
from tests.engine.streams import row


def scene(seconds=6000, **options):
    return Scene(seconds, **{"rate": 12, "start": MARCH} | options)


def test_an_outage_is_one_incident_with_its_times_and_cost_and_a_blip_is_none():
    monitor = scene().fail(1200, 1800, service="s0").fail(3000, 3015, service="s1").play()
    (incident,) = monitor.incidents().to_pylist()
    assert (incident["service"], incident["cause"]) == ("s0", "failures")
    assert [incident["onset"] - MARCH, incident["ended"] - MARCH] == pytest.approx(
        [1200, 1800], abs=5
    )
    assert incident["lost_calls"] == pytest.approx(600 * 3, rel=0.08)
    report = monitor.report()
    assert report["service"][0].as_py() == "s0" and report["incidents"].to_pylist() == [1, 0, 0, 0]


def test_only_the_part_within_the_period_counts():
    monitor = scene().fail(1200, 1800, service="s0").play()
    before, first, second = (
        row(monitor.report(MARCH + start, MARCH + end), service="s0")
        for start, end in ((0, 1140), (0, 1320), (1320, 6000))
    )
    assert (before["incidents"], first["incidents"], second["incidents"]) == (0, 1, 1)
    assert [first["incident_seconds"], second["incident_seconds"]] == pytest.approx(
        [120, 480], abs=5
    )


def test_one_that_goes_on_counts_up_to_the_latest_call():
    (incident,) = scene().fail(5000, service="s0").play().incidents().to_pylist()
    assert incident["ended"] is None and incident["seconds"] == pytest.approx(1000, abs=5)
    assert incident["lost_calls"] == pytest.approx(3000, rel=0.08)


def test_two_days_down_is_two_days():
    calls = scene(5 * DAY, rate=0.4).fail(DAY, 3 * DAY, service="s0")
    (incident,) = calls.play().incidents().to_pylist()
    assert incident["seconds"] == pytest.approx(2 * DAY, abs=120)
    assert incident["lost_calls"] == pytest.approx(0.1 * 2 * DAY, rel=0.05)


def test_failures_on_top_of_slowness_are_one_incident():
    monitor = scene().slow(1200, 2400, service="s0").fail(1800, 3000, service="s0").play()
    (incident,) = monitor.incidents().to_pylist()
    assert len(monitor.alerts()) > 1 and incident["seconds"] == pytest.approx(1800, abs=10)


def test_each_member_of_a_failing_group_has_the_incident():
    assert scene().fail(1200, 1800).play().report()["incidents"].to_pylist() == [1] * 4


def test_silenced_trouble_is_listed_as_such():
    monitor = TrustMonitor()
    monitor.silence(service="s0", start=MARCH + 1000, until=MARCH + 2500)
    scene().fail(1200, 1800, service="s0").play(monitor=monitor)
    assert monitor.incidents()["silenced"].to_pylist() == [True]


def test_trouble_that_paged_is_not_listed_as_silenced_afterwards():
    monitor = scene().fail(1200, service="s0").play(monitor=TrustMonitor(clock=lambda: MARCH + 9e4))
    monitor.silence(service="s0", start=MARCH, duration="10d")
    assert monitor.alerts(firing=True)["silenced"].to_pylist() == [True]
    assert monitor.incidents()["silenced"].to_pylist() == [False]


def test_a_broken_caller_is_no_services_incident():
    monitor = scene().fail(1200, 1800, user="u0").play()
    assert monitor.alerts() and not monitor.incidents()


def test_incidents_outlast_any_number_of_blips_until_history_ends(monkeypatch):
    monkeypatch.setattr(history, "KEPT", 3)
    calls = scene(12_000).fail(600, 900, service="s0")
    for number in range(16):
        calls.fail(1500 + 600 * number, 1515 + 600 * number, service=f"s{1 + number % 3}")
    monitor = calls.play()
    assert len(monitor.alerts()) == 4 and monitor.incidents()["service"].to_pylist() == ["s0"]

    calls.calls["time"] += 401 * DAY
    calls.play(monitor=monitor)
    assert min(monitor.alerts()["onset"].to_pylist()) > MARCH + 400 * DAY


@pytest.mark.parametrize("until", [1500, 9000])
def test_trouble_of_one_caller_or_one_operation_says_which(until):
    calls = scene(2100, users=3).set("operation", "read").set("operation", "pay", 0, 9000, 0.2)
    calls.fail(1200, until, user="u1", service="s0").fail(
        1200, until, operation="pay", service="s1"
    )
    calls.fail(600, 900, service="s2")
    found = calls.play().incidents().sort_by("service").select(["cause", "user", "operation"])
    assert [tuple(each.values()) for each in found.to_pylist()] == [
        ("path", "u1", None),
        ("failures", None, "pay"),
        ("failures", None, None),
    ]
