"""gRPC's status codes as the HTTP statuses that gRPC itself pairs them with."""

_CODES = {
    "OK": 200,
    "CANCELLED": 499,
    "UNKNOWN": 500,
    "INVALID_ARGUMENT": 400,
    "DEADLINE_EXCEEDED": 504,
    "NOT_FOUND": 404,
    "ALREADY_EXISTS": 409,
    "PERMISSION_DENIED": 403,
    "RESOURCE_EXHAUSTED": 429,
    "FAILED_PRECONDITION": 400,
    "ABORTED": 409,
    "OUT_OF_RANGE": 400,
    "UNIMPLEMENTED": 501,
    "INTERNAL": 500,
    "UNAVAILABLE": 503,
    "DATA_LOSS": 500,
    "UNAUTHENTICATED": 401,
}
_BY_SPELLING = (
    {name.replace("_", ""): status for name, status in _CODES.items()}
    | {str(number): status for number, status in enumerate(_CODES.values())}
    | {"CANCELED": 499}
)


def http_status(code: object) -> int | None:
    """Translate a code given as `4`, `DEADLINE_EXCEEDED` or `DeadlineExceeded`."""
    return _BY_SPELLING.get(str(code).upper().replace("_", ""))
