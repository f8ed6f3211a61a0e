"""What one process knows of a service from its own calls, ahead of the server's advice.

A bad call is a strike, and good calls wear strikes off. Past one strike the service rests, longer
for each further one, and then a single call tries it. Nothing here reads a clock or takes a lock:
a race between threads costs at most one more try, and a forked child inherits no held lock.
"""

import math
from collections import deque
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

# A stray failure moves no traffic. A second one within this many good calls does.
WEAR_CALLS = 10
# The seconds of rest at two strikes, their growth with each further one, and their limit.
FIRST_REST, GROWTH, LONGEST_REST = 2.0, 3.0, 30.0
# A busy caller learns as much from fewer seconds, so each second also ends after so many requests.
REQUESTS_A_SECOND = 50
# An answer is overdue at twice the longest wait of about the last hundred, within these bounds.
LEAST_PATIENCE, FIRST_PATIENCE, MEMORY_CALLS = 0.5, 10.0, 100
LONGEST_RETRY_AFTER = 3600.0

KEY_REFUSALS = frozenset({401, 402})
"""Statuses that are about an endpoint's own key, so that another endpoint may accept the call."""
MODEL_REFUSALS = KEY_REFUSALS | {403, 404}
"""Likewise for language models, where each endpoint also has its own models."""

_MOST_STRIKES = 2 + math.log(LONGEST_REST / FIRST_REST, GROWTH)


def is_failure(status: int) -> bool:
    """The statuses that fail a call by default."""
    return status >= 500 or status in (0, 408, 429)


@dataclass(slots=True)
class Wait:
    """One call's wait for the start of its answer."""

    began: float
    over: bool = False
    overdue: bool = False


class Breaker:
    """One service's strikes, and the calls that wait for it."""

    def __init__(self) -> None:
        self.strikes = 0.0
        self.away_until = -math.inf
        """Until when the service itself asked for no calls."""
        self._tripped = self._rest_until = -math.inf
        self._requests_left = 0.0
        self._on_trial = False
        self._waits: deque[Wait] = deque()
        self._answers, self._mean, self._peak = 0, 0.0, 0.0
        # The good and bad calls from the first strike to the latest, and the good ones since.
        self._good = self._bad = self._streak = 0

    @property
    def healing(self) -> float:
        """How many times likelier the latest good calls are if the trouble is over than if not."""
        good_in_trouble = (self._good + 0.5) / (self._good + self._bad + 1)
        return 1 / max(good_in_trouble**self._streak, 1e-9)

    def holds_back(self, now: float) -> bool:
        """Whether a request should try others first."""
        self._notice_overdue(now)
        if not self._on_trial:
            return now < self.away_until
        self._requests_left -= 1
        resting = now < self._rest_until and self._requests_left > 0
        return resting or now < self.away_until or bool(self._waits)

    def begin(self, now: float) -> Wait:
        self._notice_overdue(now)
        self._waits.append(wait := Wait(now))
        return wait

    def answer(self, wait: Wait, now: float) -> None:
        """Note that a good answer has begun."""
        if wait.over:
            return
        wait.over, seconds = True, now - wait.began
        if self._answers and seconds > self._patience:
            self._strike_overdue(wait, now)
            seconds = 1.25 * self._patience / 2  # so a lasting change becomes usual, in time
        elif wait.began >= self._tripped:
            self._on_trial = False
        self._answers = min(self._answers + 1, MEMORY_CALLS)
        self._mean += (seconds - self._mean) / self._answers
        self._peak = max(seconds, self._peak * (1 - 1 / MEMORY_CALLS))

    def end(self, wait: Wait, now: float, call: Mapping[str, Any], refused: bool = False) -> None:
        """Take a call's fields. `refused` marks a 4xx that is the service's doing."""
        status, ok = call.get("status"), call.get("ok")
        status = status if isinstance(status, int) else None
        if call.get("cancelled"):
            if not wait.over and now - wait.began > self._mean:
                self._strike(wait, now, severe=now - wait.began > self._patience)
        elif call.get("caller_error"):
            pass
        elif refused or not (ok if ok is not None else _has_succeeded(status, call)):
            self._strike(wait, now, severe=not status)
            if isinstance(pause := call.get("retry_after"), int | float):
                self.away_until = max(self.away_until, now + min(pause, LONGEST_RETRY_AFTER))
        elif not status or status < 400:
            self.answer(wait, now)
            if not wait.overdue:
                self.strikes = max(self.strikes - 1 / WEAR_CALLS, 0.0)
                self._streak += self.strikes > 0
        wait.over = True

    @property
    def _patience(self) -> float:
        return max(2 * self._peak, LEAST_PATIENCE) if self._answers else FIRST_PATIENCE

    def _notice_overdue(self, now: float) -> None:
        """A hang shows here long before any timeout ends its first call."""
        waits = self._waits
        with suppress(IndexError):  # another thread has taken it
            while waits and (waits[0].over or now - waits[0].began > self._patience):
                if not (wait := waits.popleft()).over and now - wait.began > self._patience:
                    self._strike_overdue(wait, now)

    def _strike_overdue(self, wait: Wait, now: float) -> None:
        if not wait.overdue:
            wait.overdue = True
            self._strike(wait, now, severe=False)

    def _strike(self, wait: Wait, now: float, severe: bool) -> None:
        """A call that got no answer at all is severe, and is enough for a rest."""
        if wait.began < self._tripped:  # calls that fail together are one event
            return
        if not self.strikes:
            self._good = self._bad = self._streak = 0
        self._good, self._bad, self._streak = self._good + self._streak, self._bad + 1, 0
        self.strikes = min(max(self.strikes + 1, 2 * severe), _MOST_STRIKES)
        if self.strikes > 1:
            rest = FIRST_REST * GROWTH ** (self.strikes - 2)
            self._tripped, self._rest_until, self._on_trial = now, now + rest, True
            self._requests_left = rest * REQUESTS_A_SECOND
            self._waits.clear()


def _has_succeeded(status: int | None, call: Mapping[str, Any]) -> bool:
    return not (is_failure(status) if status is not None else call.get("error"))


def reorder(order: Sequence[str], breakers: Mapping[str, Breaker], now: float) -> list[str]:
    """Put the services that are held back last: by their strikes, and then those that asked."""
    ready, held = list[str](), list[str]()
    for service in order:
        (held if breakers[service].holds_back(now) else ready).append(service)
    held.sort(key=lambda name: (max(breakers[name].away_until, now), breakers[name].strikes))
    return ready + held
