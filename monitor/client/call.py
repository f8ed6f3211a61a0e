"""A call that is under way."""

import time
from dataclasses import dataclass
from typing import Any

from monitor.inputs import outcomes


@dataclass
class Call:
    """What a program may note about a call while `Client.call` times it."""

    ok: bool | None = None
    status: int | None = None
    bytes: int | None = None
    operation: str | None = None
    output_tokens: int | None = None
    first_token: float | None = None

    def __post_init__(self) -> None:
        self._started = time.perf_counter()

    def mark_first_token(self) -> None:
        """Note that the answer has begun. Only the first mark counts, so mark every chunk."""
        if self.first_token is None:
            self.first_token = time.perf_counter() - self._started

    def fields(self, error: BaseException | None = None) -> dict[str, Any]:
        """Describe the call as ending now, with the exception that ends it."""
        noted = {k: v for k, v in vars(self).items() if v is not None and k != "_started"}
        noted["response_time"] = time.perf_counter() - self._started
        if error is None:
            return noted
        outcome = outcomes.of_exception(error)
        if self.ok is None or (self.ok and outcome == outcomes.CANCELLED):
            return noted | dict(outcomes.settle(self.status, outcome))
        return {"status": outcome.get("status")} | noted  # the program's own verdict stands
