"""A real browser, on a page of another local site."""

from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import requests

ATTEMPTS = """async url => {
  const body = JSON.stringify({service: "forged", ok: false});
  const json = {"Content-Type": "application/json"};
  const outcomes = await Promise.allSettled([
    fetch(url + "/v1/invocations", {method: "POST", body, mode: "no-cors"}),
    fetch(url + "/v1/invocations", {method: "POST", body, headers: json}),
    fetch(url + "/v1/services"),
  ]);
  return outcomes.map(outcome => outcome.status);
}"""


def test_another_sites_page_can_neither_post_nor_read(browser, server, tmp_path):
    (tmp_path / "site").mkdir()
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "site")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as site, browser.new_page() as page:
        Thread(target=site.serve_forever, daemon=True).start()
        page.goto(f"http://127.0.0.1:{site.server_port}/")
        site.shutdown()
        assert page.evaluate(ATTEMPTS, server.url) == ["rejected"] * 3
        assert server.get("/v1/status")["accepted"] == 0
        metrics = requests.get(f"{server.url}/metrics", timeout=120).text
        assert 'trustmon_http_requests_total{code="403",route="/v1/services"} 1' in metrics

        with page.expect_navigation() as link:
            page.evaluate("url => location.assign(url)", server.url)
        assert link.value.status == 200
