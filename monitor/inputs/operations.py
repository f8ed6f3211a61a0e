"""Name an operation after an HTTP request, with the ids in its path collapsed."""

import re
from functools import lru_cache

from monitor.inputs.mapping import without_secrets

ID = "{id}"
MOST_SEGMENTS, LONGEST_SEGMENT = 8, 48

_ORIGIN = re.compile(r"^[a-zA-Z][\w+.-]*://[^/]*")
_WORDS = re.compile(r"[A-Za-z_.:$-]*")
# Words that hold a digit or two: v1, v2beta1, oauth2, s3, k8s, grpc.health.v1.Health.
_NUMBERED_WORDS = re.compile(r"([A-Za-z$]+(\d{1,2}([a-z]+\d?)?)?([_.:-]|$))+|v\d+(\.\d+)*")
_HEXADECIMAL = re.compile(r"(?=.*\d)[\da-fA-F-]{6,}|[a-fA-F-]{16,}")
_EXTENSION = re.compile(r"(\.[a-z][a-z\d]{0,4})?$")


@lru_cache(maxsize=4096)
def http_operation(method: str | None, target: str) -> str:
    """`GET /users/42?full=1` becomes `GET /users/{id}`. The target may be a whole URL."""
    segments = _ORIGIN.sub("", without_secrets(target)).strip("/").split("/")
    path = "/".join(map(_collapsed, segments[:MOST_SEGMENTS]))
    return f"{method[:LONGEST_SEGMENT].upper()} /{path}" if method else f"/{path}"


def _collapsed(segment: str) -> str:
    """A name stays. What may be an id, a key or an address does not, but for its extension."""
    if len(segment) > LONGEST_SEGMENT:
        return ID
    stem, extension = _EXTENSION.split(segment, maxsplit=1)[:2]
    is_name = _WORDS.fullmatch(stem) or (
        len(re.findall(r"\d", stem)) <= 3 and _NUMBERED_WORDS.fullmatch(stem)
    )
    if is_name and not _HEXADECIMAL.fullmatch(stem):
        return segment
    return ID if "@" in segment else ID + (extension or "")
