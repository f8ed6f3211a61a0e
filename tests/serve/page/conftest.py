import pytest
from playwright.sync_api import expect, sync_playwright

from tests.serve.page.fleets import WORST, incident, post
from tests.servers import require
from tests.servers.trustmon import Serve

PATIENCE_MS = 90_000


# Not for the session: while Playwright runs, no other event loop can run in its thread.
@pytest.fixture(scope="module")
def browser():
    program = require("chromium")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def open_page(browser):
    """Opens an address. No page may throw, break its policy or ask for another site's files."""
    problems = []

    def open_at(url, **options):
        page = browser.new_page(**options)
        page.set_default_timeout(PATIENCE_MS)
        site = url.split("/")[:3]
        page.on("request", lambda r: r.url.split("/")[:3] == site or problems.append(r.url))
        page.on("console", lambda line: "Policy" in line.text and problems.append(line.text))
        page.on("pageerror", lambda error: problems.append(error))
        page.on("dialog", lambda dialog: (problems.append(dialog.message), dialog.dismiss()))
        page.goto(url)
        return page

    yield open_at
    for context in browser.contexts:
        context.close()
    assert not problems


@pytest.fixture
def server(tmp_path):
    with Serve(tmp_path) as server:
        yield server


@pytest.fixture(scope="session")
def troubled(tmp_path_factory):
    """A server in the middle of two incidents. Tests only read it, and it never goes stale."""
    folder = tmp_path_factory.mktemp("troubled")
    (config := folder / "patient.toml").write_text("[alerts]\nstream_timeout = 86400\n")
    with Serve(folder, "--config", config) as server:
        post(server, incident(0, WORST))
        yield server
