"""History and reports equal what the calls themselves give."""

import numpy as np
import pandas as pd
import pytest

from monitor import TrustMonitor
from monitor.engine.history import PeriodTotals, model, reading
from monitor.errors import InputError
from monitor.settings import Settings
from tests.engine.alerts.scenes import Scene
from tests.engine.history.direct import (
    DAY,
    HOUR,
    MARCH,
    assert_agree,
    between,
    calls_over,
    learned,
)
from tests.engine.streams import row

pytestmark = pytest.mark.filterwarnings("ignore:most of these calls")
END = MARCH + 31 * DAY


@pytest.fixture(scope="module")
def month():
    calls = calls_over(31, 150_000)
    return calls, learned(calls)


def check_report(monitor, calls, start, end):
    report = monitor.report(start, end).to_pylist()
    assert_agree(report, between(calls, start, end), "service", "service")
    assert {(each["start"], each["end"]) for each in report} == {(start, end)}


@pytest.mark.parametrize(
    ("start", "end"),
    [
        (MARCH, END),
        (MARCH + 3 * DAY, MARCH + 4 * DAY),
        (MARCH + 5 * HOUR, MARCH + 9 * DAY + 7 * HOUR),
        (MARCH + 7 * HOUR, END - 3 * HOUR - 420),
        (END - 2 * DAY + 60, END - DAY + 180),
    ],
)
def test_a_report_equals_its_calls(month, start, end):
    check_report(month[1], month[0], start, end)


def test_a_report_is_the_same_when_its_services_are_read_in_parts(month, monkeypatch):
    whole = month[1].report()
    monkeypatch.setattr(reading, "_SERVICES_AT_ONCE", 2)
    assert month[1].report() == whole


def test_a_period_widens_to_what_is_kept_and_says_so(month):
    calls, monitor = month
    report = monitor.report(MARCH + DAY + 1000, END - 90).to_pylist()
    assert (report[0]["start"], report[0]["end"]) == (MARCH + DAY, END - 60)
    assert_agree(report, between(calls, MARCH + DAY, END - 60), "service", "service")


@pytest.mark.parametrize(
    ("start", "wish", "step"),
    [
        (END - 5 * HOUR, None, 60),
        (END - 2 * DAY, 1000, 1020),
        (END - 3 * DAY, 7000, 2 * HOUR),
        (END - 4 * DAY, None, HOUR),
        (None, DAY, DAY),
    ],
)
def test_each_point_equals_its_calls(month, start, wish, step):
    calls, monitor = month
    points = monitor.history("s1", start, END, wish).to_pylist()
    calls = between(calls[calls["service"] == "s1"], start or 0, END)
    assert {point["step"] for point in points} == {step}
    assert_agree(points, calls, "time", calls["time"] // step * step)


def test_a_step_is_no_finer_than_what_is_kept(month):
    assert set(month[1].history("s0", MARCH, MARCH + HOUR * 3, 60)["step"].to_pylist()) == {HOUR}


def test_calls_in_any_order_land_at_their_own_time():
    calls = calls_over(20, 60_000, seed=1)
    monitor = learned(calls.sample(frac=1, random_state=0))
    check_report(monitor, calls, MARCH + 2 * DAY + HOUR, MARCH + 19 * DAY + 600)


@pytest.mark.parametrize("step", [60, 600, HOUR, DAY, 7 * DAY])
def test_a_short_outage_shows_at_any_zoom(step, monkeypatch):
    monkeypatch.setattr(model, "FEWEST_CELLS", 16)  # so that minutes are filed in several parts
    monkeypatch.setattr(model, "CELLS_A_SERVICE", 16)
    scene = Scene(2 * HOUR, rate=3, services=1, start=MARCH).fail(3595, 3665)
    points = scene.play().history("s0", step=step).to_pandas()
    worst = points.loc[points["worst_good_share"].idxmin()]
    assert (worst["worst_time"], worst["worst_good_share"]) == (MARCH + 3600, 0)


def test_the_worst_minute_is_the_one_with_the_most_bad_calls(month):
    calls, monitor = month
    calls = calls[(calls["service"] == "s2") & (calls["status"] != 404)]
    bad = calls["weight"] * ((calls["status"] == 503) | (calls["response_time"] > 1))
    minutes = pd.DataFrame({"bad": bad, "judged": calls["weight"]}).groupby(
        calls["time"] // 60 * 60
    )
    minutes = minutes.sum()
    worst = minutes.loc[minutes["bad"].groupby(minutes.index // DAY).idxmax()]
    points = monitor.history("s2", step=DAY)
    assert points["worst_time"].to_pylist() == list(worst.index)
    shares = list(1 - worst["bad"] / worst["judged"])
    assert points["worst_good_share"].to_pylist() == pytest.approx(shares)


def test_a_time_just_under_a_second_reads_as_under_it():
    monitor = learned({"service": ["a"] * 9, "response_time": 0.99, "time": MARCH})
    assert 0.95 < monitor.report()["p99"][0].as_py() < 1


def test_days_outlast_hours_and_then_go():
    calls = calls_over(500, 120_000, seed=2, start=MARCH - 500 * DAY)
    monitor = learned(calls)
    check_report(monitor, calls, MARCH - 400 * DAY, MARCH - 92 * DAY + HOUR)
    assert monitor.report()["start"][0].as_py() > MARCH - 500 * DAY
    assert set(monitor.history("s0", MARCH - 300 * DAY)["step"].to_pylist()) == {DAY}
    assert not monitor.report(MARCH - 500 * DAY, MARCH - 499 * DAY)


def test_over_its_budget_history_drops_detail_and_stays_exact():
    calls = calls_over(6, 350_000, services=400, seed=3)
    monitor = learned(calls, limits={"history_megabytes": 1})
    roomy = learned(calls).engine[PeriodTotals].archive
    assert monitor.engine[PeriodTotals].archive.size <= 1e6 < roomy.size
    check_report(monitor, calls, MARCH, MARCH + 6 * DAY - 60)


def test_a_service_that_takes_an_evicted_ones_row_has_none_of_its_history():
    monitor = learned(calls_over(1, 30_000, services=10), limits={"services": 10})
    monitor.observe({"service": ["new"], "response_time": 0.1, "time": MARCH + DAY})
    assert row(monitor.report(), service="new")["calls"] == 1
    assert row(monitor.services(), service="new")["window_calls"] == 1
    assert monitor.history("new")["calls"].to_pylist() == [1]


def test_pages_follow_cuts_restarts_and_changes(monkeypatch):
    monkeypatch.setattr(model, "FEWEST_CELLS", 300)
    calls = calls_over(120, 6000, seed=4).sample(frac=1, random_state=0)
    calls = calls.iloc[np.argsort(calls["time"] + np.resize([0, 0, 0, 3 * DAY], len(calls)))]
    leader, follower = (TrustMonitor(clock=lambda: 2e9) for _ in range(2))
    for number, start in enumerate(range(0, len(calls), 170)):
        leader.observe(calls[start : start + 170])
        follower.restore(leader.changes() if number % 9 else leader.snapshot())
        if number % 4 == 3:
            leader, follower = follower, leader
    whole = learned(calls)
    assert follower.report() == whole.report() and follower.history("s0") == whole.history("s0")
    pages = [each.engine[PeriodTotals].archive.pages().data.tolist() for each in (follower, whole)]
    assert pages[0] == pages[1] and len(pages[0]) > 100


def test_a_commit_holds_none_of_the_pages_that_it_left_alone(month):
    monitor = TrustMonitor()
    monitor.restore(month[1].snapshot())
    monitor.changes()
    monitor.observe({"service": ["s0"], "response_time": 0.1, "time": END})
    assert len(monitor.changes()) < monitor.engine[PeriodTotals].archive.size / 4


def test_a_weighted_sample_agrees_with_the_full_stream():
    scene = Scene(1800, rate=200, services=2).fail(600, 900, share=0.3, service="s1")
    full, sampled = (
        row(each.report(), service="s1") for each in (scene.play(), scene.sample(0.02).play())
    )
    assert (
        sampled["failures"] == full["failures"] and sampled["incidents"] == full["incidents"] == 1
    )
    for name in ("calls", "availability", "p50", "p90"):
        assert sampled[name] == pytest.approx(full[name], rel=0.08)


def test_an_empty_monitor_and_an_unknown_service_have_no_rows(month):
    assert not TrustMonitor().report() and not TrustMonitor().history("a")
    assert not month[1].history("a") and not month[1].report(service="a")
    assert TrustMonitor().report().schema == month[1].report().schema
    with pytest.raises(InputError, match="must come before"):
        month[1].report(END, MARCH)


def test_a_target_comes_from_the_service_its_group_or_the_default():
    objectives = {
        "target": 99.9,
        "groups": {"g": {"target": "99,0 %", "target_of": "good_share"}},
        "services": {"c": {"target": 0.9}},
    }
    monitor = TrustMonitor(Settings(objectives=objectives | {"response_time": 1}))
    for service, group in (("a", None), ("b", "g"), ("c", "g")):
        calls = {"status": [503, 200, 200, 404], "response_time": [0.1, 0.1, 9, 0.1]}
        calls |= {"weight": [1, 980, 19, 50], "time": MARCH, "group": [group] * 4}
        monitor.observe(calls | {"service": [service] * 4})
    report, services = (each.sort_by("service") for each in (monitor.report(), monitor.services()))
    assert report["met"].to_pylist() == [True, False, True]
    for table in (report, services):
        assert table["target"].to_pylist() == [0.999, 0.99, 0.9]
        assert table["budget_left"].to_pylist() == pytest.approx([0, -1, 0.8])


def test_the_live_budget_is_of_the_last_thirty_days(month):
    calls, monitor = month
    expected = row(monitor.report(MARCH + DAY, END), service="s3")
    service = row(monitor.services(), service="s3")
    assert service["window_calls"] == expected["judged"] < len(calls)
    assert service["availability"] == expected["availability"]
    assert service["target"] is service["budget_left"] is expected["met"] is None


def test_a_long_history_comes_in_a_few_thousand_points_however_fine_a_step_is_asked_for():
    monitor = Scene(7 * DAY, rate=0.05, users=1, services=1).play(limits={"minute_days": 30})
    assert 1000 < monitor.history("s0", step=60).num_rows < 4000
