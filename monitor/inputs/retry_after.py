"""Read the `Retry-After` header. The client imports this module."""

from contextlib import suppress
from datetime import UTC
from email.utils import parsedate_to_datetime
from typing import Any

LONGEST = 1e9


def seconds(header: object, now: float) -> float | None:
    """The wait that a number of seconds or an HTTP date asks for, or None if it asks for none."""
    with suppress(TypeError, ValueError, OverflowError):
        try:
            wait = float(header)  # type: ignore[arg-type]
        except ValueError:
            moment = parsedate_to_datetime(str(header))
            wait = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() - now
        return min(wait, LONGEST) if wait > 0 else None
    return None


def of_headers(headers: Any) -> float | str | None:
    """The header's value. Azure and OpenAI give milliseconds in one of their own too."""
    with suppress(TypeError, ValueError):
        return float(headers.get("retry-after-ms")) / 1000
    return headers.get("retry-after")


def of_exception(error: Any) -> float | str | None:
    """Find the header on an exception of urllib, requests, httpx, aiohttp or an SDK."""
    with suppress(Exception):  # it has no headers, or they are a property that raises
        response = getattr(error, "response", None)
        return of_headers(getattr(response, "headers", None) or error.headers)
    return None
