"""Who may ask what: tokens, and the rules that keep web pages out."""

import hashlib
from base64 import b64decode
from contextlib import suppress
from urllib.parse import urlsplit

from aiohttp import hdrs, web
from aiohttp.typedefs import Handler, Middleware

from monitor.errors import SettingsError
from monitor.settings.serve import Reporter, ServeSettings, is_loopback, split_address

REPORTER = web.RequestKey("reporter", Reporter)
"""Set on a request whose token is tied to some users."""

PROBES = frozenset({"/healthz", "/readyz"})

SAFETY_HEADERS = {
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}


def guard_access(settings: ServeSettings) -> Middleware:
    """Build the middleware that lets a GET read and any other method report, or refuses."""
    require_tokens_beyond_loopback(settings, settings.listen)
    # Looked up by digest, so that the time a comparison takes tells nothing about a token.
    grants = {
        _digest(token.get_secret_value()): (role, reporter)
        for token, role, reporter in [
            (settings.read_token, "read", None),
            (settings.report_token, "report", None),
            *((each.token, "report", each) for each in settings.reporters),
        ]
        if token
    }

    @web.middleware
    async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
        _refuse_other_sites(request)
        if not grants:
            _refuse_other_hosts(request)
        elif request.path not in PROBES:
            needed = "read" if request.method in {hdrs.METH_GET, hdrs.METH_HEAD} else "report"
            role, reporter = grants.get(_digest(_token_of(request)), (None, None))
            if role != needed:
                text = f"send a {needed} token, as `Authorization: Bearer TOKEN`"
                text = f"this needs a {needed} token, not a {role} token" if role else text
                # A browser keeps sending a login until it gets a 401.
                if role and not is_browser(request):
                    raise web.HTTPForbidden(text=text)
                raise web.HTTPUnauthorized(
                    text=text, headers={hdrs.WWW_AUTHENTICATE: 'Basic realm="trustmon"'}
                )
            if reporter:
                request[REPORTER] = reporter
        return await handler(request)

    return guard


def require_tokens_beyond_loopback(settings: ServeSettings, listen: str) -> None:
    if not settings.has_tokens and not is_loopback(split_address(listen)[0]):
        raise SettingsError(
            f"other machines can reach {listen}, so it needs tokens: "
            "set TRUSTMON_SERVE_READ_TOKEN and TRUSTMON_SERVE_REPORT_TOKEN"
        )


def may_read(settings: ServeSettings, token: str) -> bool:
    """Whether a token that came other than by HTTP grants what a GET needs."""
    if needed := settings.read_token:
        return _digest(token) == _digest(needed.get_secret_value())
    return not settings.has_tokens


def is_browser(request: web.Request) -> bool:
    """Whether a person has opened this address, and so expects a page."""
    accepted = request.headers.get(hdrs.ACCEPT, "")
    return request.method == hdrs.METH_GET and accepted.startswith("text/html,application/xhtml")


def refuse_reporters(request: web.Request, action: str) -> None:
    """Keep an operator's action from a token that is tied to some users."""
    if REPORTER in request:
        raise web.HTTPForbidden(text=f"a token that is tied to users cannot {action}")


async def add_safety_headers(_: web.Request, response: web.StreamResponse) -> None:
    """Keep browsers from framing, embedding, sniffing or caching an answer."""
    for name, value in SAFETY_HEADERS.items():
        response.headers.setdefault(name, value)


def _refuse_other_sites(request: web.Request) -> None:
    """Refuse what a browser sends for another site's page, except following a link."""
    headers = request.headers
    if site := headers.get("Sec-Fetch-Site"):
        is_link = request.method == hdrs.METH_GET and headers.get("Sec-Fetch-Dest") == "document"
        is_allowed = is_link or site in {"same-origin", "none"}
    else:
        origin = headers.get(hdrs.ORIGIN)
        is_allowed = origin is None or origin.partition("://")[2] == request.host
    if not is_allowed:
        raise web.HTTPForbidden(text="requests from other web sites are refused")


def _refuse_other_hosts(request: web.Request) -> None:
    """Stop DNS rebinding, by which a page's own host name comes to mean this machine."""
    with suppress(ValueError):
        if is_loopback(urlsplit(f"//{request.host}").hostname):
            return
    raise web.HTTPForbidden(
        text="without tokens, only localhost and loopback addresses are served: "
        "set tokens to use another host name"
    )


def _token_of(request: web.Request) -> str:
    """Read a bearer token, or the password that a browser asked its user for, or else the name."""
    scheme, _, value = request.headers.get(hdrs.AUTHORIZATION, "").partition(" ")
    if scheme.lower() == "basic":
        with suppress(ValueError):
            name, _, password = b64decode(value).decode().partition(":")
            return (password or name).strip()
    return value.strip() if scheme.lower() == "bearer" else ""


def _digest(token: str) -> bytes:
    return hashlib.sha256(token.encode(errors="replace")).digest()
