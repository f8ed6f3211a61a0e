"""Operations, learned objectives and a group with no upstream, in the browser."""

import re

import pytest
from playwright.sync_api import expect

from monitor.serve.page import details
from monitor.serve.page.choice import Choice
from monitor.serve.page.report import write_report
from monitor.serve.page.scene import Scene
from tests.serve.page.fleets import post
from tests.serve.page.test_browser import PHONE, spills
from tests.servers.trustmon import Serve
from tests.views.traffic import EXPORT, api, emptied, table, watch


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    with Serve(tmp_path_factory.mktemp("mixed")) as server:
        post(server, table())
        yield server


def operations(page):
    return page.locator("section:visible", has_text="Its operations").locator("tbody tr")


@pytest.mark.parametrize("options", [{}, PHONE])
def test_a_service_is_broken_down_by_operation(mixed, open_page, options):
    page = open_page(f"{mixed.url}/service?name=api-0", **options)
    expect(operations(page).locator("th bdi")).to_have_text([EXPORT, "GET /items"])
    expect(operations(page).locator("strong")).to_have_text(["0%", "100%"])
    expect(page.locator("#explanation")).to_contain_text(f"go with operation = {EXPORT}")
    assert not spills(page)


def test_a_learned_objective_stands_beside_trust_with_its_size(mixed, open_page):
    page = open_page(mixed.url, **PHONE)
    learned = page.locator("#results tr", has_text="Learned objective")
    expect(learned).to_have_text([re.compile(r"llm-\d.*\ss for chat, \d+ tokens")] * 2)
    learned.get_by_role("link").first.click()
    expect(page.locator(".tiles")).to_contain_text(re.compile(r"learned, for chat, \d+ tokens"))
    expect(operations(page)).to_contain_text("first token")


def test_cancelled_and_unjudged_calls_are_counted(mixed, open_page):
    tiles = open_page(f"{mixed.url}/service?name=api-1").locator(".tiles > div")
    for label in ("Cancelled", "Not judged"):
        count = tiles.filter(has_text=label).locator("strong")
        expect(count).to_have_text(str((api()["status"] == 499).sum()))


def test_a_group_with_no_upstream_is_one_incident_that_can_be_silenced(mixed, open_page):
    page = open_page(f"{mixed.url}/?group=pool")
    expect(page.locator("#verdict")).to_contain_text("7 services and 3 callers")
    expect(page.locator("#verdict")).not_to_contain_text("with no alert")
    page.locator("#results").get_by_role("link", name="pool-0").click()
    expect(page.locator("h1")).to_have_text("pool-0")
    expect(page.locator(".incident")).to_contain_text("of its calls found no upstream")
    page.get_by_role("link", name="Silence this group").click()
    expect(page.locator("#scope")).to_have_value("group")
    expect(page.locator("#name")).to_have_value("pool")


def test_a_report_has_the_operations_and_no_link_to_silences(tmp_path, open_page):
    write_report(watch(), tmp_path / "report.html", "calls")
    page = open_page((tmp_path / "report.html").as_uri())
    assert page.locator(".incident").count() and "Silence" not in page.content()
    page.get_by_role("link", name="Ranking at the end").click()
    page.locator("#ranking table").get_by_role("link", name="api-2").click()
    expect(operations(page).last).to_contain_text("learned")


def test_a_group_that_never_had_an_upstream_has_an_incident_and_no_service(tmp_path):
    write_report(watch(emptied(since=0)), tmp_path / "report.html", "calls")
    html = (tmp_path / "report.html").read_text()
    assert "1 group needs attention" in html and "(no upstream)" not in html


def test_a_rare_operation_that_fails_is_not_cut_off():
    calls = api()
    calls["operation"] = calls["operation"].where(
        calls["operation"] == EXPORT, [f"op{n % 25}" for n in range(len(calls))]
    )
    calls = calls[(calls["operation"] != EXPORT) | (calls.index % 4 == 0)]
    view = details.service(Scene([watch(calls)]), Choice(name="api-0"))
    assert (len(view["operations"]), view["operation_count"]) == (details.OPERATION_ROWS, 26)
    assert view["operations"][0]["operation"] == EXPORT
