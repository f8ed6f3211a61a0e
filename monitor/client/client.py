"""The client that a program holds."""

import atexit
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Self

from monitor.client.breaker import Wait
from monitor.client.call import Call
from monitor.client.chooser import Chooser
from monitor.client.reporter import Reporter
from monitor.inputs import retry_after
from monitor.inputs.remote import DEFAULT_URL, Remote


class Client:
    """Reports calls and chooses services. Only `flush` and `close` ever wait.

        client = Client(user="checkout@eu-west-1")
        service = client.choose("payments", ["a.example.com", "b.example.com"])
        with client.call(service, group="payments") as call:
            call.status = requests.get(f"https://{service}/rates").status_code

    It is safe across threads and forks. `token` reports, and defaults to `TRUSTMON_TOKEN`;
    `read_token` asks for advice. Past `capacity` waiting calls, new ones are dropped and counted.
    It talks to the server every `interval` seconds.
    """

    def __init__(
        self,
        url: str = DEFAULT_URL,
        user: str | None = None,
        *,
        token: str | None = None,
        read_token: str | None = None,
        capacity: int = 50_000,
        interval: float = 0.5,
    ) -> None:
        self._user = user
        self._reporter = Reporter(Remote(url, token, timeout=30), capacity, interval)
        self._chooser = Chooser(Remote(url, read_token or token, timeout=5), user, interval)
        atexit.register(self.close)

    def report(self, service: str, response_time: float | None = None, **fields: Any) -> None:
        """Queue a call that has just ended. `fields` are a call's others, such as `status`."""
        call = {"service": service, "response_time": response_time} | fields
        if isinstance(header := fields.get("retry_after"), str):
            call["retry_after"] = retry_after.seconds(header, time.time())
        if not _is_dated(call):
            now, took = time.monotonic(), response_time
            wait = Wait(now - took if isinstance(took, int | float) else now)
            self._chooser.breaker(service).end(wait, now, call)
        self._send(call)

    @contextmanager
    def call(self, service: str, **fields: Any) -> Iterator[Call]:
        """Time a block and report it. An exception is classed, and goes on its way.

        It fails the call, unless it is the caller's own mistake, such as a 404. A block that is
        cancelled is reported as that, and one that ends the program is not reported.
        """
        call = self.begin(service, **fields)
        try:
            yield call
        except BaseException as error:
            call.end(error)
            raise
        call.end()

    def begin(self, service: str, **fields: Any) -> Call:
        """Start timing a call that no one block holds, such as a stream. Its `end` reports it."""
        return Call({"service": service} | fields, self._chooser.breaker(service), self._send)

    def _send(self, call: dict[str, Any]) -> None:
        defaults = {"user": self._user, "time": None if _is_dated(call) else time.time()}
        self._reporter.add({k: v for k, v in (defaults | call).items() if v is not None})

    def ranked(self, group: str, candidates: Sequence[str]) -> list[str]:
        """Return the candidates in the order in which to try them.

        Until there is advice for the group, that is nearly always the order given. Those that
        this client's own calls have just found failing, hanging or throttling come last.
        """
        return self._chooser.ranked(group, candidates)

    def retry_after(self, service: str) -> float:
        """The seconds for which a service has asked this client to stay away, or 0."""
        return max(self._chooser.breaker(service).away_until - time.monotonic(), 0.0)

    def choose(self, group: str, candidates: Sequence[str]) -> str:
        """Return the candidate to call now."""
        return self.ranked(group, candidates)[0]

    @property
    def sent(self) -> int:
        """How many calls the server has confirmed."""
        return self._reporter.counts["sent"]

    @property
    def rejected(self) -> int:
        """How many calls the server found invalid."""
        return self._reporter.counts["rejected"]

    @property
    def dropped(self) -> int:
        """How many calls were given up: no room, no JSON form, a refused token, or closing."""
        return self._reporter.counts["dropped"]

    def flush(self, timeout: float = 10.0) -> bool:
        """Wait until no call is queued, and tell whether that came in time."""
        return self._reporter.flush(timeout)

    def close(self, timeout: float = 2.0) -> None:
        """Send the queued calls for at most `timeout` seconds, and stop. Exiting does this too."""
        atexit.unregister(self.close)
        self._chooser.close()
        self._reporter.close(timeout)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _is_dated(call: dict[str, Any]) -> bool:
    return any(name.startswith("time") for name in call)
