"""Show a browser a page where a program gets `{"error": ...}`."""

import msgspec
from aiohttp import hdrs, web
from aiohttp.typedefs import Handler

from monitor.serve.access import is_browser
from monitor.serve.page.rendering import STANDALONE_POLICY, STATIC, render

# Whoever has not logged in cannot fetch the stylesheet, so the page holds it.
_STYLES = (STATIC / "page.css").read_text("utf-8")


@web.middleware
async def show_errors(request: web.Request, handler: Handler) -> web.StreamResponse:
    """It stands outside the middleware that words the errors."""
    response = await handler(request)
    is_error = response.status >= 400 and response.content_type == "application/json"
    if is_error and is_browser(request) and isinstance(response, web.Response):
        assert isinstance(response.body, bytes)
        response.body = render(
            "error",
            status=response.status,
            problem=msgspec.json.decode(response.body)["error"],
            is_unrouted=isinstance(request.match_info.http_exception, web.HTTPNotFound),
            has_tried=hdrs.AUTHORIZATION in request.headers,
            # Relative, so that it also holds under a proxy's prefix.
            home="../" * (request.raw_path.partition("?")[0].count("/") - 1) or "./",
            css=_STYLES,
        ).encode()
        response.content_type, response.charset = "text/html", "utf-8"
        response.headers["Content-Security-Policy"] = STANDALONE_POLICY
    return response
