"""The table of outcomes: what an error's name or code says about a call.

An outcome is the fields that it gives the call. Where it amounts to an HTTP status it is that
status, so that `inputs.failure_statuses` applies. The client imports this module, so it may use
only the standard library.
"""

import re
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from http import HTTPStatus
from typing import Any

from monitor.inputs import grpc

Outcome = Mapping[str, Any]

SUCCESS: Outcome = {"ok": True}
FAILURE: Outcome = {"ok": False}
CALLER_ERROR: Outcome = {"caller_error": True}
CANCELLED: Outcome = {"cancelled": True}
THROTTLED: Outcome = {"status": 429}

NAMED = {
    "success": SUCCESS,
    "failure": FAILURE,
    "caller_error": CALLER_ERROR,
    "cancelled": CANCELLED,
}
"""The outcomes that a rule can set."""


def _each(names: str, outcome: Outcome) -> dict[str, Outcome]:
    return dict.fromkeys(names.lower().split(), outcome)


# Names lack their package and punctuation, and match with a final Error or Exception too, as do
# those of gRPC's codes. An error that is not here, such as any timeout, is a failure.
_ERRORS = {
    **{s.name.replace("_", "").lower(): {"status": s.value} for s in HTTPStatus if 400 <= s < 500},
    **_each("Cancelled Canceled Cancellation FutureCancelled", CANCELLED),
    **_each("OperationCanceled TaskCanceled", CANCELLED),  # .NET
    **_each("Abort AbortErr ErrCanceled UndErrAborted APIUserAbort", CANCELLED),  # JavaScript
    **_each("RateLimit RateLimited RateLimitExceeded InsufficientQuota", THROTTLED),
    **_each("Throttling Throttled SlowDown RequestLimitExceeded", THROTTLED),
    **_each("ProvisionedThroughputExceeded ServiceQuotaExceeded", THROTTLED),
    # A ValidationError is not here: it is as often about a malformed answer.
    **_each("InvalidRequest ValidationException ContextLengthExceeded", {"status": 400}),
    **_each("ContextWindowExceeded ContentPolicyViolation ContentFilter", {"status": 400}),
    **_each("ConditionalCheckFailed", {"status": 400}),
    **_each("AuthenticationError", {"status": 401}),  # .NET's AuthenticationException is TLS
    **_each("AccessDenied", {"status": 403}),
    **_each("ResourceNotFound NoSuchKey", {"status": 404}),
    **_each("RequestTooLarge", {"status": 413}),
    **_each("UnprocessableEntity", {"status": 422}),  # Python 3.13 renames it
    **_each("IntegrityError DataError ProgrammingError DuplicateKey", CALLER_ERROR),
    **_each("UniqueViolation ForeignKeyViolation NotNullViolation CheckViolation", CALLER_ERROR),
    **_each("UndefinedTable UndefinedColumn SerializationFailure DeadlockDetected", CALLER_ERROR),
    **_each("SQLIntegrityConstraintViolation SQLSyntaxError SQLData", CALLER_ERROR),
}

_JSON_RPC = {
    **_each("-32700 -32600 -32601 -32602", CALLER_ERROR),  # a bad request, method or parameter
    **_each("3", CALLER_ERROR),  # Ethereum: the contract reverted
    **_each("-32005 429", THROTTLED),  # Ethereum: limit exceeded
    **_each("-32800", CANCELLED),  # the Language Server Protocol
}

# The classes for bad data, constraints, credentials, names and syntax; conflicts between
# transactions; and an exception that the caller's own procedure raised.
_CALLERS_SQL_STATE = re.compile(r"(0A|2[1238]|3[DF]|4[24])[0-9A-Z]{3}|40001|40P01|P0001")
# The same mistakes, from databases that have codes of their own.
_CALLERS_CODES = {
    "mysql|mariadb": "1048 1054 1062 1064 1146 1213 1406 1451 1452",
    "mssql|microsoft.sql_server": "102 207 208 515 547 1205 2601 2627",
    "oracle|oracle.db": "ORA-00001 ORA-00060 ORA-00904 ORA-00942 ORA-01400 ORA-02291 ORA-02292",
    "mongodb": "112 121 11000",
    "redis": "WRONGTYPE NOSCRIPT",
}
_CODES_OF = {
    system: codes.split() for names, codes in _CALLERS_CODES.items() for system in names.split("|")
}
_NO_SQL_STATES = ("mssql", "microsoft.sql_server", "mongodb")  # theirs can have five digits too


def settle(status: Any, error: Outcome | None) -> Outcome:
    """Join a response's status, if one came, with the error that ended the call, if one did.

    A status from 400 up is the answer, since clients raise an error for a 404 too. But AWS
    throttles with a 400.
    """
    if status is None:
        return error or SUCCESS
    refused = isinstance(status, int) and status >= 400
    if error is None or (refused and (status, error) != (400, THROTTLED)):
        return {"status": status}
    return {"status": status, **error}


def of_error(name: str) -> Outcome | None:
    """Look up an error's type: `openai.RateLimitError`, `NOT_FOUND`, `503` or `-32602`."""
    return _of_error(name[-100:])  # bounds the cache


@lru_cache(maxsize=1024)
def _of_error(name: str) -> Outcome | None:
    if re.fullmatch(r"[45]\d\d", name):
        return {"status": int(name)}
    if name.startswith("-"):
        return of_json_rpc(name)
    whole = re.sub(r".*[.:$]|[\W_]", "", name).lower()
    stem = re.sub(r"(error|exception)$", "", whole)
    if known := _ERRORS.get(whole) or _ERRORS.get(stem):
        return known
    status = grpc.http_status(stem) if stem.isalpha() else None
    return {"status": status} if status and 400 <= status < 500 else None


def of_json_rpc(code: object) -> Outcome | None:
    """Look up the code in a JSON-RPC response's error."""
    return _JSON_RPC.get(str(code))


def of_database(code: object, system: object = None) -> Outcome | None:
    """Look up an SQL state, or a code of the database that `db.system.name` calls `system`."""
    is_state = system not in _NO_SQL_STATES and _CALLERS_SQL_STATE.fullmatch(str(code))
    return CALLER_ERROR if is_state or str(code) in _CODES_OF.get(str(system), ()) else None


def of_exception(error: BaseException) -> Outcome:
    """Class an exception by the code that it carries, else by its name or that of a base class."""
    if not isinstance(error, Exception):  # how asyncio, Trio and gevent unwind a task
        return CANCELLED
    named = next(filter(None, (of_error(kind.__name__) for kind in type(error).__mro__)), None)
    with suppress(Exception):  # its attributes may be properties that raise
        state = getattr(error, "sqlstate", None) or getattr(error, "pgcode", None)
        return settle(_status_of(error), of_database(state) or named or FAILURE)
    return named or FAILURE


def _status_of(error: Exception) -> int | None:
    """Find the status on an exception of urllib, requests, httpx, aiohttp, an SDK or gRPC."""
    for owner in error, getattr(error, "response", None):
        for name in "status", "status_code":
            if isinstance(status := getattr(owner, name, None), int) and 400 <= status <= 599:
                return status
    code = getattr(error, "code", None)
    return grpc.http_status(code().name) if callable(code) else None
