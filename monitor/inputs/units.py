"""Field names that state their unit, and the signs of a mistaken one."""

import numpy as np

from monitor.inputs.values import Values, missing, some

PER_SECOND = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}
IN_MILLISECONDS = (
    "response_time is in seconds, but these look like milliseconds; "
    "name the field response_time_ms, or response_time_s if they are seconds"
)


def _with_units(*stems: str) -> dict[str, float]:
    return {f"{stem}_{unit}": count for stem in stems for unit, count in PER_SECOND.items()}


SPELLINGS = {
    "time": {"time": 1.0, "timestamp": 1.0} | _with_units("time", "timestamp"),
    "response_time": {"response_time": 1.0} | _with_units("response_time", "duration", "latency"),
    "first_token": {"first_token": 1.0} | _with_units("first_token"),
    "retry_after": {"retry_after": 1.0} | _with_units("retry_after"),
}
"""The names of each field, by precedence, and how many of their units make a second."""

START_TIME = {"start_time": 1.0} | _with_units("start_time")
"""What a log format may give in place of `time`."""

_QUANTITIES = {
    name: field
    for field, names in (SPELLINGS | {"start_time": START_TIME}).items()
    for name in names
}


def quantity(name: str) -> str:
    """Give a field's plain name: `duration_ms` is a `response_time`."""
    return _QUANTITIES.get(name, name)


def looks_like_milliseconds(seconds: Values, succeeded: Values) -> bool:
    """Tell whether most successes took over a minute, or many took whole numbers from 5 up.

    Failures are left out, since a timeout is both long and round. One or two long calls may just be
    slow, so they count only if they are whole numbers, as measured seconds seldom are.
    """
    slow = succeeded & (seconds >= 5)
    if not (some(slow) and some(slow & ((seconds > 60) | (seconds == np.floor(seconds))))):
        return False
    timed = succeeded & ~missing(seconds)
    if 2 * np.count_nonzero(slow) < np.count_nonzero(timed):
        return False
    successes = np.broadcast_to(seconds, timed.shape)[timed]
    typical, whole = np.median(successes), not some(successes % 1)
    if typical > 60:
        return whole or len(successes) >= 3
    return bool(typical >= 5 and whole and len(set(successes)) >= 3)
