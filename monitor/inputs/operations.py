"""Name an operation after an HTTP request, with the ids in its path collapsed.

The client imports this module, so it may use only the standard library.
"""

import re
from functools import lru_cache

ID = "{id}"
LONGEST = 128
"""Characters in an operation's name. A longer one is cut, so that it cannot cost the call."""
_MOST_SEGMENTS = 8
LONGEST_TARGET = 1024  # bounds the caches

# Logs give these two to RE2, so they keep to the syntax that it shares with Python.
SUFFIX = r"\.[a-z][a-z0-9]{0,4}|:[a-z]{3,12}(?:[A-Z][a-z]{2,12}){0,3}"
"""An extension, or a custom method as in Google's `/jobs/42:cancel`."""
_VERSION = r"v[0-9]{1,3}(?:\.[0-9]{1,3}){0,2}"
# A word may hold a digit or two: v1, v2beta1, oauth2, k8s, ListObjectsV2.
_WORD = r"(?:[A-Za-z]{1,40}(?:[0-9]{1,2}(?:[a-z]+[0-9]?)?)?)?"
WORDS = rf"(?P<version>{_VERSION})|{_WORD}(?:[_.:$-]{_WORD})*"
"""What comes before a segment's suffix is an id, unless it has this form."""

_CREDENTIALS = re.compile(
    r"^([a-zA-Z][\w+.-]*://|//)?(?:[^/?#]*|[^/?#:]*:(?!\d+[?#])[^/]*)@"
)  # a careless password may hold ? or #
_METHOD = re.compile(r"[A-Za-z][A-Za-z-]{0,23}")
_ORIGIN = re.compile(r"^[a-zA-Z][\w+.-]*://[^/]*")
_SUFFIX = re.compile(rf"(?:{SUFFIX})\Z")
_WORDS = re.compile(WORDS)
_NUMERIC = re.compile(r"(?=.*\d)[\da-fA-F-]{6,}|[a-fA-F-]{16,}|(?:\D*+\d){4}.*")
_CAPITAL = re.compile(r"[A-Z]")


def without_secrets(url: str) -> str:
    """Cut the credentials, the query string and the fragment from a URL or an address."""
    url = _CREDENTIALS.sub(r"\1", url) if "@" in url else url
    return url.partition("?")[0].partition("#")[0]


def http_operation(method: str | None, target: str) -> str:
    """`GET /users/42?full=1` becomes `GET /users/{id}`. The target may be a whole URL."""
    return _from_path(method, without_secrets(target)[:LONGEST_TARGET])


def route_operation(method: str | None, template: str) -> str:
    """Name an operation after a route such as `/users/:id`, which is kept as it is written."""
    return _named(method, _ORIGIN.sub("", without_secrets(template)) or "/")


@lru_cache(maxsize=4096)
def _from_path(method: str | None, path: str) -> str:
    path = path[origin.end() :] if (origin := _ORIGIN.match(path)) else path
    segments = path.strip("/").split("/")
    return _named(method, "/" + "/".join(map(_collapsed, segments[:_MOST_SEGMENTS])))


def _named(method: str | None, path: str) -> str:
    return (f"{method.upper()} {path}" if method and _METHOD.fullmatch(method) else path)[:LONGEST]


@lru_cache(maxsize=4096)
def _collapsed(segment: str) -> str:
    """A name stays. What may be an id, a key or an address does not, but for its suffix."""
    if segment.isdigit() or "@" in segment:
        return ID
    segment = segment.partition(";")[0]  # as in `;jsessionid=`
    cut = found.start() if (found := _SUFFIX.search(segment)) else len(segment)
    return segment if _is_name(segment[:cut]) else ID + segment[cut:]


def _is_name(text: str) -> bool:
    if not (words := _WORDS.fullmatch(text)):
        return False
    # Half the letters of a random key are capitals, and about a fifth of those in camelCase.
    is_key = len(text) >= 20 and len(_CAPITAL.findall(text)) > 0.28 * len(text)
    return bool(words["version"] or not (is_key or _NUMERIC.fullmatch(text)))
