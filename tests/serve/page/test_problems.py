"""Errors, as a person in a browser meets them."""

from base64 import b64encode

import pytest
from playwright.sync_api import expect

from tests.serve.test_access import READ, REPORT
from tests.servers.trustmon import Serve

BROWSER = {"Accept": "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8"}


def login(name, password):
    return BROWSER | {"Authorization": "Basic " + b64encode(f"{name}:{password}".encode()).decode()}


async def test_the_wrong_kind_of_token_is_asked_for_again_with_the_reason(start_server, no_scoring):
    client = await start_server(serve={"read_token": READ, "report_token": REPORT})
    for password, words in [(REPORT, "That was a report token"), ("guess", "not a token of")]:
        response = await client.get("/", headers=login("me", password))
        assert (response.status, response.content_type) == (401, "text/html")
        assert response.headers["WWW-Authenticate"].startswith("Basic")
        text = await response.text()
        assert words in text and password not in text
    for name, password in [("me", f" {READ} "), (READ, "")]:
        assert (await client.get("/", headers=login(name, password))).status == 200
    program = await client.get("/", headers={"Authorization": f"Bearer {REPORT}"})
    assert (program.status, program.content_type) == (403, "application/json")


def test_a_refused_login_shows_a_page_that_says_what_to_type(tmp_path, open_page):
    config = tmp_path / "tokens.toml"
    config.write_text(f'[serve]\nread_token = "{READ}"\nreport_token = "{REPORT}"\n')
    with Serve(tmp_path, "--config", config) as server:
        page = open_page(server.url, http_credentials={"username": "me", "password": REPORT})
        expect(page.locator("h1")).to_have_text("Log in with the read token")
        expect(page.locator("main")).to_contain_text("any user name")


@pytest.mark.parametrize(
    ("address", "words"),
    [("/no/such/view", "There is nothing here"), ("/v1/services?<i>=1", "<i>")],
)
def test_any_error_is_a_page_with_a_way_back(troubled, open_page, address, words):
    page = open_page(troubled.url + address)
    expect(page.locator("main")).to_contain_text(words)
    page.get_by_role("link", name="the ranking").click()
    expect(page.locator("h1")).to_contain_text("need attention")
