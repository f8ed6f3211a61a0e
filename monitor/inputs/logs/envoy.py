"""Envoy's access log, in its default format or as JSON."""

import re
from datetime import datetime
from typing import Any

from monitor.inputs import grpc
from monitor.inputs.mapping import Mapper
from monitor.inputs.rows import Malformed, decode_json

DEFAULT_FORMAT = re.compile(
    r'\[(?P<start_time>[^\]]+)\] "(?P<method>\S+) (?P<path>\S+) (?P<protocol>[^ "]+)" '
    r"(?P<response_code>\d+) (?P<response_flags>\S+) (?P<bytes_received>\d+) (?P<bytes_sent>\d+) "
    r'(?P<duration>\d+) (?P<upstream_service_time>\S+) ".*'
    # A caller writes the headers before these two, quotes and all, so they are found from the end.
    r'" "(?P<authority>[^"]*)" "(?P<upstream_host>[^"]*)"\s*'
)
_OTHER_NAMES = {":authority": "authority", "x-envoy-origin-path": "path"}

_UPSTREAM_FAULTS = {"UF", "UT", "UC", "UR", "UPE", "URX", "UMSDR"}
_NEVER_SENT = {"NR", "NC", "UH", "UO", "RL", "RLSE", "UAEX", "FI", "LH"}


def line_rows(line: bytes, mapper: Mapper) -> list[Any]:
    """Return the line's call, or nothing if the request reached no upstream server."""
    fields = _fields(line)
    if fields is None:
        return [Malformed("not in Envoy's default format, nor JSON with upstream_host")]
    flags = set(str(fields.get("response_flags")).split(","))
    if fields["upstream_host"] in (None, "-", "") or flags & _NEVER_SENT:
        return []
    if fields.get("method") in ("-", None) and fields.get("protocol", "") in ("-", None):
        return []  # a TCP connection, whose status is always 0
    try:
        seconds = float(fields["duration"]) / 1e3
        started = datetime.fromisoformat(fields["start_time"]).timestamp()
        status = grpc.http_status(fields.get("grpc_status")) or int(fields["response_code"])
    except (KeyError, TypeError, ValueError, OverflowError):
        return [Malformed("start_time, duration or response_code is missing or unreadable")]
    call = {
        "service": str(fields["upstream_host"]).removeprefix("tcp://"),
        "time": started + seconds,
        "response_time_s": seconds,
        "status": status,
    }
    if str(size := fields.get("bytes_sent")).isdecimal():
        call["bytes"] = float(str(size))
    if fields.get("upstream_cluster") not in (None, "-", "PassthroughCluster"):
        call["group"] = fields["upstream_cluster"]
    if flags & _UPSTREAM_FAULTS:  # a gRPC timeout is logged as 200
        call["ok"] = False
    return [call] if mapper.apply(call, fields) else []


def _fields(line: bytes) -> dict[str, Any] | None:
    if line.startswith(b"["):
        found = DEFAULT_FORMAT.fullmatch(line.decode(errors="replace"))
        return found.groupdict() if found else None
    fields = decode_json(line)
    if not isinstance(fields, dict) or "upstream_host" not in fields:
        return None
    return {name: fields[other] for other, name in _OTHER_NAMES.items() if other in fields} | fields
