"""A call that is under way."""

import time
from collections.abc import Callable
from typing import Any

from monitor.client.breaker import Breaker
from monitor.inputs import outcomes, retry_after

_NOTES = ("ok", "status", "bytes", "operation", "output_tokens", "first_token", "retry_after")


class Call:
    """What a program may note about a call while `Client.call` times it."""

    ok: bool | None = None
    status: int | None = None
    bytes: int | None = None
    operation: str | None = None
    output_tokens: int | None = None
    first_token: float | None = None
    retry_after: float | str | None = None
    """Seconds, or the header as it came."""

    def __init__(
        self, given: dict[str, Any], breaker: Breaker, send: Callable[[dict[str, Any]], None]
    ) -> None:
        self._given, self._breaker, self._send = given, breaker, send
        self._started = time.perf_counter()
        self._wait = breaker.begin(time.monotonic())

    def mark_answer(self) -> None:
        """Note that the service is not hanging, however long the rest of its answer takes."""
        self._breaker.answer(self._wait, time.monotonic())

    def mark_first_token(self) -> None:
        """Note that the answer has begun. Only the first mark counts, so mark every chunk."""
        if self.first_token is None:
            self.first_token = time.perf_counter() - self._started
            self.mark_answer()

    def end(self, error: BaseException | None = None, refused: bool = False, **more: Any) -> None:
        """Report the call as ending now, with the exception that ends it, and any more fields."""
        if isinstance(error, KeyboardInterrupt | SystemExit):
            self._wait.over = True
            return
        call = self._given | self._fields(error) | more
        header = call.get("retry_after") or (error and retry_after.of_exception(error))
        if header:
            call["retry_after"] = retry_after.seconds(header, time.time())
        self._breaker.end(self._wait, time.monotonic(), call, refused)
        self._send(call)

    def _fields(self, error: BaseException | None) -> dict[str, Any]:
        noted = {name: value for name in _NOTES if (value := getattr(self, name)) is not None}
        noted["response_time"] = time.perf_counter() - self._started
        if error is None:
            return noted
        outcome = outcomes.of_exception(error)
        if self.ok is None or (self.ok and outcome == outcomes.CANCELLED):
            return noted | dict(outcomes.settle(self.status, outcome))
        return {"status": outcome.get("status")} | noted  # the program's own verdict stands
