import re
import subprocess
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from monitor.formats import percent
from tests.serve.page.fleets import CALM, HOSTILE, SERVICES, USERS, WORST, hostile, incident, post
from tests.servers import require
from tests.servers.trustmon import Serve

VIEWS = ["/", "/?user=web@eu", "/service?name=pay-amber", "/callers", "/alerts", "/?range=1h"]
PHONE = {"viewport": {"width": 360, "height": 740}}

# WCAG's contrast ratio, for each element's own text against the nearest opaque background.
FAINT_TEXT = """() => {
  const pen = new OffscreenCanvas(1, 1).getContext("2d", {willReadFrequently: true});
  const light = (colour) => {
    pen.fillStyle = colour;
    pen.fillRect(0, 0, 1, 1);
    const pixel = [...pen.getImageData(0, 0, 1, 1).data];
    const [r, g, b] = pixel.map(c => ((c / 255 + .055) / 1.055) ** 2.4);
    return .2126 * r + .7152 * g + .0722 * b + .05;
  };
  const ground = (node) => {
    const colour = getComputedStyle(node).backgroundColor;
    return colour === "rgba(0, 0, 0, 0)" ? ground(node.parentElement) : colour;
  };
  return [...document.querySelectorAll("body *")].filter(node => {
    const ratio = light(getComputedStyle(node).color) / light(ground(node));
    return !node.children.length && node.textContent && Math.max(ratio, 1 / ratio) < 4.5;
  }).map(node => node.outerHTML);
}"""


def names(page):
    return page.locator("#results tbody th[scope=row] a")


def spills(page):
    return page.evaluate("document.documentElement.scrollWidth > innerWidth")


def test_one_open_page_follows_an_incident_from_calm_to_recovery(server, open_page):
    post(server, incident(0, CALM))
    page = open_page(server.url)
    expect(page.locator("h1")).to_contain_text("No alert is firing")

    post(server, incident(CALM, WORST))
    expect(page.locator("h1")).to_have_text("1 service and 1 caller need attention")
    expect(page).to_have_title(re.compile(r"^\(\d\) "))
    best = server.get("/v1/services", group="payments")["services"][0]["service"]
    what, whose, instead = page.locator(".incident", has_text="pay-amber").locator("dd").all()
    expect(what).to_contain_text("Trust dropped")
    expect(whose).to_contain_text("The service's")
    expect(instead.get_by_role("link")).to_have_text(best)
    expect(page.locator(".incident", has_text="batch@asia")).to_contain_text("The caller's")
    expect(names(page).last).to_have_text("pay-amber")

    post(server, incident(WORST))
    expect(page.locator("h1")).to_contain_text("No alert is firing")
    page.get_by_role("link", name="Alerts").click()
    expect(page.get_by_role("row").filter(has_text="Trust dropped")).to_contain_text("Recovered")

    server.stop()
    expect(page.get_by_role("alert")).to_be_visible()
    server.start()
    expect(page.locator("#offline")).to_be_hidden()


def test_the_command_on_an_empty_page_sends_the_first_call(server, open_page):
    require("curl")
    page = open_page(server.url)
    subprocess.run(["sh", "-c", page.locator("#first-call").inner_text()], check=True)
    expect(names(page)).to_have_text(["payments-a"])


def test_a_paused_page_stands_still(server, open_page):
    post(server, incident(0, 10))
    page, witness = open_page(server.url), open_page(server.url)
    page.get_by_role("button", name="Pause").click()
    post(server, incident(10, 20))
    expect(witness.locator("#clock")).to_contain_text(f"{len(incident(0, 20))} calls")
    post(server, incident(20, 30))
    latest = f"{len(incident(0, 30))} calls"
    expect(witness.locator("#clock")).to_contain_text(latest)
    assert latest not in page.locator("#clock").inner_text()
    page.get_by_role("button", name="Pause").click()
    expect(page.locator("#clock")).to_contain_text(latest)


def test_a_refresh_keeps_the_keyboards_place(server, open_page):
    post(server, incident(0, 60))
    page = open_page(server.url)
    before = page.locator("#results").inner_html()
    names(page).filter(has_text="pay-cedar").focus()
    post(server, incident(60, 120))
    expect(page.locator("#clock")).to_contain_text(f"{len(incident(0, 120)):,} calls")
    assert page.locator("#results").inner_html() != before
    expect(page.locator(":focus")).to_have_text("pay-cedar")


def test_the_keyboard_alone_leads_from_a_search_to_an_explanation(troubled, open_page):
    page = open_page(troubled.url)
    page.keyboard.type("/AMBER")
    expect(names(page)).to_have_text(["pay-amber"])
    for _ in ("group", "user", "order", "range", "the service"):
        page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("pay-amber")
    expect(page.get_by_role("img", name="Trust, from")).to_be_visible()
    expect(page.locator("#explanation tbody th").first).to_contain_text("version = v2")
    views = page.locator("section", has_text="Its callers' own views").locator("tbody th a")
    assert sorted(views.all_inner_texts()) == sorted(USERS)


@pytest.mark.parametrize("scripts", [True, False])
def test_a_group_and_a_user_can_be_chosen(troubled, open_page, scripts):
    page = open_page(troubled.url, java_script_enabled=scripts)
    assert sorted(names(page).all_inner_texts()) == sorted(SERVICES)
    page.locator("select#group").select_option("geocoding")
    page.locator("select#user").select_option("batch@asia")
    if not scripts:
        page.get_by_role("button", name="Apply").click()
    own = troubled.get("/v1/services", group="geocoding", user="batch@asia")["services"]
    expect(names(page)).to_have_text([row["service"] for row in own])
    expect(page.locator("#results td strong")).to_have_text(
        [percent(row["personal_trust"]) for row in own]
    )


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_every_view_fits_a_phone_and_is_legible(troubled, open_page, scheme):
    page = open_page(troubled.url, color_scheme=scheme, **PHONE)
    ground = page.evaluate("getComputedStyle(document.body).backgroundColor")
    assert (int(re.findall(r"\d+", ground)[0]) < 128) == (scheme == "dark")
    for view in VIEWS:
        page.goto(troubled.url + view)
        assert not spills(page), view
        assert page.evaluate(FAINT_TEXT) == [], view


def test_hostile_names_stay_text_in_every_view(server, open_page):
    post(server, hostile())
    # Without its policy, so that only the escaping stands between a name and the browser.
    page = open_page(server.url, bypass_csp=True, **PHONE)

    def check():
        assert page.locator("body :is(script, img, i, [autofocus])").count() == 0
        assert page.locator("h1").count() == 1
        assert not spills(page)

    assert sorted(names(page).all_inner_texts()) == sorted(HOSTILE)
    assert page.locator("#user option").all_inner_texts()[1:] == sorted(HOSTILE)
    expect(page.locator(".incident").first).to_contain_text(HOSTILE[0])
    for name in HOSTILE:
        page.goto(server.url)
        names(page).get_by_text(name, exact=True).click()
        expect(page.locator("h1")).to_have_text(name)
        if name == HOSTILE[0]:
            expect(page.locator("#explanation")).to_contain_text(HOSTILE[1])
        check()
        page.goto(f"{server.url}/?{urlencode(dict.fromkeys(['search', 'group', 'user'], name))}")
        expect(page.get_by_role("searchbox")).to_have_value(name)
        check()
    for view in ("/callers", "/alerts", f"/service?{urlencode({'name': HOSTILE[0] + '?'})}"):
        page.goto(server.url + view)
        expect(page.locator("main")).to_contain_text(HOSTILE[0])
        check()


def test_with_tokens_the_browser_logs_in_and_stays_live(tmp_path, open_page, monkeypatch):
    read, report = "r" * 20, "w" * 20
    monkeypatch.setenv("TRUSTMON_SERVE_READ_TOKEN", read)
    monkeypatch.setenv("TRUSTMON_SERVE_REPORT_TOKEN", report)
    require("curl")
    with Serve(tmp_path) as server:
        page = open_page(server.url, http_credentials={"username": "me", "password": read})
        assert report not in page.content()
        subprocess.run(["sh", "-c", page.locator("#first-call").inner_text()], check=True)
        expect(names(page)).to_have_text(["payments-a"])
