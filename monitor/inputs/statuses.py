"""Outcomes as people write them: `UP`, `timed out`, `503 Service Unavailable`, an error's text."""

import re
from math import nan
from typing import Any, NamedTuple

import numpy as np

from monitor.inputs import grpc
from monitor.inputs.columns import WRONG, Column, numbers, read_each, truths
from monitor.inputs.values import some

UPGRADED, CLIENT_CLOSED = 101, 499
OUTCOME_FIELDS = ("ok", "status", "error", "cancelled", "caller_error", "no_upstream")

SUCCESS_WORDS = frozenset(
    [
        "ok",
        "okay",
        "up",
        "success",
        "succeeded",
        "successful",
        "pass",
        "passed",
        "healthy",
        "good",
        "complete",
        "completed",
        "done",
        "available",
        "online",
        "alive",
        "operational",
    ]
)
FAILURE_WORDS = frozenset(
    [
        "ko",
        "nok",
        "notok",
        "down",
        "fail",
        "failed",
        "failing",
        "failure",
        "error",
        "errored",
        "err",
        "exception",
        "unhealthy",
        "bad",
        "timeout",
        "timedout",
        "offline",
        "unreachable",
        "refused",
        "dead",
        "outage",
        "critical",
        "throttled",
        "ratelimited",
    ]
)
_VERDICTS = dict.fromkeys([*SUCCESS_WORDS, "true", "yes"], 1.0) | dict.fromkeys(
    [*FAILURE_WORDS, "false", "no"], 0.0
)
_NO_ERROR = SUCCESS_WORDS | {
    "",
    "false",
    "f",
    "no",
    "n",
    "none",
    "null",
    "nil",
    "na",
    "nan",
    "noerror",
}
_NUMBERED = re.compile(r"(?:HTTP(?:/[\d.]+)?[ _]?)?([1-5]\d\d)(?:[ :(-]+[a-z].*)?", re.IGNORECASE)
_PUNCTUATION = re.compile(r"[\W_]")


class Statuses(NamedTuple):
    codes: np.ndarray
    """NaN where there is none, as for a word that says only good or bad."""
    said_good: np.ndarray
    said_bad: np.ndarray


def statuses(column: Column) -> Statuses:
    """Read HTTP statuses, and words that stand in for them."""
    codes = numbers(column)
    if not some(worded := codes == WRONG):
        return Statuses(codes, worded, worded)
    said = np.where(worded, read_each(column, _verdict), nan)
    codes = np.where(worded, read_each(column, _code), codes)
    return Statuses(np.where(said >= 0, nan, codes), said > 0, said == 0)


def verdicts(column: Column) -> np.ndarray:
    """Read whether calls succeeded, as 1 or 0."""
    stated = truths(column)
    worded = stated == WRONG
    return np.where(worded, read_each(column, _verdict), stated) if some(worded) else stated


def errors(column: Column) -> np.ndarray:
    """Read 1 for an error's message, name or code, and 0 for what stands for none."""
    return read_each(column, _error)


def _word(value: Any) -> str:
    return _PUNCTUATION.sub("", str(value)[:100]).lower()


def _verdict(value: Any) -> float:
    return _VERDICTS[_word(value)] if isinstance(value, str | bool) else WRONG


def _code(value: Any) -> float:
    if not isinstance(value, str):
        return WRONG
    if numbered := _NUMBERED.fullmatch(value):
        return float(numbered[1])
    # gRPC's UNKNOWN is an error, but anyone else's is a check that did not run.
    word = _word(value)
    return (word.isalpha() and word != "unknown" and grpc.http_status(word)) or WRONG


def _error(value: Any) -> float:
    if isinstance(value, BaseException):
        return 1.0
    if isinstance(value, dict | list | bool):
        return float(bool(value))
    try:
        number = float(value)
    except ValueError:
        return float(_word(value) not in _NO_ERROR)
    if number != number or number == 200:
        return 0.0
    return float(number != 0) if number.is_integer() else WRONG  # a fraction is a measurement
