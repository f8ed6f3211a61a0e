import numpy as np
import pytest

from monitor import TrustMonitor
from tests.engine.alerts.scenes import Scene, alerts, named
from tests.engine.streams import START


@pytest.mark.parametrize(("share", "soonest", "latest"), [(1, 60, 90), (0.02, 300, 1500)])
def test_silence_is_judged_by_the_usual_rate(share, soonest, latest):
    scene = Scene(9000, services=[share, 1, 1]).vanish(3600, 6600, service="s0")
    (alert,) = scene.alerts()
    assert (alert["kind"], alert["subject"]) == ("ServiceSilent", "s0")
    assert soonest <= alert["started"] - alert["onset"] < latest and alert["onset"] < 3600
    assert alert["before"] == pytest.approx(5 * share / (2 + share), rel=0.5)
    assert 6600 < alert["ended"] < 6800 and alert["alternative"] in ("s1", "s2")


def test_the_busiest_service_is_missed_too():
    scene = Scene(3600, rate=20, services=[100, 1]).vanish(1800, service="s0")
    assert named(scene.alerts()) == ["ServiceSilent s0"]


def test_a_stream_that_stops_and_resumes_silences_no_service():
    assert Scene(20_000, services=[100, 10, 1, 1]).vanish(3600, 15_000).alerts() == []


def test_a_quiet_night_silences_no_service():
    assert Scene(40_000, services=20).vanish(3600, 36_000, share=0.99).alerts() == []


def test_a_service_that_is_called_in_bursts_teaches_its_pauses():
    scene = Scene(30_000)
    for start in range(300, 30_000, 3600):
        scene.vanish(start, start + 3300, service="s0")
    assert len(scene.alerts()) <= 1


def test_traffic_that_left_after_a_few_failures_is_no_silence():
    scene = Scene(7200, users=1, failures=0).vanish(3600, service="s0")
    scene.calls.loc[scene.calls.index[scene.calls["service"] == "s0"][-3:], "status"] = 503
    assert scene.alerts() == []


def test_a_retired_service_is_not_missed_until_it_has_come_back():
    scene = Scene(9000).vanish(1200, 4000, service="s0").vanish(6000, service="s0")
    monitor = scene.play(0, 2000)
    assert monitor.retire("s0") and not monitor.retire("unknown")

    def retired():
        return [row["service"] for row in monitor.services().to_pylist() if row["retired"]]

    scene.play(2000, 3900, monitor=monitor)
    assert [alert["resolution"] for alert in alerts(monitor)] == ["retired"]
    assert retired() == ["s0"]
    scene.play(3900, monitor=monitor)
    assert [alert["resolution"] for alert in alerts(monitor)] == ["retired", None]
    assert retired() == []


def test_a_reporter_that_goes_quiet_is_one_alert_even_if_it_alone_called_some_services():
    scene = Scene(7200, users=3).rename("user", "u0", service="s2 s3").vanish(1800, user="u0")
    (alert,) = scene.alerts()
    assert (alert["kind"], alert["subject"], alert["severity"]) == ("CallerSilent", "u0", "warning")
    assert alert["started"] < 1900 and alert["resolution"] == "gone"


def test_a_departed_callers_alert_ends_and_does_not_hide_the_next():
    scene = Scene(12_000, users=5).fail(1200, 1500, user="u0").vanish(1500, 7200, user="u0")
    found = [a for a in scene.fail(9000, user="u0").alerts() if a["kind"] == "CallerDegraded"]
    assert [(alert["resolution"], bool(alert["paged"])) for alert in found] == [
        ("gone", True),
        (None, True),
    ]


@pytest.mark.parametrize("overlap", [0, 240])
def test_a_deploy_that_replaces_pods_leaves_nothing_firing_and_the_new_ones_first(overlap):
    scene = Scene(2400, services=3).fail(1790, 1800, service="s0")
    scene.calls.loc[scene.among(1800 - overlap, share=0.5) | scene.among(1800), "service"] += "-new"
    monitor = scene.play()
    assert not monitor.alerts(firing=True) and not any(a["confirmed"] for a in alerts(monitor))
    chosen = monitor.choose("pool", "u0").services
    assert [each.state for each in chosen] == ["healthy"] * 3 + ["silent"] * 3


def test_silence_is_noticed_in_minutes_among_thousands_of_idle_names():
    scene = Scene(3600, rate=1).vanish(1800, service="s0")
    monitor = TrustMonitor()
    monitor.observe({"service": np.arange(2000), "time": START, "response_time": 0.1})
    (alert,) = alerts(scene.play(monitor=monitor))
    assert alert["subject"] == "s0" and alert["started"] < 2400


def test_a_job_that_calls_for_a_few_seconds_is_not_missed():
    assert Scene(1200, rate=20).rename("user", "job", 600, 620, share=0.5).alerts() == []
