from datetime import datetime

import pytest

from monitor.errors import InputError
from monitor.inputs.moments import read_range


def at(text):
    return datetime.fromisoformat(f"{text}Z").timestamp()


NOW = at("2026-04-15T10:30")  # a Wednesday


@pytest.mark.parametrize(
    ("text", "zone", "expected"),
    [
        ("2026-03-01", None, "2026-03-01T00:00"),
        ("20260301", None, "2026-03-01T00:00"),
        ("2026/03/01", None, "2026-03-01T00:00"),
        ("2026-03", None, "2026-03-01T00:00"),
        ("2026", None, "2026-01-01T00:00"),
        ("march 2026", None, "2026-03-01T00:00"),
        ("December", None, "2025-12-01T00:00"),
        ("1 Mar 2026 2pm", None, "2026-03-01T14:00"),
        ("March 1, 2026", None, "2026-03-01T00:00"),
        ("02.03.2026", None, "2026-03-02T00:00"),
        ("31/03/2026", None, "2026-03-31T00:00"),
        ("03/31/2026 08:00", None, "2026-03-31T08:00"),
        ("2026-03-01T12:00:00Z", "Asia/Tokyo", "2026-03-01T12:00"),
        ("2026-03-01t12:00:00z", None, "2026-03-01T12:00"),
        ("2026-03-01T12:00:00-05:00", None, "2026-03-01T17:00"),
        ("2026-03-01T12:00:00 02:00", None, "2026-03-01T10:00"),
        ("2026-03-01 12:00 UTC+2", None, "2026-03-01T10:00"),
        ("2026-03-01 12:00 UTC", "Asia/Tokyo", "2026-03-01T12:00"),
        ("2026-03-01 12:00 CET", None, "2026-03-01T11:00"),
        ("2026-03-01 America/New_York", None, "2026-03-01T05:00"),
        ("2026-03-01", "europe/berlin", "2026-02-28T23:00"),
        ("2026-04-01", "Europe/Berlin", "2026-03-31T22:00"),
        ("2026-04-01", "+05:30", "2026-03-31T18:30"),
        ("22:00", None, "2026-04-14T22:00"),
        ("Yesterday", "-08:00", "2026-04-14T08:00"),
        ("yesterday 22:15", None, "2026-04-14T22:15"),
        ("last month", None, "2026-03-01T00:00"),
        ("this week", None, "2026-04-13T00:00"),
        ("last quarter", None, "2026-01-01T00:00"),
        *((text, None, "2025-10-01T00:00") for text in ("Q4", "Q4 2025", "2025-Q4")),
        ("2026-W10", "+01:00", "2026-03-01T23:00"),
        ("Monday", None, "2026-04-13T00:00"),
        ("wednesday", None, "2026-04-15T00:00"),
        ("last Wednesday at 2pm", None, "2026-04-08T14:00"),
        ("Sunday, 1 March 2026", None, "2026-03-01T00:00"),
        ("yesterday noon", None, "2026-04-14T12:00"),
        ("2026-03-31 24:00", None, "2026-04-01T00:00"),
        ("2026-03-31 10:24:00", None, "2026-03-31T10:24"),
        ("01/Mar/2026:14:00:00 +0100", None, "2026-03-01T13:00"),
        *((text, None, "2026-04-08T10:30") for text in ("past week", "a week ago")),
        ("now", None, "2026-04-15T10:30"),
        *((text, None, "2026-04-08T10:30") for text in ("7d", "-1w", "now-7d", "last 7 days")),
        *((text, None, "2026-04-15T09:00") for text in ("1h30m", "90 minutes ago")),
        *((text, None, "2023-11-14T22:13:20") for text in ("1700000000", "1700000000000", 1.7e9)),
    ],
)
def test_times_are_read_as_people_mean_them(text, zone, expected):
    assert read_range(text, None, zone, NOW) == (at(expected), None)


def test_the_same_month_twice_is_all_of_it_across_a_change_of_clocks():
    expected = at("2026-02-28T23:00"), at("2026-03-31T22:00")
    assert read_range("last month", "2026-03", "Europe/Berlin", NOW) == expected


def test_a_quarter_is_three_months():
    assert read_range("Q1", "last quarter", None, NOW) == (
        at("2026-01-01T00:00"),
        at("2026-04-01T00:00"),
    )


@pytest.mark.parametrize(
    ("start", "end", "zone", "message"),
    [
        ("03/04/2026", None, None, "day or the month first"),
        ("2026-02-30", None, None, "cannot read from '2026-02-30': write such as"),
        (None, "soon", None, "cannot read to 'soon'"),
        ("now-6M", None, None, "minutes or months"),
        ("2026-W60", None, None, "cannot read"),
        ("9" * 400, None, None, "cannot read"),
        (float("nan"), None, None, "cannot read"),
        ("999999y", None, None, "cannot read"),
        ("2026-03-01 12:00 XYZ", None, None, "unknown time zone 'XYZ'"),
        ("today", None, "Mars/Olympus", "unknown time zone"),
        ("today", "yesterday", None, "must come before"),
    ],
)
def test_what_cannot_be_read_is_named(start, end, zone, message):
    with pytest.raises(InputError, match=message):
        read_range(start, end, zone, NOW)
