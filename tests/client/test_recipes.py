"""The examples of routing, as the README and the docs write them, with a real server."""

import os
import sys

import pytest

from tests.docs.test_readme import example
from tests.inputs.recipes import counts, recipe, run
from tests.servers.trustmon import Serve


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Serve(tmp_path_factory.mktemp("serve")) as server:
        yield server


def play(code, server, **providers):
    """Run an example whose hosts are these providers, and give what it printed."""
    for host, provider in providers.items():
        code = code.replace(f"https://{host}.example.com", provider.url)
    assert "example.com" not in code
    # The default address is the test server's, and the exit waits for a busy machine.
    setup = f"""from monitor.client import Client
Client.__init__.__defaults__, Client.close.__defaults__ = ({server.url!r}, None), (120,)
"""
    variables = os.environ | {"ACME_KEY": "key", "LITELLM_LOCAL_MODEL_COST_MAP": "True"}
    return run([sys.executable, "-c", setup + code], env=variables).stdout


def test_the_readme_fails_over_in_under_ten_lines(server, a, b):
    a.fault, code = 503, example("Transport(")
    assert len(code.splitlines()) < 10
    again = "for _ in range(9): http.get('http://mirrors/rates').raise_for_status()"
    assert "'content': 'b'" in play(code + again, server, eu=a, us=b)
    assert counts(server, "eu", "us") == [(len(a.requests),) * 2, (10, 0)]
    assert server.get("/v1/choose", group="mirrors")["services"][0]["service"] == "us"


def test_the_openai_sdk_fails_over(server, a, b):
    a.fault, code = 500, recipe("httpx and the OpenAI SDK", "python", "routing")
    assert "content='b'" in play(code, server, acme=a, local=b)
    assert counts(server, "local") == [(1, 0)]


def test_litellm_fails_over(server, a, b):
    a.fault, code = 500, recipe("LiteLLM", "python", "routing")
    assert "content='b'" in play(f"{code}import time; time.sleep(1)", server, east=a, west=b)
    assert counts(server, "east") in ([(1, 1)], [None])  # one request in 40 explores
    assert counts(server, "west") == [(1, 0)]
