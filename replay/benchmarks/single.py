"""`predict` and then `observe`, one call at a time, as River's users work."""

from collections.abc import Callable, Iterator
from typing import Any

from monitor import TrustMonitor
from replay.benchmarks.frame import Bench, Peer, Result
from replay.benchmarks.frame.river_pipeline import Call, as_rows


def run(bench: Bench) -> Iterator[Result]:
    calls = bench.calls(bench.pick(400, 40_000, 200_000))
    peer, rows = Peer("River pipeline", 1e6 / bench.river_on(calls).value), as_rows(calls)
    yield Result("a call as a dict", _time(bench, rows, _plain), "µs", peer, at_most=5)
    what = "with a time, an id, a status, a group and an operation"
    yield Result(what, _time(bench, rows, _detailed), "µs", peer)
    yield Result("with a context", _time(bench, rows, _with_context), "µs", peer)


def _plain(number: int, call: Call) -> dict[str, Any]:
    return dict(zip(("user", "service", "response_time", "ok"), call, strict=True))


def _detailed(number: int, call: Call) -> dict[str, Any]:
    user, service, seconds, ok = call
    fields = {"user": user, "service": service, "response_time": seconds, "id": f"call-{number}"}
    fields |= {"time": 1e9 + number / 100, "status": 200 if ok else 503}
    return fields | {"group": f"api-{service[-2:]}", "operation": "GET /items/{id}"}


def _with_context(number: int, call: Call) -> dict[str, Any]:
    return _plain(number, call) | {"context": {"region": "eu", "version": f"1.{number % 3}"}}


def _time(bench: Bench, rows: list[Call], shape: Callable[[int, Call], dict[str, Any]]) -> float:
    """Microseconds a call, after the same warm-up as the peer's."""
    monitor, calls = TrustMonitor(), [shape(number, row) for number, row in enumerate(rows)]

    def play(part: list[dict[str, Any]]) -> None:
        for call in part:
            monitor.predict([call["user"]], [call["service"]])
            monitor.observe(call)

    play(calls[: len(calls) // 4])
    timed = calls[len(calls) // 4 :]
    return 1e6 * bench.time(lambda: play(timed)) / len(timed)
