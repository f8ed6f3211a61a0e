"""The report that goes to a vendor, in a browser."""

import pytest
from playwright.sync_api import expect

from monitor import TrustMonitor
from monitor.serve.period import files, wording
from monitor.serve.period.wording import Summary
from monitor.settings import Settings
from monitor.views.report import report
from tests.engine.alerts.scenes import Scene
from tests.serve.page.fleets import HOSTILE, crowd, hostile


@pytest.fixture
def open_report(tmp_path, open_page):
    def open_for(calls, *services, **options):
        monitor = TrustMonitor(Settings(objectives={"target": 0.98}))
        monitor.observe(calls)
        document = report([monitor], services=services, charts=True)
        (tmp_path / "report.html").write_text(files.html(Summary(document)), "utf-8")
        return open_page((tmp_path / "report.html").as_uri(), **options)

    return open_for


def test_a_vendor_sees_its_own_short_outage_and_no_competitor_or_caller(open_report):
    scene = Scene(30_000, rate=4, users=2, services=2, failures=0.002).fail(
        9000, 9070, service="s0"
    )
    calls = scene.calls.replace({"service": {"s1": "rival"}, "user": {"u0": "our-billing"}})
    page = open_report(calls, "s0", viewport={"width": 390, "height": 800})
    expect(page.get_by_role("heading", level=1)).to_have_text("1 incident; the target was met")
    expect(page.get_by_role("row").last).to_contain_text("2023-11-15 00:43:2")
    assert page.locator(".marks rect").bounding_box()["width"] > 0.5
    assert "rival" not in page.content() and "our-billing" not in page.content()
    assert page.locator("script, link, [src]").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_a_large_fleet_shows_its_worst_and_holds_the_rest(open_report):
    page = open_report(crowd(services=400, groups=2))
    services = page.locator("section").first
    expect(services.get_by_role("rowheader")).to_have_count(20)
    page.get_by_text("380 more services").click()
    expect(services.get_by_role("rowheader")).to_have_count(400)


def test_hostile_names_stay_text(open_report):
    page = open_report(hostile())
    assert page.locator("script, img, i, [autofocus]").count() == 0
    assert sorted(page.locator(".detail h2").all_inner_texts()) == sorted(HOSTILE)


def test_a_near_miss_never_reads_as_met():
    assert list(map(wording.nines, (0.9989999, 0.999, 0.9999999))) == [
        "99.899%",
        "99.900%",
        "99.999%",
    ]
    assert list(map(wording.budget, (0.999, 0, -0.001, -2))) == [
        "99% left",
        "0% left",
        "1% over",
        "3.0\xd7 spent",
    ]
