"""Dates as people spell them."""

import re
import warnings

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from monitor.errors import SettingsError
from monitor.inputs.columns import WRONG, Column, byte_lengths, instants, texts
from monitor.inputs.files.needs import Need, OptionsNeededError
from monitor.inputs.matching import NOTHING, NULL, only, valid

_TRIED = 20
_OTHER_SPELLING = r"^(?:\d\d?|\d{4})/|^\d\d?(?:\.\d+\.|[ -][A-Za-z0-9])|^[A-Za-z]{3}"
_FRACTION = re.compile(r"([.,:])%f$")
_ZERO = pa.scalar("0")


class Dates:
    """Reads one file's times. The first that are not Unix seconds or ISO 8601 fix its format."""

    def __init__(self, time_format: str | None, usual: str | None = None) -> None:
        """`time_format` is that of every time. `usual` is tried in place of a guess."""
        self._stated, self._format = time_format, time_format or usual

    def read(self, column: Column) -> Column:
        """Return the column in a form that validation reads."""
        if self._stated and isinstance(column, pa.TimestampArray):
            return column
        seconds = self.seconds(column)
        if not (seconds == WRONG).any():
            return pa.array(seconds, from_pandas=True)
        if not self._format:
            return column
        # What stays unread keeps its text, for the rejection to quote.
        given = column if isinstance(column, list) else column.to_pylist()
        return [
            f"{text} (as {self._format})" if time == WRONG else None if time != time else time
            for time, text in zip(seconds.tolist(), given, strict=True)
        ]

    def seconds(self, column: Column) -> np.ndarray:
        """Give Unix seconds, with NaN for a missing time and `WRONG` for an unreadable one."""
        if self._stated:
            spelled = _spelled(column)
            return np.where(valid(spelled), _parse(spelled, self._stated), np.nan)
        seconds = _usual_instants(column)
        if (unread := seconds == WRONG).any():
            spelled = _spelled(column).filter(unread)
            self._format = self._format or _guess_format(spelled)
            if self._format:
                seconds = seconds.copy()
                seconds[unread] = _parse(spelled, self._format)
        return seconds


def _usual_instants(column: Column) -> np.ndarray:
    """Spare Python the times that can be neither Unix seconds nor ISO 8601: it would try each."""
    if (
        isinstance(column, pa.StringArray)
        and instants(column.drop_null()[:1]).min(initial=0) == WRONG
    ):
        other = pc.match_substring_regex(column, _OTHER_SPELLING).fill_null(False)
        return np.where(other, WRONG, instants(pc.if_else(other, NULL, column)))
    return instants(column)


def _spelled(column: Column) -> pa.Array:
    return texts(column)[0].cast(pa.string())


def _guess_format(spelled: pa.Array) -> str | None:
    """Find the format that reads the most values, unless two read as many differently."""
    from pandas.tseries.api import guess_datetime_format

    distinct = spelled.drop_null().unique()
    examples = distinct[:: len(distinct) // _TRIED + 1].to_pylist()
    with warnings.catch_warnings(action="ignore"):
        formats = {
            guess_datetime_format(text[:100], dayfirst=day_first)
            for text in examples
            for day_first in {not text[:4].isdecimal(), False}
        }
    candidates = [f for f in sorted(filter(None, formats)) if "%d" in f and "%m.%d.%Y" not in f]
    candidates += [
        f"{date}{separator}{year}{clock}"
        for date, separator in [("%d/%m", "/"), ("%m/%d", "/"), ("%d.%m", "."), ("%d-%b", "-")]
        for year in ("%y", "%Y")
        for clock in ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")
    ] + ["%d/%b/%Y:%H:%M:%S %z"]
    candidates = [
        f for f in candidates if (_parse(pa.array(examples, pa.string()), f) > WRONG).any()
    ]
    readings = {candidate: _parse(distinct, candidate) for candidate in candidates}
    ranked = sorted(readings, key=lambda candidate: np.sum(readings[candidate] == WRONG))
    for other in ranked[1:]:
        best, rival = readings[ranked[0]], readings[other]
        if np.sum(best == WRONG) == np.sum(rival == WRONG) and (best != rival).any():
            example = distinct[int(np.argmax(best != rival))].as_py()
            message = (
                f"the time {example!r} can be read in two ways: "
                f"pass --time-format '{ranked[0]}' or --time-format '{other}'"
            )
            raise OptionsNeededError([Need(message, {"time_format": ranked[0]})])
    return ranked[0] if ranked else None


def _parse(spelled: pa.Array, time_format: str) -> np.ndarray:
    """Parse each second once, however many of its fractions there are."""
    import pandas as pd

    spelled, microseconds = _without_fractions(spelled, time_format)
    encoded = spelled.dictionary_encode(null_encoding="encode")
    distinct = encoded.dictionary.to_numpy(zero_copy_only=False)
    try:
        times = pd.to_datetime(distinct, format=time_format, errors="coerce", utc=True)
    except ValueError as error:
        raise SettingsError(f"--time-format: {error}") from None
    ticks = times.as_unit("us").asi8.take(index := encoded.indices.to_numpy())
    return np.where(times.isna().take(index), WRONG, (ticks + microseconds) / 1e6)


def _without_fractions(spelled: pa.Array, time_format: str) -> tuple[pa.Array, np.ndarray | int]:
    """Write as 0 the fraction of a second that ends a time, and give its microseconds."""
    if not (found := _FRACTION.search(time_format)):
        return spelled, 0
    mark = pa.scalar(found[1])
    parts = pc.split_pattern(spelled.fill_null(NOTHING), found[1], max_splits=1, reverse=True)
    ends = parts.offsets.to_numpy()
    heads, tails = parts.values.take(ends[:-1]), parts.values.take(ends[1:] - 1)
    is_fraction = (np.diff(ends) == 2) & (byte_lengths(tails) <= 9)
    is_fraction &= np.asarray(pc.ascii_is_decimal(tails))
    digits = pc.ascii_rpad(only(tails, is_fraction).fill_null(NOTHING), 9, "0")
    whole = pc.binary_join_element_wise(heads, _ZERO, mark)
    return pc.if_else(is_fraction, whole, spelled), digits.cast(pa.int64()).to_numpy() // 1000
