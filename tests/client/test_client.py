import asyncio
import json
import os
import random
import subprocess
import sys
import threading
import time
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.error import HTTPError

import numpy as np
import pytest

from monitor.client import Client
from monitor.client.chooser import follow
from tests.servers import free_port, wait_until


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        lines = self.rfile.read(int(self.headers["Content-Length"])).splitlines()
        self.server.posts.append([json.loads(line) for line in lines])
        self.server.tokens.append(self.headers["Authorization"])
        self.server.open.wait()
        self.answer({"accepted": len(lines), "rejected": 0, "rejections": []})

    def do_GET(self):
        self.server.asked.append(self.path)
        self.answer({"services": [{"service": "b"}, {"service": "a"}], "explore": []})

    def answer(self, document):
        self.send_response(self.server.statuses.pop(0) if self.server.statuses else 200)
        self.end_headers()
        self.wfile.write(json.dumps(document).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    """A stand-in that can misbehave on cue. The recipes' tests use the real one."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.posts, server.tokens, server.asked, server.statuses = [], [], [], []
        server.open, server.url = threading.Event(), f"127.0.0.1:{server.server_port}"
        server.open.set()
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.open.set()
        server.shutdown()


def python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)


def test_importing_it_loads_only_the_standard_library():
    code = """if True:
        import sys
        before = set(sys.modules)
        import monitor.client
        print(*{name.split(".")[0] for name in set(sys.modules) - before} - sys.stdlib_module_names)
    """
    assert python(code).stdout.split() == ["monitor"]


def test_its_threads_import_nothing_since_a_fork_would_inherit_the_import_s_lock(server):
    code = f"""if True:
        import sys
        from monitor.client import Client
        client, before = Client("{server.url}"), set(sys.modules)
        client.report(client.choose("group", ["a", "b"]), 0.1)
        assert client.flush(60)
        print(*set(sys.modules) - before)
    """
    assert python(code).stdout.split() == []


def test_a_call_is_sent_again_under_the_same_id(server):
    server.statuses = [503]
    with Client(server.url, "me", token="secret", interval=0.01) as client:
        client.report("a", np.float32(0.5), status=200)
        assert client.flush(60) and (client.sent, client.dropped) == (1, 0)
    first, second = server.posts
    assert first == second and first[0]["id"] and server.tokens == ["Bearer secret"] * 2
    assert first[0].items() >= {"service": "a", "user": "me", "response_time": 0.5}.items()


def test_a_hung_server_costs_calls_past_the_capacity_and_never_a_wait(server):
    server.open.clear()
    client = Client(server.url, capacity=10, interval=0.01)
    for _ in range(25):
        client.report("a", 0.1)
    assert client.choose("g", ["a"]) == "a" and client.dropped == 15
    server.open.set()
    assert client.flush(60) and client.sent == 10
    client.close()


def test_what_cannot_be_sent_is_counted_and_raises_nothing(server):
    server.statuses, loop = [401], {}
    loop["self"] = loop
    with Client(server.url) as client:
        client.report("a", 0.1, context=loop)
        client.report("a" * 100_000, 0.1)
        client.report("refused", 0.1)
        assert client.flush(60)
    client.report("closed", 0.1)
    assert (client.sent, client.dropped) == (0, 4)
    away = Client(f"127.0.0.1:{free_port()}")
    away.report("a", 0.1)
    away.close(0.05)
    assert away.dropped == 1


@pytest.mark.parametrize(
    ("error", "noted"),
    [
        (TimeoutError(), [(False, None)]),
        (HTTPError("", 404, "", None, None), [(None, 404)]),
        (type("RateLimitError", (Exception,), {})(), [(None, 429)]),
        (KeyboardInterrupt(), []),
    ],
)
def test_an_exception_is_noted_and_goes_on_its_way(server, error, noted):
    with Client(server.url) as client:
        with pytest.raises(type(error)), client.call("a"):
            raise error
        assert client.flush(60)
    assert [(call.get("ok"), call.get("status")) for post in server.posts for call in post] == noted


def reported(server, client):
    assert client.flush(60)
    return [call for post in server.posts for call in post]


@pytest.mark.parametrize("noted", [{}, {"status": 200}, {"ok": True}])
async def test_a_call_that_an_outer_deadline_cancels_says_how_long_it_waited(server, noted):
    with Client(server.url) as client:
        with pytest.raises(TimeoutError):
            async with asyncio.timeout(0.1):
                with client.call("a") as call:
                    vars(call).update(noted)
                    await asyncio.sleep(60)
        (call,) = reported(server, client)
    assert call["cancelled"] and 0.05 < call["response_time"] < 30


@pytest.mark.parametrize(
    ("noted", "error", "ok"),
    [
        ({"status": 200}, ValueError(), False),
        ({"status": 404}, ValueError(), None),
        ({"ok": True}, ValueError(), True),
        ({"ok": False}, asyncio.CancelledError(), False),
    ],
)
def test_what_the_program_noted_is_weighed_with_the_exception(server, noted, error, ok):
    with Client(server.url) as client:
        with pytest.raises(type(error)), client.call("a") as call:
            vars(call).update(noted)
            raise error
        (call,) = reported(server, client)
    assert (call.get("ok"), call.get("cancelled")) == (ok, None)


def test_a_model_s_answer_is_described(server):
    with Client(server.url) as client:
        with client.call("a", operation="chat") as call:
            call.mark_first_token()
            time.sleep(0.05)
            call.mark_first_token()
            call.output_tokens = 2
        (call,) = reported(server, client)
    assert (call["operation"], call["output_tokens"]) == ("chat", 2)
    assert 0 < call["first_token"] <= call["response_time"] - 0.05


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_and_its_parent_each_send_their_own_calls_at_exit(server):
    python(f"""if True:
        import os
        from monitor.client import Client
        client = Client("{server.url}", interval=60)
        client.report("before", 0.1)
        is_parent = os.fork()
        client.report("parent" if is_parent else "child", 0.1)
        is_parent and os.wait()
    """)
    calls = [call for post in server.posts for call in post]
    assert sorted(call["service"] for call in calls) == ["before", "child", "parent"]
    assert len({call["id"] for call in calls}) == 3


def test_advice_is_cached_and_outlives_the_server(server):
    with Client(server.url, "me@eu", interval=0.01) as client:
        wait_until(lambda: [client.choose("a&b", ["a", "b"]) for _ in range(50)] == ["b"] * 50)
        server.statuses = [503] * 1000
        wait_until(lambda: len(server.statuses) < 1000)
        assert client.ranked("a&b", ["a", "b"]) == ["b", "a"]
    assert set(server.asked) == {"/v1/choose?group=a%26b&user=me%40eu"}


def test_most_calls_go_to_the_best_and_a_few_explore():
    advice = {"services": ["gone", "best", "next"], "explore": {"next": 0.1, "refusing": 0.02}}
    candidates, dice = ["refusing", "new", "next", "best"], random.Random(0)
    orders = [follow(advice, candidates, dice) for _ in range(10_000)]
    assert all(sorted(order) == sorted(candidates) for order in orders)
    assert Counter(map(tuple, orders)).most_common(1)[0][0] == ("best", "next", "new", "refusing")
    shares = {name: n / len(orders) for name, n in Counter(order[0] for order in orders).items()}
    assert shares == pytest.approx(
        {"best": 0.83, "next": 0.1, "new": 0.05, "refusing": 0.02}, abs=0.01
    )


def test_its_own_failures_and_a_retry_after_change_the_order_at_once(alone, calls):
    throttled = HTTPError("", 429, "", {"retry-after": "60"}, None)
    with pytest.raises(HTTPError), alone.call("a"):
        raise throttled
    alone.report("b", ok=False)
    alone.report("c", ok=False, time=1_700_000_000)  # long ago
    assert alone.ranked("g", ["a", "b", "c"]) == ["c", "b", "a"]
    assert calls[0]["retry_after"] == 60 and 50 < alone.retry_after("a") <= 60
