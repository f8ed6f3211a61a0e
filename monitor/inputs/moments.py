"""Read the two ends of a period, as people write them, in a time zone."""

import re
import reprlib
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo, available_timezones

from dateutil import parser
from dateutil.relativedelta import relativedelta

from monitor.errors import InputError
from monitor.inputs.validation import LAST_TIME

EXAMPLES = "2030-01-31, '2030-01-31 22:00', 2030-01-31T22:00:00Z, 2030-01, yesterday or 7d"
_LONGEST = 100
_UNITS = {
    "seconds": "s|secs?|seconds?",
    "minutes": "m|mins?|minutes?",
    "hours": "h|hrs?|hours?",
    "days": "d|days?",
    "weeks": "w|weeks?",
    "months": "mo|months?",
    "years": "y|years?",
}
_TERM = rf"(\d{{1,6}}) ?({'|'.join(_UNITS.values())})(?![a-z]) ?"
_AGO = re.compile(rf"(?:now ?- ?|-|last |past )?((?:{_TERM})+)(?:ago)?")
_PAST = re.compile(r"(?:the )?past (?=[a-z])|an? (?=[a-z]+ ago)")
_NAMED = re.compile(r"(this|last|previous) (hour|day|week|month|quarter|year)")
_QUARTER = re.compile(r"(?:(\d{4})[ -]?)?q([1-4])(?:[ /-]?(\d{4}))?")
_WEEK = re.compile(r"(\d{4})-?w(\d\d)")
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_WEEKDAY = re.compile(rf"(last )?({'|'.join(_WEEKDAYS)}),?(?: at)?((?: [\d:]+ ?(?:[ap]m)?)?)")
_DAYS = {"today": "this day", "yesterday": "last day"}
_OFFSET = re.compile(r"(?:utc|gmt)? ?([+-])(\d{1,2})(?::?([0-5]\d))?", re.IGNORECASE)
_ZONED = re.compile(r"(.*?) +((?:utc|gmt) ?[+-][\d:]+|[a-z_]+/[a-z][\w/+-]*)", re.IGNORECASE)
_FIELDS = ("year", "month", "day", "hour", "minute")

Span = tuple[datetime, datetime]
"""What some words name: a day for a date, and no time at all for an instant."""


def read_zone(name: str | None) -> tzinfo:
    """A zone such as Europe/Berlin, in any case, or an offset such as +02:00. With none, UTC."""
    wanted = (name or "utc").strip().lower()
    if wanted in ("utc", "gmt", "z"):
        return UTC
    if (offset := _OFFSET.fullmatch(wanted)) and int(offset[2]) < 24:
        size = timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0))
        return timezone(-size if offset[1] == "-" else size)
    for known in available_timezones():
        if known.lower() == wanted.replace(" ", "_"):
            return ZoneInfo(known)
    raise InputError(
        f"unknown time zone {reprlib.repr(name)}: write such as UTC, Europe/Berlin or +02:00"
    )


def read_range(
    start: str | float | None, end: str | float | None, zone: str | None, now: float
) -> tuple[float | None, float | None]:
    """Unix seconds for each end that is given. The same day or month twice is all of it.

    >>> read_range("1970-01-02", "1970-01-02", "+01:00", now=1e9)
    (82800.0, 169200.0)
    """
    present = datetime.fromtimestamp(now, read_zone(zone))
    first, last = (
        None if text in (None, "") else _read(text, field, present)
        for field, text in (("from", start), ("to", end))
    )
    low, high = (max(span[0].timestamp(), 0.0) if span else None for span in (first, last))
    if last and first == last:
        high = last[1].timestamp()
    if low is not None and high is not None and low >= high:
        raise InputError(f"the period is empty: from ({start}) must come before to ({end})")
    return low, high


def _read(value: str | float | None, field: str, now: datetime) -> Span:
    try:
        if not isinstance(value, str):
            return _instant(value or 0)
        if len(text := " ".join(value.split())) <= _LONGEST:
            return _read_text(text, now)
    except InputError:
        raise
    except (ValueError, OverflowError, OSError):
        pass
    raise InputError(f"cannot read {field} {reprlib.repr(value)}: write such as {EXAMPLES}")


def _instant(seconds: float) -> Span:
    """Grafana and browsers count milliseconds."""
    moment = datetime.fromtimestamp(seconds / 1000 if seconds > LAST_TIME else seconds, UTC)
    return moment, moment


def _read_text(text: str, now: datetime) -> Span:
    if zoned := _ZONED.fullmatch(text):
        text, now = zoned[1], now.astimezone(read_zone(zoned[2]))
    if re.fullmatch(r"(?:now ?- ?|-)?\d+M", text):  # months to Grafana
        raise InputError(f"{text!r} may be minutes or months: write min or mo")
    text = re.sub(r"(?i)\bnoon\b", "12:00", re.sub(r"(?i)\bmidnight\b", "00:00", text))
    words = _PAST.sub("1 ", text.lower())
    if words == "now":
        return now, now
    if re.fullmatch(r"\d+(\.\d*)?", words) and not re.fullmatch(r"20\d\d([01]\d[0-3]\d)?", words):
        return _instant(float(words))
    if ago := _AGO.fullmatch(words):
        moment = now.astimezone(UTC)
        for number, unit in re.findall(_TERM, ago[1]):
            name = next(name for name, forms in _UNITS.items() if re.fullmatch(forms, unit))
            moment -= _length(name, int(number))
        return moment, moment
    if named := _NAMED.fullmatch(_DAYS.get(words, words)):
        start, length = _start_of(named[2], now), _length(f"{named[2]}s")
        return (start, start + length) if named[1] == "this" else (start - length, start)
    if (quarter := _QUARTER.fullmatch(words)) and not (quarter[1] and quarter[3]):
        year = quarter[1] or quarter[3]
        start = datetime(int(year or now.year), 3 * int(quarter[2]) - 2, 1, tzinfo=now.tzinfo)
        start -= _length("years", not year and start > now)
        return start, start + _length("quarters")
    if week := _WEEK.fullmatch(words):
        start = datetime.fromisocalendar(int(week[1]), int(week[2]), 1).replace(tzinfo=now.tzinfo)
        return start, start + _length("weeks")
    if weekday := _WEEKDAY.fullmatch(words):
        back = (now.weekday() - _WEEKDAYS.index(weekday[2])) % 7 or 7 * bool(weekday[1])
        text = f"{now.date() - timedelta(back)}{weekday[3]}"
    day, _, rest = text.partition(" ")
    if day.lower() in _DAYS:
        text = f"{_read_text(day, now)[0].date()} {rest}"
    return _read_date(text, now)


def _read_date(text: str, now: datetime) -> Span:
    # In an address, the plus of an offset that was not escaped arrives as a space.
    text = re.sub(r"(T[\d:.]+) (\d\d:?\d\d)$", r"\1+\2", text)
    text = re.sub(r"(?i)^(\d\d/[a-z]{3}/\d{4}):", r"\1 ", text)  # as access logs write it
    if (midnight := re.sub(r"(?<=[ T])24(?=:00(:00)?(?![\d:.]))", "00", text)) != text:
        start, end = _read_date(midnight, now)
        return start + _length("days"), end + _length("days")
    if re.search(r"(?<![\d./-])\d\d?([/-])\d\d?(\1\d+)?(?![\d:/-])", text) and (
        _parse(text, now, False) != _parse(text, now, True)
    ):
        raise InputError(f"{text!r} may have the day or the month first: write it as 2030-01-31")
    day_first = bool(re.match(r"\d\d?\.", text))
    # What two different defaults cannot change is what the text gives.
    one, other = (
        _parse(text, default, day_first)
        for default in (datetime(2000, 1, 1), datetime(2004, 3, 2, 1, 1))
    )
    given = [getattr(one, name) == getattr(other, name) for name in _FIELDS]
    if not any(given) or (given[3] and not given[2] and any(given[:2])):
        raise ValueError(text)
    assumed = {name: getattr(now, name) for name in _FIELDS[: given.index(True)]}
    start = one.replace(**assumed, tzinfo=one.tzinfo or now.tzinfo)
    if assumed and start > now:  # "December", in January, is the one that has been
        start -= _length(f"{list(assumed)[-1]}s")
    unit = _FIELDS[max(number for number, is_given in enumerate(given) if is_given)]
    return start, start + _length(f"{unit}s")


def _parse(text: str, default: datetime, day_first: bool) -> datetime:
    def zone(name: str | None, offset: int | None) -> tzinfo | None:
        if offset is not None:
            return timezone(timedelta(seconds=offset))
        return read_zone(name) if name else None

    return parser.parse(text, default=default, dayfirst=day_first, tzinfos=zone)


def _length(unit: str, count: int = 1) -> relativedelta:
    return relativedelta(months=3 * count) if unit == "quarters" else relativedelta(**{unit: count})


def _start_of(unit: str, now: datetime) -> datetime:
    hour = now.replace(minute=0, second=0, microsecond=0)
    day = hour.replace(hour=0)
    starts = {"hour": hour, "day": day, "week": day - timedelta(now.weekday())}
    months = {"month": now.month, "quarter": now.month - (now.month - 1) % 3, "year": 1}
    return starts[unit] if unit in starts else day.replace(month=months[unit], day=1)
