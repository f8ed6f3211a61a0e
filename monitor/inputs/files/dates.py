"""Dates as people spell them."""

import warnings

import numpy as np
import pyarrow as pa

from monitor.errors import SettingsError
from monitor.inputs.columns import WRONG, Column, instants, texts
from monitor.inputs.files.needs import Need, OptionsNeededError

_TRIED = 20


class Dates:
    """Reads one file's times. The first that are not Unix seconds or ISO 8601 fix its format."""

    def __init__(self, time_format: str | None, usual: str | None = None) -> None:
        """`time_format` is that of every time. `usual` is tried in place of a guess."""
        self._stated, self._format = time_format, time_format or usual

    def read(self, column: Column) -> Column:
        """Return the column in a form that validation reads."""
        if not self._stated:
            seconds = instants(column)
            unread = seconds == WRONG
            if not unread.any():
                return pa.array(seconds, from_pandas=True)
        elif isinstance(column, pa.TimestampArray):
            return column
        spelled = texts(column)[0].cast(pa.string())
        if self._stated:
            seconds, unread = np.full(len(column), np.nan), np.asarray(spelled.is_valid())
        spelled = spelled.filter(unread)
        self._format = self._format or _guess_format(spelled)
        if not self._format:
            return column
        seconds = seconds.copy()
        seconds[unread] = _parse(spelled, self._format)
        if not (seconds == WRONG).any():
            return pa.array(seconds, from_pandas=True)
        # What stays unread keeps its text, for the rejection to quote.
        given = column if isinstance(column, list) else column.to_pylist()
        return [
            f"{text} (as {self._format})" if time == WRONG else None if time != time else time
            for time, text in zip(seconds.tolist(), given, strict=True)
        ]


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
    import pandas as pd

    try:
        times = pd.to_datetime(spelled.to_pandas(), format=time_format, errors="coerce", utc=True)
    except ValueError as error:
        raise SettingsError(f"--time-format: {error}") from None
    return np.nan_to_num(instants(pa.array(times)), nan=WRONG)
