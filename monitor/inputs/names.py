"""The fields of a call, and the other ways in which people spell them."""

import re
from collections.abc import Iterable
from functools import lru_cache

from monitor.inputs.calls import CALL, CONTEXT_PREFIX
from monitor.inputs.units import SPELLINGS

FIELDS = frozenset([*CALL.names, "bytes", "error"]).union(*SPELLINGS.values())

_LONGEST = 64
_PUNCTUATION = re.compile(r"[\W_]")
_MILLISECONDS = re.compile(r"(in)?milli(second)?s$")
_SECONDS = re.compile(r"(in)?(seconds|secs?)$")


def is_field(name: str) -> bool:
    """Tell whether this is a field's own name."""
    return name in FIELDS or name.startswith(CONTEXT_PREFIX)


def bare(name: str) -> str:
    """Drop a name's case and punctuation, and shorten its unit."""
    letters = name.replace("µ", "u").casefold()
    letters = letters if letters.isalnum() else _PUNCTUATION.sub("", letters)
    if not letters.endswith(("s", "sec")):  # a body may hold millions of names
        return letters
    return _SECONDS.sub("s", _MILLISECONDS.sub("ms", letters))


BY_BARE_NAME = {bare(name): name for name in FIELDS}
SYNONYMS = {
    "servicename": "service",
    "serviceid": "service",
    "userid": "user",
    "datetime": "time",
    "success": "ok",
    "succeeded": "ok",
    "statuscode": "status",
    "httpstatus": "status",
    "canceled": "cancelled",
    "completiontokens": "output_tokens",
    "throughputkbps": "throughput",
}
_ANY_SPELLING = SYNONYMS | BY_BARE_NAME


def respellings(names: Iterable[str]) -> dict[str, str]:
    """Give the field of each name that is another spelling of one."""
    return {
        name: field
        for name in names
        if len(name) <= _LONGEST and not is_field(name) and (field := _ANY_SPELLING.get(bare(name)))
    }


@lru_cache(maxsize=64)
def closeness(name: str) -> tuple[bool, str]:
    """Order one field's other spellings, so that the last should win."""
    return bare(name) in BY_BARE_NAME, name
