"""A request as each proxy logs it."""

import time
from collections.abc import Callable, Iterable
from functools import lru_cache
from pathlib import Path

import msgspec

from replay.benchmarks.telemetry.traffic import Request

CUT_EVERY = 1000
"""One line in this many is cut short, as when two writers meet."""


def write_log(path: Path, requests: Iterable[Request], line: Callable[[Request], str]) -> None:
    with path.open("w") as log:
        for number, text in enumerate(map(line, requests), 1):
            log.write(f"{text if number % CUT_EVERY else text[:40]}\n")


def envoy(request: Request) -> str:
    server, status, milliseconds, size = request.attempts[-1]
    return (
        f'[{_rfc_3339(_start(request))}] "{request.method} {request.path} HTTP/1.1" {status} '
        f'{_flags(status)} 0 {size} {milliseconds} {milliseconds - 1} "{request.client}" '
        f'"{request.agent}" "{request.id}" "{request.pool}.example.com" "tcp://{server}"'
    )


def envoy_json(request: Request) -> str:
    server, status, milliseconds, size = request.attempts[-1]
    return _json(
        start_time=_rfc_3339(_start(request)),
        method=request.method,
        path=request.path,
        protocol="HTTP/1.1",
        response_code=status,
        response_flags=_flags(status),
        bytes_received=0,
        bytes_sent=size,
        duration=milliseconds,
        upstream_service_time=None if status == 502 else str(milliseconds - 1),
        x_forwarded_for=request.client,
        user_agent=request.agent,
        request_id=request.id,
        authority=f"{request.pool}.example.com",
        upstream_host=server,
        upstream_cluster=request.pool,
    )


def istio(request: Request) -> str:
    server, status, milliseconds, size = request.attempts[-1]
    host = f"{request.pool}.shop.svc.cluster.local"
    return (
        f'[{_rfc_3339(_start(request))}] "{request.method} {request.path} HTTP/1.1" {status} '
        f'{_flags(status)} via_upstream - "-" 0 {size} {milliseconds} {milliseconds - 1} "-" '
        f'"{request.agent}" "{request.id}" "{request.pool}:8080" "{server}" outbound|8080||{host} '
        f"10.1.0.7:{32768 + size} 10.96.0.3:8080 {request.client}:{size} - default"
    )


def nginx(request: Request) -> str:
    servers, sizes, seconds, statuses = _upstream(request)
    return _json(
        msec=f"{request.end:.3f}",
        host=f"{request.pool}.example.com",
        request_method=request.method,
        uri=request.path.partition("?")[0],
        status=str(request.attempts[-1].status),
        proxy_host=request.pool,
        upstream_addr=servers,
        upstream_status=statuses,
        upstream_response_time=seconds,
        upstream_response_length=sizes,
    )


def ingress_nginx(request: Request) -> str:
    _, status, milliseconds, size = request.attempts[-1]
    return (
        f"{request.client} - - [{_clock(int(request.end), '%d/%b/%Y:%H:%M:%S +0000')}] "
        f'"{request.method} {request.path} HTTP/1.1" {status} {size} "-" "{request.agent}" 512 '
        f"{milliseconds / 1000:.3f} [shop-{request.pool}-8080] [] {' '.join(_upstream(request))} "
        f"{request.id.replace('-', '')}"
    )


def haproxy(request: Request) -> str:
    server, status, milliseconds, size = request.attempts[-1]
    return (
        f"{_clock(int(request.end), '%b %d %H:%M:%S')} lb haproxy[7]: {request.client}:{size} "
        f"[{_with_milliseconds(_start(request), '%d/%b/%Y:%H:%M:%S')}] edge~ "
        f"{request.pool}/{server} 0/0/1/{milliseconds - 1}/{milliseconds} {status} {size} - - "
        f"{'SH' if status == 502 else '--'}-- 9/9/2/1/{len(request.attempts) - 1} 0/0 "
        f'"{request.method} {request.path} HTTP/1.1"'
    )


def traefik(request: Request) -> str:
    server, status, milliseconds, size = request.attempts[-1]
    return _json(
        ClientHost=request.client,
        DownstreamContentSize=size,
        DownstreamStatus=status,
        Duration=milliseconds * 1_000_000 + size,
        OriginContentSize=size,
        OriginStatus=status,
        RequestHost=f"{request.pool}.example.com",
        RequestMethod=request.method,
        RequestPath=request.path,
        RequestProtocol="HTTP/1.1",
        RetryAttempts=len(request.attempts) - 1,
        RouterName=f"{request.pool}@docker",
        ServiceAddr=server,
        ServiceName=f"{request.pool}@docker",
        StartUTC=_rfc_3339(_start(request)),
        level="info",
        msg="",
    )


LINES: dict[str, Callable[[Request], str]] = {
    "nginx": nginx,
    "Envoy": envoy,
    "Envoy's JSON": envoy_json,
    "Istio": istio,
    "ingress-nginx": ingress_nginx,
    "HAProxy": haproxy,
    "Traefik": traefik,
}


def _upstream(request: Request) -> list[str]:
    """nginx's lists of addresses, lengths, times and statuses."""
    each = [(a.server, a.size, f"{a.milliseconds / 1000:.3f}", a.status) for a in request.attempts]
    return [", ".join(map(str, values)) for values in zip(*each, strict=True)]


def _start(request: Request) -> float:
    return request.end - request.attempts[-1].milliseconds / 1000


def _flags(status: int) -> str:
    return "UC" if status == 502 else "-"


def _json(**fields: object) -> str:
    return msgspec.json.encode(fields).decode()


def _rfc_3339(moment: float) -> str:
    return _with_milliseconds(moment, "%Y-%m-%dT%H:%M:%S") + "Z"


def _with_milliseconds(moment: float, format: str) -> str:
    second, milliseconds = divmod(round(moment * 1000), 1000)
    return f"{_clock(second, format)}.{milliseconds:03}"


@lru_cache(maxsize=64)
def _clock(second: int, format: str) -> str:
    return time.strftime(format, time.gmtime(second))
