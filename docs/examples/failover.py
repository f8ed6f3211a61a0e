"""Fail over between three local servers when the best one degrades.

Start `trustmon serve`, then run `python docs/examples/failover.py [URL]`.
"""

import sys
import threading
import time
from collections import Counter
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.request import ProxyHandler, build_opener

from monitor.client import Client

GROUP = "mirrors"
ROUND = 40
fetch = build_opener(ProxyHandler({})).open


class Mirror(ThreadingHTTPServer):
    """A stand-in for a service that we depend on."""

    def __init__(self, delay: float) -> None:
        super().__init__(("127.0.0.1", 0), Answer)
        self.delay, self.status = delay, 200
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, daemon=True).start()


class Answer(BaseHTTPRequestHandler):
    server: Mirror

    def do_GET(self) -> None:
        time.sleep(self.server.delay)
        self.send_response(self.server.status)
        self.end_headers()

    def log_message(self, *_: object) -> None:
        pass


def download(client: Client, mirrors: dict[str, Mirror]) -> list[str]:
    """Try the mirrors in the advised order until one answers, and return those tried."""
    tried = []
    for name in client.ranked(GROUP, list(mirrors)):
        tried.append(name)
        with suppress(OSError):
            with client.call(name, group=GROUP) as call, fetch(mirrors[name].url) as response:
                call.status = response.status
            break
    return tried


def favourite(client: Client, mirrors: dict[str, Mirror]) -> str:
    """Make a round of downloads, and return the mirror that was most often tried first."""
    attempts = [download(client, mirrors) for _ in range(ROUND)]
    first = Counter(tried[0] for tried in attempts)
    shares = "  ".join(f"{name} {first[name] / ROUND:4.0%}" for name in mirrors)
    print(f"tried first: {shares}  retries: {sum(map(len, attempts)) - ROUND}")
    return first.most_common(1)[0][0]


def main(url: str = "http://127.0.0.1:9480") -> None:
    mirrors = {"near": Mirror(0.005), "middle": Mirror(0.02), "far": Mirror(0.04)}
    with Client(url, user="example") as client:
        best = [favourite(client, mirrors) for _ in range(4)][-1]
        if not client.flush():
            sys.exit(f"no answer from {url}: start `trustmon serve` first")
        print(f"{best} starts to fail")
        mirrors[best].status = 503
        for _ in range(60):
            if (chosen := favourite(client, mirrors)) != best:
                print(f"failed over from {best} to {chosen}")
                return
    sys.exit("the advice never changed")


if __name__ == "__main__":
    main(*sys.argv[1:])
