import pytest
from playwright.sync_api import expect

from monitor import TrustMonitor
from monitor.serve.page.report import DETAILED_SERVICES, write_report
from tests.serve.page.fleets import HOSTILE, USERS, WORST, crowd, hostile, incident


@pytest.fixture
def open_report(tmp_path, open_page):
    def open_for(calls, title="calls.csv"):
        monitor = TrustMonitor()
        monitor.observe(calls)
        write_report(monitor, tmp_path / "report.html", title)
        return open_page((tmp_path / "report.html").as_uri())

    return open_for


def test_a_report_has_every_view_in_one_file(open_report):
    page = open_report(incident(0, WORST))
    heading = page.get_by_role("heading", level=1)
    assert page.locator("script, link, [src], form").count() == 0
    expect(heading).to_have_text("1 incident at 1 of 5 services")
    page.get_by_role("link", name="Ranking at the end").click()
    expect(page.locator("#ranking")).to_contain_text("only the end")
    expect(heading).to_have_text("1 service and 1 caller need attention")
    page.get_by_role("link", name="pay-amber").first.click()
    expect(heading).to_have_text("pay-amber")
    expect(page.get_by_role("rowheader", name="version = v2").first).to_be_visible()
    page.get_by_role("link", name="Callers").click()
    expect(page.get_by_role("rowheader")).to_have_count(len(USERS))
    page.get_by_role("link", name="Alerts").click()
    expect(page.get_by_role("row").filter(has_text="Trust dropped")).to_contain_text("Firing")


def test_a_large_report_ranks_every_service_and_details_the_best_and_the_worst(open_report):
    page = open_report(crowd(services=400, groups=2))
    assert page.locator("#ranking th[scope=row]").count() == 400
    trusts = page.locator("[id^=service-] .tiles > :first-child strong").all_text_contents()
    assert len(trusts) == DETAILED_SERVICES
    assert sum(float(trust.rstrip("%")) < 50 for trust in trusts) == DETAILED_SERVICES // 2
    assert page.evaluate(
        "[...document.links].every(link => document.querySelector(link.hash) !== null)"
    )


def test_hostile_names_stay_text_in_a_report(open_report):
    page = open_report(hostile(), title=HOSTILE[2])
    assert page.title().startswith(HOSTILE[2])
    assert page.locator("script, img, i, [autofocus]").count() == 0
    assert sorted(page.locator("#ranking th[scope=row] a").all_inner_texts()) == sorted(HOSTILE)


def test_a_report_of_no_good_rows_says_why(open_report):
    page = open_report({"service": ["a"], "response_time": [-1.0]})
    expect(page.locator("#period")).to_contain_text("1 call rejected")
