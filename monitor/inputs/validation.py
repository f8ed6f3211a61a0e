"""The one path from input to valid calls. It works on columns, and rejects row by row."""

import reprlib
from collections.abc import Callable
from functools import lru_cache
from math import nan
from operator import attrgetter
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from monitor.inputs import context, retry_after
from monitor.inputs.calls import (
    DEFAULT_USER,
    MAX_CONTEXT_KEYS,
    MAX_NAME_BYTES,
    NO_UPSTREAM,
    UNGROUPED,
    Batch,
    Rejection,
)
from monitor.inputs.columns import (
    Column,
    as_columns,
    byte_lengths,
    instants,
    numbers,
    per_row,
    texts,
    truths,
    value_at,
)
from monitor.inputs.statuses import CLIENT_CLOSED, UPGRADED, errors, statuses, verdicts
from monitor.inputs.units import IN_MILLISECONDS, SPELLINGS, looks_like_milliseconds
from monitor.settings.inputs import InputsSettings

LAST_TIME = 1e10
"""Unix seconds in the year 2286. Milliseconds pass it in April 1970."""

MAX_WEIGHT = 1e6
_MAX_SIZE = 1e15
_NO_STATUS = 600
_QUOTED = 10_000  # rows of a batch with one fault; quoting a value costs more than learning a call
_LONGEST_STAND_IN = (MAX_NAME_BYTES - len(NO_UPSTREAM)) // 4  # a character takes up to 4 bytes


def validate(
    data: Any, settings: InputsSettings, arrival: float | np.ndarray, user: str | None = None
) -> Batch:
    """Turn an Arrow table, a DataFrame, a dict of columns or a list of dicts into valid calls.

    `arrival`, one time for all rows or one for each, fills missing times and bounds future ones.
    `user` is the user of the rows that name none.
    """
    rows = _Rows(*as_columns(data))
    calls = {"service": rows.names("service"), "user": rows.names("user")}
    group = {"group": rows.names("group")} if "group" in rows.columns else {}
    if (unserved := rows.flag("no_upstream")).any():
        stand_ins = _stand_ins(group.get("group", pa.scalar(UNGROUPED)))
        calls["service"] = pc.if_else(unserved, stand_ins, calls["service"].cast(pa.string()))
    if calls["service"].null_count:
        rows.reject(np.asarray(calls["service"].is_null()), "missing_service", "service is missing")
    if calls["user"].null_count:
        calls["user"] = _with_default(calls["user"], user or DEFAULT_USER)

    time = rows.seconds("time", instants, LAST_TIME, "Unix seconds or RFC 3339")
    calls["time"] = _floats(np.fmin(time, arrival))
    outcome, untimed = _outcome(rows, settings, unserved)
    longest = settings.max_response_time
    expected = f"from 0 to {longest:g} seconds"
    seconds = rows.seconds(
        "response_time", numbers, longest, expected, untimed, outcome.get("cancelled")
    )
    calls |= {"response_time": _floats(seconds), **outcome}
    if calls["response_time"].null_count:
        succeeded = np.asarray(calls["ok"].fill_null(False))
        rows.reject(
            succeeded & np.isnan(seconds) & ~untimed,
            "missing_response_time",
            "response_time is missing or NaN, and the call did not fail",
        )
    if not rows.columns.keys().isdisjoint(SPELLINGS["first_token"]):
        calls["first_token"] = _floats(rows.seconds("first_token", numbers, longest, expected))
    if not rows.columns.keys().isdisjoint(SPELLINGS["retry_after"]):
        waits = rows.seconds("retry_after", numbers, retry_after.LONGEST, "seconds", ~rows.failed)
        calls["retry_after"] = _floats(waits)
    calls |= group | _optional(rows, seconds)
    if (time > arrival).any():
        calls["ahead"] = _floats(np.fmax(time - arrival, 0))

    valid = pa.RecordBatch.from_arrays(list(calls.values()), list(calls))
    doubtful = "response_time" in rows.columns and looks_like_milliseconds(seconds, calls["ok"])
    return Batch(
        valid.filter(rows.kept) if rows.rejections else valid,
        sorted(rows.rejections, key=attrgetter("row")),
        (IN_MILLISECONDS,) * doubtful + tuple(rows.warnings),
    )


class _Rows:
    """The columns under inspection, and the first fault of each row."""

    def __init__(self, columns: dict[str, Column], count: int) -> None:
        self.columns = columns
        self.count = count
        self.rejections: list[Rejection] = []
        self.kept = np.ones(count, bool)
        self.warnings: dict[str, None] = {}
        self.failed = np.zeros(count, bool)
        """Marks the calls that failed or were given up, since to reject one would raise trust."""

    def reject(self, wrong: np.ndarray, reason: str, message: str, shown: str = "") -> None:
        """Refuse the marked rows. The message ends with their value in the column `shown`."""
        if not wrong.any():
            return
        rows = np.flatnonzero(wrong & self.kept).tolist()
        self.kept &= ~wrong
        quoted = rows[:_QUOTED] if shown else []
        for row in quoted:
            value = _quote(value_at(self.columns[shown], row))
            self.rejections.append(Rejection(row, reason, f"{message}, not {value}"))
        self.rejections += [Rejection(row, reason, message) for row in rows[len(quoted) :]]

    def doubt(self, wrong: np.ndarray, field: str, message: str, shown: str = "") -> None:
        """Refuse the rows with a wrong detail, but for failed calls, which do without it."""
        if (wrong & self.failed).any():
            self.warnings[f"failed calls are kept without their {field} if it is unusable"] = None
        self.reject(wrong & ~self.failed, f"bad_{field}", message, shown or field)

    def names(self, field: str) -> pa.Array:
        """Read a column of names, in which an empty one is missing."""
        if field not in self.columns:
            return pa.nulls(self.count, pa.string())
        names, wrong = texts(self.columns[field])
        if wrong is not None:
            self.reject(wrong, f"bad_{field}", f"{field} must be text", field)
        encoded = isinstance(names, pa.DictionaryArray)
        sizes = byte_lengths(names.dictionary if encoded else names)
        if sizes.min(initial=1) > 0 and sizes.max(initial=0) <= MAX_NAME_BYTES:
            return names
        if encoded:
            sizes = per_row(names, sizes)
        self.reject(
            sizes > MAX_NAME_BYTES, "name_too_long", f"{field} is over {MAX_NAME_BYTES} bytes long"
        )
        # Decoded only now, so that one huge entry is never copied to many rows.
        usable = (sizes > 0) & (sizes <= MAX_NAME_BYTES)
        return names.take(pa.array(np.arange(self.count), mask=~usable)).cast(pa.string())

    def between(self, field: str, low: float, high: float) -> np.ndarray:
        """Read a column of numbers within a range."""
        if field not in self.columns:
            return np.full(self.count, nan)
        values = numbers(self.columns[field])
        wrong = (values < low) | (values > high)
        if not wrong.any():
            return values
        self.doubt(wrong, field, f"{field} must be from {low:g} to {high:g}")
        return np.where(wrong, nan, values)

    def flag(self, field: str) -> np.ndarray:
        """Read a column of truths, in which a missing one is false."""
        if field not in self.columns:
            return np.zeros(self.count, bool)
        stated = truths(self.columns[field])
        self.reject(stated < 0, f"bad_{field}", f"{field} must be true or false", field)
        return stated > 0

    def seconds(
        self,
        field: str,
        read: Callable[[Column], np.ndarray],
        most: float,
        expected: str,
        unread: np.ndarray | None = None,
        capped: pa.Array | None = None,
    ) -> np.ndarray:
        """Read a field from the first of its spellings that each row has, in seconds.

        The rows marked `unread` get none, and those that are `capped` get at most `most`.
        """
        merged = None
        for name, per_second in SPELLINGS[field].items():
            if name not in self.columns:
                continue
            column = self.columns[name]
            values = read(column)
            if per_second != 1 and not _has_own_unit(column):
                values = values / per_second
            if unread is not None and unread.any():
                values = np.where(unread, nan, values)
            if capped is not None:
                values = np.where(capped.is_valid(), np.minimum(values, most), values)
            wrong = (values < 0) | (values > most)
            if merged is not None:
                wrong &= np.isnan(merged)
            if wrong.any():
                message = f"{field} must be {expected} (milliseconds go in {field}_ms)"
                self.doubt(wrong, field, message, name)
                values = np.where(wrong, nan, values)
            merged = values if merged is None else np.where(np.isnan(merged), values, merged)
        return np.full(self.count, nan) if merged is None else merged


def _stand_ins(groups: pa.Array | pa.Scalar) -> pa.Array | pa.Scalar:
    names = pc.utf8_slice_codeunits(groups.cast(pa.string()), 0, _LONGEST_STAND_IN)
    return pc.binary_join_element_wise(pc.fill_null(names, UNGROUPED), NO_UPSTREAM, "")


def _outcome(
    rows: _Rows, settings: InputsSettings, unserved: np.ndarray
) -> tuple[dict[str, pa.Array], np.ndarray]:
    """Settle `ok`: by a flag, else as given, else by `status` and `error`. Mark untimed calls."""
    cancelled, mistaken, untimed = map(rows.flag, ("cancelled", "caller_error", "untimed"))
    flagged = cancelled | mistaken | unserved
    given = rows.columns.get("ok")
    is_whole = isinstance(given, pa.BooleanArray) and not given.null_count
    if is_whole and "status" not in rows.columns and not (flagged | untimed).any():
        rows.failed = ~np.asarray(given)
        return {"ok": given}, untimed

    stated, succeeded = _stated(rows)
    erred = _erred(rows, stated)
    good, bad, columns = ~erred, erred, {}
    if "status" in rows.columns:
        codes, said_bad = _statuses(rows, stated | erred | flagged)
        missing = codes == _NO_STATUS
        columns["status"] = pa.array(codes, mask=missing if missing.any() else None)
        by_status = outcomes(settings.failure_statuses, settings.success_statuses)[codes]
        # An error beside a status from 400 up only describes it.
        bad = (by_status == 0) | said_bad | (erred & (missing | (codes < 400)))
        good = (by_status == 1) & ~bad
        untimed |= codes == UPGRADED
        cancelled |= (codes == CLIENT_CLOSED) & ~(good | bad | stated | mistaken)
    cancelled &= ~unserved
    mistaken &= ~(cancelled | unserved)
    by_flag = cancelled | mistaken | unserved
    good = (succeeded | (good & ~stated)) & ~by_flag
    bad = ((stated & ~succeeded) | (bad & ~stated)) & ~by_flag | unserved
    rows.failed, judged = bad | cancelled, good | bad
    flags = {
        "cancelled": cancelled,
        "caller_error": mistaken,
        "untimed": untimed,
        "no_upstream": unserved,
    }
    columns |= {name: pa.array(flag, mask=~flag) for name, flag in flags.items() if flag.any()}
    return {"ok": pa.array(good, mask=None if judged.all() else ~judged), **columns}, untimed


def _stated(rows: _Rows) -> tuple[np.ndarray, np.ndarray]:
    """Mark the rows that have `ok`, and those in which it is true."""
    if "ok" not in rows.columns:
        return np.zeros(rows.count, bool), np.zeros(rows.count, bool)
    stated = verdicts(rows.columns["ok"])
    rows.reject(stated < 0, "bad_ok", "ok must be true or false", "ok")
    return stated >= 0, stated > 0


def _erred(rows: _Rows, stated: np.ndarray) -> np.ndarray:
    if "error" not in rows.columns:
        return np.zeros(rows.count, bool)
    said = errors(rows.columns["error"])
    rows.reject((said < 0) & ~stated, "bad_error", "error must be text or a code", "error")
    return said > 0


def _statuses(rows: _Rows, settled: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Read the codes, and mark words of failure. An odd status costs only an unsettled row."""
    status, _, said_bad = statuses(rows.columns["status"])
    usable = (status == 0) | ((status >= 100) & (status < 600))
    codes = np.where(usable, status, _NO_STATUS).astype(np.int16)
    if (odd := (codes != status) | ~usable).any():
        message = "status must be an HTTP status, 0, or a word such as up or down"
        rows.reject(odd & ~np.isnan(status) & ~settled, "bad_status", message, "status")
        codes[odd] = _NO_STATUS
    return codes, said_bad


@lru_cache(maxsize=16)
def outcomes(failures: tuple[int | str, ...], successes: tuple[int | str, ...]) -> np.ndarray:
    """Tabulate each status as 1, 0 or NaN for neither. The last entry stands for no status."""
    table = np.ones(_NO_STATUS + 1)
    table[0] = table[400:600] = nan
    rules = [(status, 0.0) for status in failures] + [(status, 1.0) for status in successes]
    for status, outcome in sorted(rules, key=lambda rule: isinstance(rule[0], int)):
        if isinstance(status, int):
            table[status] = outcome
        else:
            table[int(status[0]) * 100 :][:100] = outcome
            if table[CLIENT_CLOSED] == 1:  # a caller that gave up had no success
                table[CLIENT_CLOSED] = nan
    return table


def _optional(rows: _Rows, seconds: np.ndarray) -> dict[str, pa.Array]:
    given, calls = rows.columns, {}
    if "throughput" in given or "bytes" in given:
        throughput = rows.between("throughput", 0, _MAX_SIZE)
        if "bytes" in given:
            kilobits = rows.between("bytes", 0, _MAX_SIZE) / 125
            derived = np.minimum(kilobits / np.where(seconds > 1e-9, seconds, nan), _MAX_SIZE)
            # An empty response says nothing about the speed of the line.
            throughput = np.where(np.isnan(throughput) & (kilobits > 0), derived, throughput)
        calls["throughput"] = _floats(throughput)
    if "latitude" in given or "longitude" in given:
        latitude, longitude = (
            rows.between("latitude", -90, 90),
            rows.between("longitude", -180, 180),
        )
        if (half := np.isnan(latitude) != np.isnan(longitude)).any():
            latitude, longitude = np.where(half, nan, latitude), np.where(half, nan, longitude)
        calls["latitude"], calls["longitude"] = _floats(latitude), _floats(longitude)
    if any(name.partition(".")[0] == "context" for name in given):
        calls["context"], wrong = context.contexts(given)
        rows.reject(
            wrong,
            "bad_context",
            f"context must map at most {MAX_CONTEXT_KEYS} names to numbers or labels, "
            f"each of at most {MAX_NAME_BYTES} bytes",
        )
    if "weight" in given:
        calls["weight"] = _floats(rows.between("weight", 1 / MAX_WEIGHT, MAX_WEIGHT))
    for field in ("id", "operation"):
        if field in given:
            calls[field] = rows.names(field)
    if "output_tokens" in given:
        calls["output_tokens"] = _floats(rows.between("output_tokens", 0, _MAX_SIZE))
    return calls


def _with_default(names: pa.Array, default: str) -> pa.Array:
    if names.null_count == len(names):
        return pa.DictionaryArray.from_arrays(np.zeros(len(names), np.int32), [default], safe=False)
    return names.cast(pa.string()).fill_null(default)


def _floats(values: np.ndarray) -> pa.Array:
    """Wrap numbers without a copy, with NaN as null."""
    missing = np.isnan(values)
    validity = pa.py_buffer(np.packbits(~missing, bitorder="little")) if missing.any() else None
    buffers = [validity, pa.py_buffer(np.ascontiguousarray(values))]
    return pa.Array.from_buffers(pa.float64(), len(values), buffers)


def _has_own_unit(column: Column) -> bool:
    return isinstance(column, pa.TimestampArray | pa.DurationArray)


def _quote(value: Any) -> str:
    try:
        return reprlib.repr(value)
    except ValueError:  # an integer of thousands of digits
        return "a huge number"
