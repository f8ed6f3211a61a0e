"""What the httpx transport adds to a request, with the network left out."""

import json
from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec
from itertools import count
from statistics import median
from typing import Any

from monitor.client import Client
from monitor.client.transport import Endpoint, Transport
from monitor.errors import TrustmonError
from replay.benchmarks.frame import Bench, Result
from replay.benchmarks.serving import serving

QUESTION = {"model": "any", "messages": [{"role": "user", "content": "Why? " * 200}]}
ANSWER = {"choices": [{"message": {"content": "So. " * 200}}], "usage": {"completion_tokens": 200}}
ROUND = 100


def run(bench: Bench) -> Iterator[Result]:
    if not find_spec("httpx"):
        raise TrustmonError("this case needs httpx: install it")
    import httpx

    body, numbers = json.dumps(ANSWER).encode(), count()
    network = httpx.MockTransport(lambda _: httpx.Response(200, stream=httpx.ByteStream(body)))
    endpoints = {name: Endpoint(f"http://{name}/v1", api_key=name, model=name) for name in "abc"}
    requests = {
        "a GET": lambda http: http.get("http://pool/rates"),
        "a GET of a new URL": lambda http: http.get(f"http://pool/users/{next(numbers)}"),
        "a chat of 1 KB, with its model replaced": lambda http: http.post(
            "http://pool/chat/completions", json=QUESTION
        ),
    }

    def repeat(request: Any, http: httpx.Client) -> None:
        for _ in range(ROUND):
            request(http)

    with serving(bench, "transport") as server, Client(server.url) as client:
        plain = httpx.Client(transport=network)
        routed = httpx.Client(transport=Transport(client, "pool", endpoints, transport=network))
        for name, request in requests.items():
            rounds = [
                [bench.time(partial(repeat, request, http)) for http in (plain, routed)]
                for _ in range(bench.pick(1, 60, 300))
            ]
            added = median(through - direct for direct, through in rounds)
            yield Result(f"added to {name}", 1e6 * added / ROUND, "µs", at_most=100)
            alone = median(direct for direct, _ in rounds)
            yield Result(f"httpx alone, for {name}", 1e6 * alone / ROUND, "µs")
        client.flush()
