"""Notices as HTTP requests, in a form that Slack-style receivers accept."""

import asyncio
import html
import itertools
import logging
from collections.abc import Callable
from typing import Any

import aiohttp

from monitor.errors import UnavailableError

TIMEOUT = aiohttp.ClientTimeout(total=10)
FIRST_PAUSE = 0.5
LONGEST_PAUSE = 60.0
HOPELESS = (400, 413, 422)
"""The receiver objects to the notice itself, so sending it again cannot help."""

log = logging.getLogger(__name__)


def notice(alert: dict[str, Any], status: str) -> dict[str, Any]:
    """The JSON body that says that an alert is `firing` or `resolved`."""
    title = f"[{status.upper()}] {alert['kind']} {alert['subject']}"
    if status == "firing":
        alert = alert | {"ended": None, "resolution": None}  # the same body, however late it goes
        text = f"{title}: {alert['summary']}"
    else:
        text = f"{title}: {alert['resolution']} after {alert['ended'] - alert['started']:,.0f} s."
    return {
        "id": f"{alert['id']}-{status}",
        "status": status,
        "text": _inert(text),
        "mrkdwn": False,
        "alert": alert,
    }


async def deliver(
    session: aiohttp.ClientSession,
    url: str,
    body: dict[str, Any],
    attempts: int | None = None,
    on_failure: Callable[[], None] = lambda: None,
) -> None:
    """Send a notice until it is taken. Raise when it is hopeless or the attempts are used up."""
    pause = FIRST_PAUSE
    for attempt in itertools.count(1):
        status, asked = None, ""
        try:
            async with session.post(
                url,
                json=body,
                headers={"Idempotency-Key": body["id"]},
                timeout=TIMEOUT,
                allow_redirects=False,
            ) as reply:
                status, asked = reply.status, reply.headers.get("Retry-After", "")
            if status < 300:
                return
            problem = f"the webhook answered {status}"
        except (aiohttp.ClientError, TimeoutError) as error:
            # The error's own text may hold the URL, which is a secret.
            problem = f"the webhook could not be reached ({type(error).__name__})"
        on_failure()
        if status in HOPELESS or attempt == attempts:
            raise UnavailableError(f"{problem}; check alerts.webhook and its receiver")
        log.warning("%s; notice %s will be sent again", problem, body["id"])
        await asyncio.sleep(
            min(max(pause, float(asked) if asked.isdecimal() else 0), LONGEST_PAUSE)
        )
        pause *= 2


def _inert(text: str) -> str:
    """Keep names from becoming links or mentions in a chat."""
    return html.escape(text, quote=False).replace("@", "@\u200b").replace("](", "]\u200b(")
