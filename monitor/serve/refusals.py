"""Turn errors into HTTP answers that say whether to try again."""

import logging

from aiohttp import hdrs, web
from aiohttp.typedefs import Handler

from monitor import errors
from monitor.inputs.records import JSON
from monitor.serve import otlp
from monitor.serve.responses import json_response

log = logging.getLogger(__name__)

RETRY_AFTER = {429: "1", 503: "5"}
_STATUSES: dict[type[Exception], int] = {
    errors.NotFoundError: 404,
    errors.TooLargeError: 413,
    errors.InputError: 400,
    errors.SettingsError: 400,
    errors.OverloadedError: 429,
    errors.TrustmonError: 503,
}


def status_of(error: errors.TrustmonError) -> int:
    """The HTTP status that an error stands for."""
    return next(status for kind, status in _STATUSES.items() if isinstance(error, kind))


@web.middleware
async def explain_errors(request: web.Request, handler: Handler) -> web.StreamResponse:
    """Answer every failure as `{"error": ...}`, or in OTLP's own form on its route."""
    headers = {}
    try:
        return await handler(request)
    except web.HTTPError as error:
        status, message = error.status, error.text or error.reason
        headers = {name: value for name, value in error.headers.items() if name != "Content-Type"}
        if request.match_info.http_exception is error:
            message = f"no route for {request.method} on this path: /openapi.yaml lists them"
            if isinstance(error, web.HTTPMethodNotAllowed):
                message = f"this path takes {' or '.join(sorted(error.allowed_methods))}"
    except errors.TrustmonError as error:
        status, message = status_of(error), str(error)
    except web.HTTPException:
        raise
    except Exception:
        log.exception("Cannot answer %s %r", request.method, request.path)
        status, message = 500, "an internal error: the server's log has the details"
    if status in RETRY_AFTER:
        headers[hdrs.RETRY_AFTER] = RETRY_AFTER[status]
    if request.path == "/v1/traces":
        encoding = JSON if request.content_type == JSON else otlp.PROTOBUF
        response = web.Response(body=otlp.encode_error(message, encoding), content_type=encoding)
    else:
        response = json_response({"error": message})
    response.set_status(status)
    response.headers.update(headers)
    return response
