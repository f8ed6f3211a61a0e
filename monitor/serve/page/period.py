"""The time range that a reader has chosen, and the zone in which times are written."""

import math
from datetime import UTC, datetime, timedelta, tzinfo
from functools import lru_cache
from typing import NamedTuple

from monitor.errors import InputError
from monitor.inputs.moments import read_range, read_zone

RANGES = {
    "15m": "Last 15 minutes",
    "1h": "Last hour",
    "6h": "Last 6 hours",
    "24h": "Last 24 hours",
    "7d": "Last 7 days",
    "30d": "Last 30 days",
    "all": "All that is kept",
}
CUSTOM, NO_RANGE = "custom", "none"

zone_of = lru_cache(64)(read_zone)


class Period(NamedTuple):
    """Unix seconds. One that is `open` ends with the latest call, and moves on with it."""

    start: float
    end: float
    name: str
    open: bool = True

    @classmethod
    def of(cls, name: str, start: str, end: str, zone: str, now: float) -> "Period | None":
        """A range's name, or else its two ends. It counts back from `now`, the calls' own time."""
        if name == NO_RANGE or not (name or start or end):
            return None
        if name not in ("", CUSTOM):
            start, end = "" if name == "all" else name, ""
        low, high = read_range(start, end, zone, now)
        if high is None and (low or 0) > now:
            raise InputError("this range begins after the latest call: choose an earlier start")
        name = name if name in RANGES else CUSTOM
        return cls(low or 0.0, now if high is None else high, name, high is None)

    def query(self) -> dict[str, str]:
        """The same range in another address, where it means the same in every zone."""
        if self.name != CUSTOM:
            return {"range": self.name}
        return {"from": _instant(self.start)} | ({} if self.open else {"to": _instant(self.end)})


def between(start: float, end: float) -> dict[str, str]:
    """The query for a span, in whole minutes."""
    return Period(max(start, 0) // 60 * 60, math.ceil(end / 60) * 60, CUSTOM, False).query()


def around(start: float, end: float) -> dict[str, str]:
    """The query for an incident, with some of the calm on each side."""
    margin = max((end - start) / 2, 600)
    return between(start - margin, end + margin)


def local(seconds: float, zone: tzinfo) -> datetime:
    # No zone can move the last day that Python knows.
    return datetime.fromtimestamp(min(seconds, _LAST_DAY), zone)


def _instant(seconds: float) -> str:
    return local(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


_LAST_DAY = (datetime.max.replace(tzinfo=UTC) - timedelta(days=2)).timestamp()
