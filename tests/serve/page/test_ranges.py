"""Looking back: time ranges, charts and past alerts."""

import re
from functools import cache
from urllib.parse import parse_qs, urlsplit

import pyarrow as pa
import pytest
from playwright.sync_api import expect

from monitor.serve.page import details
from monitor.serve.page.choice import Choice
from monitor.serve.page.ranking import ranking
from monitor.serve.page.scene import Scene
from monitor.serve.page.timeline import alerts
from tests.engine.alerts import scenes
from tests.serve.page.fleets import post
from tests.serve.page.test_browser import names
from tests.servers.trustmon import Serve

START, DAY = 1_704_067_200, 86_400  # 2024-01-01
OUTAGE = DAY + 7200


@cache
def days():
    """Four days. `s0` fails for 70 s at 02:00 on the second, and `s1` all through the third."""
    scene = scenes.Scene(4 * DAY, rate=1, services=3, users=3, failures=0, start=START)
    # Only the short outage needs a call a second.
    scene.vanish(0, OUTAGE - 1800, 0.85).vanish(OUTAGE + 1800, 4 * DAY, 0.85)
    scene.calls["response_time"] *= scene.calls["service"].map({"s0": 2, "s1": 1, "s2": 3})
    return scene.fail(OUTAGE, OUTAGE + 70, service="s0").fail(2 * DAY, 3 * DAY, service="s1")


@pytest.fixture(scope="module")
def scene():
    return Scene([days().play()])


@pytest.fixture(scope="module")
def remembering(tmp_path_factory):
    folder = tmp_path_factory.mktemp("days")
    with Serve(folder) as server:
        post(
            server,
            pa.Table.from_pandas(days().calls, preserve_index=False).replace_schema_metadata(),
        )
        yield server


@pytest.mark.parametrize(
    "query", [{"range": "all"}, {"range": "30d"}, {"from": "2024-01-02", "to": "2024-01-02"}]
)
def test_a_70_second_outage_shows_at_any_zoom(scene, query):
    view = details.service(scene, Choice.of({"name": "s0"} | query))
    charts = view["charts"]
    dips = re.findall(r"M([\d.]+),[\d.]+V([\d.]+)", charts.trust.paths["dips"])
    place, depth = max(([*map(float, dip)] for dip in dips), key=lambda dip: dip[1])
    assert (depth, charts.trust.labels[100]) == (100, "0%")
    assert place == pytest.approx(charts.across(START + OUTAGE), abs=0.1)
    assert [alert["kind"] for alert in view["shaded"]] == ["TrustDrop"]


def test_a_lone_failure_in_a_quiet_minute_is_not_drawn_as_an_outage():
    calls = scenes.Scene(DAY, rate=0.05, services=1, failures=0.005, start=START)
    trust = details.service(Scene([calls.play()]), Choice(name="s0", range="all"))["charts"].trust
    assert trust.paths["blips"] and not trust.paths["dips"]


def test_a_ranges_figures_are_those_of_its_calls(scene):
    choice = Choice.of({"name": "s1", "from": "2024-01-03T12:00", "to": "2024-01-04T12:00"})
    calls = days()
    own = calls.calls[calls.among(2.5 * DAY, 3.5 * DAY, service="s1")]
    figures = details.service(scene, choice)["figures"]
    assert (figures["calls"], figures["failures"]) == (len(own), (own["status"] == 503).sum())


def test_a_range_ranks_by_what_happened_in_it(scene):
    def order(**query):
        return [row["service"] for row in ranking(scene, Choice.of(query))["rows"]]

    assert (order()[0], order(range="7d")[-1]) == ("s1", "s1")
    assert order(**{"from": "2024-01-02 02:00", "to": "2024-01-02 03:00"})[-1] == "s0"
    assert order(**{"from": "2020", "to": "2020"}) == []


@pytest.mark.parametrize(
    ("query", "subjects"),
    [
        ({}, {"s0", "s1"}),
        ({"from": "2024-01-02", "to": "2024-01-02"}, {"s0"}),
        ({"from": "2024-01-03 10:00", "to": "2024-01-03 11:00"}, {"s1"}),
        ({"from": "2024-01-02 03:00", "to": "2024-01-02 03:05", "tz": "Europe/Berlin"}, {"s0"}),
        ({"range": "1h"}, set()),
        ({"service": "s0"}, {"s0"}),
        ({"service": "s"}, set()),
        ({"group": "pool"}, {"s0", "s1"}),
        ({"group": "poo"}, set()),
        ({"search": "trust DROPPED recovered paged 2024-01-02"}, {"s0"}),
        ({"search": "firing"}, set()),
    ],
)
def test_alerts_are_filtered_by_time_group_service_and_words(scene, query, subjects):
    assert {alert["subject"] for alert in alerts(scene, Choice.of(query))["alerts"]} == subjects


def test_a_past_alert_leads_to_its_charts_and_the_range_follows_the_reader(remembering, open_page):
    page = open_page(f"{remembering.url}/alerts")
    page.locator("#service").select_option("s0")
    expect(page.locator("#results tbody tr")).to_have_count(1)
    page.locator("#results").get_by_role("link", name="s0").click()
    title = re.compile(r"2024-01-02 01:\d\d to 2024-01-02 02:\d\d UTC")
    expect(page.locator("#history h2")).to_have_text(title)
    expect(page.locator(".chart .shade")).to_have_count(3)
    page.get_by_role("link", name="Ranking").click()
    expect(page.locator("#results")).to_contain_text(title)
    expect(names(page).last).to_have_text("s0")
    page.get_by_role("link", name="Report").click()
    expect(page.locator("body")).to_contain_text("2024-01-02")


def test_a_range_is_chosen_from_the_menu_typed_or_dragged(remembering, open_page):
    page = open_page(f"{remembering.url}/service?name=s1")
    page.get_by_label("Time range").select_option("7d")
    expect(page.locator("#history h2")).to_have_text("Last 7 days")
    page.get_by_label("Time range").select_option("custom")
    page.get_by_label("From, UTC").fill("2024-01-03T00:00")
    page.get_by_label("To, or until now").fill("2024-01-04T00:00")
    page.get_by_role("button", name="Apply").click()
    expect(page.locator("#history h2")).to_have_text("2024-01-03 00:00 to 2024-01-04 00:00 UTC")
    page.locator(".chart").first.scroll_into_view_if_needed()
    box = page.locator(".chart > .grid").first.bounding_box()
    page.mouse.move(box["x"] + box["width"] / 4, box["y"] - 20)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] - 20)
    with page.expect_navigation():
        page.mouse.up()
    query = parse_qs(urlsplit(page.url).query)
    hours = [(float(query[end][0]) - START - 2 * DAY) / 3600 for end in ("from", "to")]
    assert hours == pytest.approx([6, 12], abs=0.1)
