"""nginx's access log as JSON, with one call for each attempt at an upstream server."""

import re
from datetime import datetime
from typing import Any, NamedTuple

from monitor.inputs.mapping import Mapper
from monitor.inputs.rows import Malformed, decode_json

LOG_FORMAT = """\
log_format trustmon escape=json
    '{"msec":"$msec","host":"$host","uri":"$uri","proxy_host":"$proxy_host",'
    '"upstream_addr":"$upstream_addr","upstream_status":"$upstream_status",'
    '"upstream_response_time":"$upstream_response_time",'
    '"upstream_response_length":"$upstream_response_length"}';
access_log /var/log/nginx/trustmon.log trustmon;"""

_REDIRECT = " : "
_BETWEEN_ATTEMPTS = re.compile(", | : ")
_NEEDED = "msec, upstream_addr, upstream_status and upstream_response_time"


class _Attempt(NamedTuple):
    address: str
    status: int
    seconds: float | None
    size: float | None


def line_rows(line: bytes, mapper: Mapper) -> list[Any]:
    """Return a call for each upstream server that the request tried."""
    fields = decode_json(line)
    if not isinstance(fields, dict) or "upstream_addr" not in fields:
        return [Malformed(f"not a JSON log line with {_NEEDED}")]
    if fields["upstream_addr"] in (None, "", "-"):
        return []
    try:
        attempts, ended = _attempts(fields), _logged(fields)
    except (KeyError, TypeError, ValueError, OverflowError):
        return [Malformed(f"one of {_NEEDED} is missing or unreadable")]
    # $proxy_host names only the last upstream block, which is the one after any redirect.
    grouped = str(fields["upstream_addr"]).rpartition(_REDIRECT)[2].count(", ") + 1
    block, calls = fields.get("proxy_host"), []
    for later, attempt in enumerate(reversed(attempts)):
        call = {
            "service": attempt.address,
            "time": ended,
            "response_time_s": attempt.seconds,
            "status": attempt.status,
            "bytes": attempt.size,
        }
        if block and block not in ("-", attempt.address) and later < grouped:
            call["group"] = block
        ended -= attempt.seconds or 0
        # With every server marked down, nginx logs the block's name in place of an address.
        if ":" in attempt.address and mapper.apply(call, fields):
            calls.append(call)
    return calls[::-1]


def _attempts(fields: dict[str, Any]) -> list[_Attempt]:
    def split(name: str) -> list[str]:
        return _BETWEEN_ATTEMPTS.split(str(fields[name]))

    def numbers(name: str) -> list[float | None]:
        return [None if part in ("-", "") else float(part) for part in split(name)]

    addresses = split("upstream_addr")
    statuses = [int(status or 0) for status in numbers("upstream_status")]
    has_sizes = "upstream_response_length" in fields
    sizes = numbers("upstream_response_length") if has_sizes else [None] * len(addresses)
    columns = addresses, statuses, numbers("upstream_response_time"), sizes
    return [_Attempt(*values) for values in zip(*columns, strict=True)]


def _logged(fields: dict[str, Any]) -> float:
    if "msec" in fields:
        return float(fields["msec"])
    return datetime.fromisoformat(fields["time_iso8601"]).timestamp()
