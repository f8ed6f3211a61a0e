"""Numbers, times and names as alerts, the page and the terminal write them."""

import math
import time
from bisect import bisect
from collections import Counter
from collections.abc import Callable
from functools import wraps

MISSING = "\N{EN DASH}"
POOR_TRUST, FAIR_TRUST, GOOD_TRUST = 0.5, 0.8, 0.95
STATE_TONES = {
    "healthy": "good",
    "degraded": "warning",
    "unknown": "neutral",
    "silent": "neutral",
    "down": "critical",
    "refusing": "critical",
    "retired": "neutral",
}


def _or_missing(write: Callable[[float], str]) -> Callable[[float | None], str]:
    @wraps(write)
    def written(value: float | None) -> str:
        return MISSING if value is None or not math.isfinite(value) else write(value)

    return written


@_or_missing
def percent(share: float) -> str:
    """A share, with a second decimal near either end, to tell the nines apart.

    Only certainty reads as 100%, and only none as 0%.
    """
    if share in (0, 1):
        return f"{share:.0%}"
    if 0.01 <= share <= 0.99:
        return f"{share:.1%}"
    return "<0.01%" if share < 0.00005 else f"{min(share, 0.9999):.2%}"


@_or_missing
def count(number: float) -> str:
    """A count, in full while it fits a narrow column."""
    if number < 1e6:
        return f"{number:,.0f}"
    return f"{number / 1e6:.1f} M" if number < 1e9 else f"{number / 1e9:.1f} G"


@_or_missing
def duration(seconds: float) -> str:
    """A length of time, to two or three digits."""
    units = [("d", 86400, 2), ("h", 3600, 2), ("min", 60, 2), ("s", 1, 0.9995), ("ms", 1e-3, 0)]
    unit, size, _ = next(step for step in units if abs(seconds) >= step[1] * step[2])
    amount = seconds / size
    return f"{amount:,.0f}\xa0{unit}" if amount >= 10 else f"{amount:.2g}\xa0{unit}"


@_or_missing
def moment(seconds: float) -> str:
    """A Unix time, in UTC."""
    return time.strftime("%Y-%m-%d %H:%M:%S", time.gmtime(seconds))


def time_of_day(seconds: float) -> str:
    """A Unix time without its date."""
    return moment(seconds).split()[-1]


def clock_offset(seconds: float) -> str:
    """How far a clock is off, and which way."""
    return f"{duration(abs(seconds))} {'behind' if seconds < 0 else 'ahead'}"


def tone(trust: float, state: str = "") -> str:
    """The style class that colours a trust.

    Trust stays high while a service refuses calls or its proxy sends it none, but must not
    look good then.
    """
    if state == "refusing" or (state == "down" and trust >= POOR_TRUST):
        return "neutral"
    tones = ("critical", "warning", "neutral", "good")
    return tones[bisect((POOR_TRUST, FAIR_TRUST, GOOD_TRUST), trust)]


def plural(number: float, noun: str) -> str:
    """A count with its noun."""
    return f"{number:,.0f} {noun}{'' if round(number) == 1 else 's'}"


def visible(text: str) -> str:
    """Spell out control characters, which could hide a name or reverse the words after it."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() or c == "\xa0" else ascii(c)[1:-1] for c in text)


def skipped_lines(skipped: Counter[str]) -> list[str]:
    """Say how many rows were no calls, a line for each reason."""
    return [f"Skipped {plural(count, 'row')}: {reason}" for reason, count in skipped.most_common()]
