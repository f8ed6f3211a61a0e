"""The one path from input to valid calls. It works on columns, and rejects row by row."""

from functools import lru_cache
from math import nan
from operator import attrgetter
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from monitor.inputs import context, retry_after
from monitor.inputs.call_columns import NO_STATUS, CallColumns
from monitor.inputs.calls import (
    DEFAULT_USER,
    MAX_CONTEXT_KEYS,
    MAX_NAME_BYTES,
    NO_UPSTREAM,
    UNGROUPED,
    Batch,
    Rejection,
)
from monitor.inputs.columns import Names, as_columns, instants, numbers
from monitor.inputs.inspection import Inspection
from monitor.inputs.names import FIELDS
from monitor.inputs.statuses import CLIENT_CLOSED, UPGRADED, errors, statuses, verdicts
from monitor.inputs.units import IN_MILLISECONDS, looks_like_milliseconds
from monitor.inputs.values import NAN, NO, YES, Values, lone, missing, some, spread, where
from monitor.settings.inputs import InputsSettings

LAST_TIME = 1e10
"""Unix seconds in the year 2286. Milliseconds pass it in April 1970."""

MAX_WEIGHT = 1e6
_MAX_SIZE = 1e15
_STATUSES = 600
_LONGEST_STAND_IN = (MAX_NAME_BYTES - len(NO_UPSTREAM)) // 4  # a character takes up to 4 bytes
_DURATION = "from 0 to {:g} seconds"


def validate(
    data: Any, settings: InputsSettings, arrival: float | np.ndarray, user: str | None = None
) -> Batch:
    """Turn an Arrow table, a DataFrame, a dict of columns or a list of dicts into valid calls.

    `arrival`, one time for all rows or one for each, fills missing times and bounds future ones.
    `user` is the user of the rows that name none.
    """
    calls, rejections, warnings = valid_columns(data, settings, arrival, user)
    return Batch(calls.to_arrow(), rejections, warnings)


def valid_columns(
    data: Any, settings: InputsSettings, arrival: float | np.ndarray, user: str | None = None
) -> tuple[CallColumns, list[Rejection], tuple[str, ...]]:
    """The same, for calls that go straight to the engine: with the rejections and the warnings."""
    rows = Inspection(*as_columns(data))
    calls: dict[str, Any] = {"service": rows.names("service"), "user": rows.names("user")}
    group = {"group": rows.names("group")} if "group" in rows.columns else {}
    if some(unserved := rows.flag("no_upstream")):
        named = CallColumns({"group": None} | calls | group, rows.count)
        calls["service"] = _with_stand_ins(named, spread(unserved, rows.count))
    rows.reject(_unnamed(calls["service"]), "missing_service", "service is missing")
    if some(_unnamed(calls["user"])):
        calls["user"] = _with_default(calls["user"], user or DEFAULT_USER)

    time = rows.seconds("time", instants, LAST_TIME, "Unix seconds or RFC 3339")
    calls["time"] = where(time <= arrival, time, np.float64(arrival))
    outcome, untimed, cancelled = _outcome(rows, settings, unserved)
    longest, succeeded = settings.max_response_time, outcome["succeeded"]
    seconds = rows.seconds("response_time", numbers, longest, _DURATION, untimed, cancelled)
    calls["response_time"] = seconds
    calls |= outcome
    if some(absent := missing(seconds)):
        rows.reject(
            succeeded & absent & ~untimed,
            "missing_response_time",
            "response_time is missing or NaN, and the call did not fail",
        )
    if rows.has("first_token"):
        calls["first_token"] = rows.seconds("first_token", numbers, longest, _DURATION)
    if rows.has("retry_after"):
        most, unread = retry_after.LONGEST, ~rows.failed
        calls["retry_after"] = rows.seconds("retry_after", numbers, most, "seconds", unread)
    calls |= group | _optional(rows, seconds)
    if some(time > arrival):
        calls["ahead"] = np.fmax(time - arrival, 0)

    valid = CallColumns(calls, rows.count)
    doubtful = "response_time" in rows.columns and looks_like_milliseconds(seconds, succeeded)
    if rows.rejections:
        valid = valid.filter(rows.kept)
        rows.rejections.sort(key=attrgetter("row"))
    return valid, rows.rejections, (IN_MILLISECONDS,) * doubtful + tuple(rows.warnings)


def _with_stand_ins(calls: CallColumns, unserved: np.ndarray) -> pa.Array:
    names = pc.utf8_slice_codeunits(calls.texts("group").cast(pa.string()), 0, _LONGEST_STAND_IN)
    stand_ins = pc.binary_join_element_wise(names.fill_null(UNGROUPED), NO_UPSTREAM, "")
    return pc.if_else(unserved, stand_ins, calls.texts("service").cast(pa.string()))


def _outcome(
    rows: Inspection, settings: InputsSettings, unserved: Values
) -> tuple[dict[str, Values], Values, Values]:
    """Settle `ok`: by a flag, else as given, else by `status` and `error`.

    It also marks the untimed and the cancelled calls.
    """
    cancelled, mistaken = rows.flag("cancelled"), rows.flag("caller_error")
    untimed, (stated, succeeded) = rows.flag("untimed"), _stated(rows)
    bad = erred = _erred(rows, stated)
    good, columns = ~erred, {}
    if "status" in rows.columns:
        codes, said_bad = _statuses(rows, stated | erred | cancelled | mistaken | unserved)
        columns["status"] = codes
        by_status = outcomes(settings.failure_statuses, settings.success_statuses)[codes]
        # An error beside a status from 400 up only describes it.
        bad = (by_status == 0) | said_bad | (erred & (codes < 400))
        good = (by_status == 1) & ~bad
        untimed = untimed | (codes == UPGRADED)
        cancelled = cancelled | ((codes == CLIENT_CLOSED) & ~(good | bad | stated | mistaken))
    good, bad = where(stated, succeeded, good), where(stated, stated ^ succeeded, bad)
    if some(flagged := cancelled | mistaken | unserved) or some(untimed):
        cancelled = cancelled & ~unserved
        flags = {
            "cancelled": cancelled,
            "caller_error": mistaken & ~(cancelled | unserved),
            "untimed": untimed,
            "no_upstream": unserved,
        }
        columns |= {name: flag for name, flag in flags.items() if some(flag)}
        good, bad = good & ~flagged, (bad & ~flagged) | unserved
    rows.failed = bad | cancelled
    return {"succeeded": good, "failed": bad, **columns}, untimed, cancelled


def _stated(rows: Inspection) -> tuple[Values, Values]:
    """Mark the rows that have `ok`, and those in which it is true."""
    if (given := rows.columns.get("ok")) is None:
        return NO, NO
    if isinstance(given, pa.BooleanArray) and not given.null_count:
        return YES, given.to_numpy(zero_copy_only=False)
    stated = lone(verdicts(given))
    rows.reject(stated < 0, "bad_ok", "ok must be true or false", "ok")
    return stated >= 0, stated > 0


def _erred(rows: Inspection, stated: Values) -> Values:
    if "error" not in rows.columns:
        return NO
    said = lone(errors(rows.columns["error"]))
    rows.reject((said < 0) & ~stated, "bad_error", "error must be text or a code", "error")
    return said > 0


def _statuses(rows: Inspection, settled: Values) -> tuple[Values, Values]:
    """Read the codes, and mark words of failure. An odd status costs only an unsettled row."""
    status, _, said_bad = map(lone, statuses(rows.columns["status"]))
    usable = (status == 0) | ((status >= 100) & (status < _STATUSES))
    codes = np.int16(where(usable, status, NO_STATUS))
    if some(odd := (codes != status) | ~usable):
        message = "status must be an HTTP status, 0, or a word such as up or down"
        rows.reject(odd & ~missing(status) & ~settled, "bad_status", message, "status")
        codes = where(odd, np.int16(NO_STATUS), codes)
    return codes, said_bad


@lru_cache(maxsize=16)
def outcomes(failures: tuple[int | str, ...], successes: tuple[int | str, ...]) -> np.ndarray:
    """Tabulate each status as 1, 0 or NaN for neither. The last entry stands for no status."""
    table = np.ones(_STATUSES + 1)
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


def _optional(rows: Inspection, seconds: Values) -> dict[str, Any]:
    given, calls = rows.columns, {}
    if "throughput" in given or "bytes" in given:
        throughput = rows.between("throughput", 0, _MAX_SIZE)
        if "bytes" in given:
            kilobits = rows.between("bytes", 0, _MAX_SIZE) / 125
            derived = np.minimum(kilobits / where(seconds > 1e-9, seconds, NAN), _MAX_SIZE)
            # An empty response says nothing about the speed of the line.
            throughput = where(missing(throughput) & (kilobits > 0), derived, throughput)
        calls["throughput"] = throughput
    if "latitude" in given or "longitude" in given:
        latitude, longitude = (
            rows.between("latitude", -90, 90),
            rows.between("longitude", -180, 180),
        )
        if some(half := missing(latitude) != missing(longitude)):
            latitude, longitude = where(half, NAN, latitude), where(half, NAN, longitude)
        calls["latitude"], calls["longitude"] = latitude, longitude
    if "context" in given or not given.keys() <= FIELDS:  # the others are `context.KEY`
        calls["context"], wrong = context.contexts(given)
        rows.reject(
            wrong,
            "bad_context",
            f"context must map at most {MAX_CONTEXT_KEYS} names to numbers or labels, "
            f"each of at most {MAX_NAME_BYTES} bytes",
        )
    if "weight" in given:
        calls["weight"] = rows.between("weight", 1 / MAX_WEIGHT, MAX_WEIGHT)
    for field in ("id", "operation"):
        if field in given:
            calls[field] = rows.names(field)
    if "output_tokens" in given:
        calls["output_tokens"] = rows.between("output_tokens", 0, _MAX_SIZE)
    return calls


def _unnamed(names: Names) -> Values:
    if isinstance(names, pa.Array):
        return np.asarray(names.is_null()) if names.null_count else NO
    return YES if names is None else NO


def _with_default(names: Names, default: str) -> Names:
    if isinstance(names, pa.Array) and names.null_count < len(names):
        return names.cast(pa.string()).fill_null(default)
    return default
