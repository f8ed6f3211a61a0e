"""The view of the silences. Its script changes them through the API, under the API's rules."""

from collections.abc import Mapping

from aiohttp import web

from monitor.engine.alerts.kinds import CALLER_ALERTS, GROUP_ALERTS, SERVICE_ALERTS
from monitor.inputs.silences import SCOPES
from monitor.serve.page.scene import Row
from monitor.serve.reads import Reads
from monitor.views.silences import list_silences

_SCOPE_OF_KIND = (
    dict.fromkeys(SERVICE_ALERTS, "service")
    | dict.fromkeys(GROUP_ALERTS, "group")
    | dict.fromkeys(CALLER_ALERTS, "user")
)


async def show_silences(reads: Reads, request: web.Request) -> Row:
    """It is shown before any call too, since maintenance can be planned by then."""
    silences = await reads.query(list_silences, list_silences)
    return {"view": "silences", "silences": silences} | _subject(request.query)


def _subject(query: Mapping[str, str]) -> Row:
    """What the form starts with: such as `?service=a`, or an alert's `?kind=TrustDrop&name=a`."""
    for scope in SCOPES:
        if scope in query:
            return {"scope": scope, "name": query[scope]}
    if query.get("kind") in _SCOPE_OF_KIND:
        return {"scope": _SCOPE_OF_KIND[query["kind"]], "name": query.get("name", "")}
    return {"scope": "service", "name": ""}
