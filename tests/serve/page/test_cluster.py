"""The page on a cluster's front, whose groups lie in several shards."""

import re
from uuid import uuid4

from playwright.sync_api import expect

from tests.cluster.processes import WorkerProcess
from tests.serve.page.fleets import CALM, SERVICES, WORST, incident, post
from tests.serve.page.test_browser import names
from tests.servers import Redis
from tests.servers.trustmon import Serve


def test_a_front_shows_an_incident_its_history_and_that_it_has_lost_redis(
    kafka, tmp_path, open_page
):
    name = uuid4().hex
    with Redis(tmp_path / "redis") as redis:
        options = ["--kafka", kafka.address, "--redis", redis.url, "--topic", name]
        worker = WorkerProcess(tmp_path / "worker", *options).launch()
        try:
            with Serve(tmp_path / "front", *options) as front:
                page = open_page(front.url)
                post(front, incident(0, CALM))
                expect(names(page)).to_have_count(len(SERVICES))
                post(front, incident(CALM, WORST))
                expect(page.locator("#clock")).to_contain_text(f"{len(incident(0, WORST)):,} calls")
                expect(page.locator(".incident", has_text="pay-amber")).to_contain_text("paged")

                page.locator("#user").select_option("web@eu")
                expect(page.locator(".incident").first).to_contain_text("Use instead, for web@eu")
                page.get_by_label("Time range").select_option("1h")
                expect(page.locator("#results")).to_contain_text("1 service had alerts")
                expect(names(page)).to_have_count(len(SERVICES))
                names(page).filter(has_text="pay-amber").click()
                calls = incident(0, WORST)["service"].to_pylist().count("pay-amber")
                expect(page.locator(".figures dd").first).to_have_text(f"{calls:,}")
                expect(page.locator(".chart .shade")).to_have_count(3)
                expect(page.locator("#explanation tbody th").first).to_contain_text("version = v2")
                page.get_by_role("link", name="Callers").click()
                expect(page.locator("#results tbody tr")).to_have_count(6)
                page.get_by_role("link", name="Alerts").click()
                expect(page.locator("#results")).to_contain_text("Trust dropped")

                redis.stop()
                expect(page.locator("#doubts")).to_contain_text(re.compile("not ready: redis"))
                expect(page).to_have_title(re.compile("^Not current"))
        finally:
            worker.stop()
