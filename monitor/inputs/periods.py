"""Read one time or one duration, as a person writes it."""

import re
import reprlib
from contextlib import suppress
from datetime import datetime, timedelta
from typing import TypeGuard

from monitor.errors import InputError
from monitor.inputs.columns import instants
from monitor.inputs.validation import LAST_TIME

Time = float | str | datetime
Duration = float | str | timedelta

_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 7 * 86_400}
_TERM = r"(\d{1,12}(?:\.\d{1,12})?) ?([smhdw]) ?"


def read_time(value: Time, field: str) -> float:
    """Unix seconds, from whatever a call's `time` may be."""
    seconds = float(instants([value])[0])
    if not 0 <= seconds <= LAST_TIME:
        raise InputError(
            f"{field} must be Unix seconds or RFC 3339, such as 2030-01-31T22:00:00Z, "
            f"not {reprlib.repr(value)}"
        )
    return seconds


def read_period(start: Time | None, end: Time | None) -> tuple[float | None, float | None]:
    """Unix seconds for each end that is given. A number may lie beyond any call's time."""
    low, high = (
        value if value is None or _is_number(value) else read_time(value, field)
        for field, value in (("start", start), ("end", end))
    )
    if low is not None and high is not None and low > high:
        raise InputError(f"start ({start}) must come before end ({end})")
    return low, high


def _is_number(value: object) -> TypeGuard[float]:
    return isinstance(value, int | float) and value == value


def read_duration(value: Duration) -> float:
    """Seconds, from a number of them or from text such as `90s`, `1h30m`, `2d` or `1w`."""
    seconds = 0.0
    if isinstance(value, timedelta):
        seconds = value.total_seconds()
    elif isinstance(value, str) and re.fullmatch(f"(?:{_TERM})+", value.strip()):
        seconds = sum(float(number) * _UNITS[unit] for number, unit in re.findall(_TERM, value))
    else:
        with suppress(TypeError, ValueError, OverflowError):
            seconds = float(value)
    if not seconds > 0:
        raise InputError(
            f"the duration must be above zero, such as 30m, 2h or 1d12h, not {reprlib.repr(value)}"
        )
    return seconds
