"""A live page never changes what a person chose, and never looks current when it is not."""

import re
import time

import pytest
import requests
from playwright.sync_api import expect

from tests.serve.page.fleets import CALM, SERVICES, WORST, incident, post
from tests.serve.page.test_browser import VIEWS, names
from tests.servers.trustmon import Serve

SELECT = "node => getSelection().selectAllChildren(node)"


def test_new_callers_and_groups_leave_the_menus_as_they_were(server, open_page):
    post(server, incident(0, 30))
    untouched, chosen = open_page(server.url), open_page(f"{server.url}/?group=geocoding")
    chosen.locator("#user").select_option("web@eu")
    chosen.get_by_role("searchbox").fill("geo")
    chosen.get_by_role("heading").first.click()
    calls = [{"service": name, "group": name, "user": name, "ok": False} for name in "az"]
    requests.post(f"{server.url}/v1/invocations", json=calls, timeout=60)
    for page, values in [(untouched, ["", "", ""]), (chosen, ["geo", "geocoding", "web@eu"])]:
        expect(page.locator("#group option").last).to_have_text("z")
        expect(page.locator("#user option").last).to_have_text("z")
        fields = page.locator("[name=search], #group, #user").all()
        assert [field.input_value() for field in fields] == values


def test_selected_text_stays_selected_and_freezes_nothing(server, open_page):
    post(server, incident(0, CALM))
    calm, copying = open_page(server.url), open_page(server.url)
    calm.locator("h1").evaluate(SELECT)
    names(copying).filter(has_text="pay-amber").evaluate(SELECT)
    post(server, incident(CALM, WORST))
    expect(calm.locator("h1")).to_contain_text("need attention")
    expect(names(copying).last).to_have_text("pay-amber")
    assert copying.evaluate("getSelection().toString()") == "pay-amber"


def test_back_undoes_one_choice_at_a_time(troubled, open_page):
    page = open_page(troubled.url)
    page.locator("#group").select_option("payments")
    expect(names(page)).to_have_count(3)
    page.get_by_role("searchbox").press_sequentially("cedar", delay=200)
    expect(names(page)).to_have_text(["pay-cedar"])
    page.go_back()
    expect(names(page)).to_have_count(3)
    expect(page.get_by_role("searchbox")).to_have_value("")
    expect(page.locator("#group")).to_have_value("payments")
    page.go_back()
    expect(names(page)).to_have_count(len(SERVICES))
    expect(page.locator("#group")).to_have_value("")
    page.go_forward()
    expect(page.locator("#group")).to_have_value("payments")


def greens(page):
    """The elements that are written in the colour of what is good."""
    return page.locator(".good.toned, .badge.good").evaluate_all(
        "nodes => nodes.filter(node => getComputedStyle(node).color === 'rgb(21, 114, 63)').length"
    )


def test_an_unreachable_monitor_is_in_sight_when_scrolled_and_nothing_is_green(server, open_page):
    post(server, incident(0, 60))
    pages = [open_page(server.url + view, viewport={"width": 400, "height": 250}) for view in VIEWS]
    assert greens(pages[0])
    server.stop()
    for page in pages:
        page.evaluate("scrollTo(0, 1e5)")
        expect(page.get_by_role("alert")).to_be_in_viewport()
        expect(page).to_have_title(re.compile("^Not current"))
        assert not greens(page)
    expect(pages[0].locator("h1")).to_have_text("The scores are not current")


def test_calls_that_have_stopped_are_in_sight_in_every_view(tmp_path, open_page):
    (config := tmp_path / "quick.toml").write_text("[alerts]\nstream_timeout = 1\n")
    with Serve(tmp_path, "--config", config) as server:
        post(server, incident(0, 60))
        time.sleep(1)
        page = open_page(server.url, viewport={"width": 400, "height": 250})
        for view in [*VIEWS, "/silences"]:
            page.goto(server.url + view)
            page.evaluate("scrollTo(0, 1e5)")
            expect(page.get_by_text("no call has been learned")).to_be_in_viewport()
            assert not greens(page) and "✓" not in page.locator("main").inner_text()


@pytest.mark.parametrize("view", ["/alerts", "/service?name=pay-amber&range=1h"])
def test_times_can_be_shown_in_the_readers_zone(troubled, open_page, view):
    page = open_page(troubled.url + view, timezone_id="Asia/Kolkata")
    row = page.get_by_role("row").filter(has_text="Trust dropped")
    expect(row).to_contain_text(re.compile(r"since 2024-01-01 00:10:\d\d UTC"))
    page.get_by_role("button", name="Local time").click()
    expect(row).to_contain_text(re.compile(r"since 2024-01-01 05:40:\d\d IST"))
    assert "UTC" not in page.locator("body").inner_text()
    page.get_by_role("link", name="Callers").click()
    expect(page.locator("#clock")).to_contain_text("05:44:59 IST")
    page.get_by_role("button", name="Local time").click()
    expect(page.locator("#clock")).to_contain_text("00:14:59 UTC")
