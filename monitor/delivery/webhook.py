"""Post notices over HTTP, with retries."""

import logging
from collections.abc import Callable
from math import inf
from typing import Self

import aiohttp

from monitor.delivery import formats
from monitor.engine.alerts.outbox import Notice
from monitor.errors import TrustmonError, UnavailableError
from monitor.retries import Backoff, BusyError, retry
from monitor.settings.webhooks import Webhook

TIMEOUT = aiohttp.ClientTimeout(total=10)
FIRST_PAUSE = 0.5
LONGEST_PAUSE = 60.0
PERMANENT = (400, 413, 422)
"""The receiver objects to the notice itself, so sending it again cannot help."""

log = logging.getLogger(__name__)


class Client:
    """The connection to one receiver, as an async context manager. Links lead to `page`."""

    def __init__(self, receiver: Webhook, page: str | None) -> None:
        self._receiver = receiver
        self._page = page

    async def __aenter__(self) -> Self:
        self._session = aiohttp.ClientSession(timeout=TIMEOUT, trust_env=True)
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._session.close()

    async def deliver(
        self,
        notice: Notice,
        attempts: float = inf,
        on_failure: Callable[[], None] = lambda: None,
    ) -> None:
        """Send a notice until it is taken. Raise when it is refused or the attempts are used up."""
        body = formats.body(self._receiver, notice, self._page)

        async def attempt() -> None:
            status, asked = None, ""
            try:
                async with self._session.post(
                    self._receiver.address,
                    params=formats.parameters(self._receiver),
                    json=body,
                    headers={"Idempotency-Key": notice.id},
                    allow_redirects=False,
                ) as reply:
                    status, asked = reply.status, reply.headers.get("Retry-After", "")
                if status < 300:
                    return
                problem = f"answered {status}"
            except (aiohttp.ClientError, OSError, ValueError) as error:
                # The error's own text may hold the URL, which is a secret.
                problem = f"could not be reached ({type(error).__name__})"
            on_failure()
            problem = f"the webhook {self._receiver.effective_name} {problem}"
            if status in PERMANENT:
                raise TrustmonError(problem)
            raise BusyError(problem, float(asked) if asked.isdecimal() else 0)

        def warn(error: UnavailableError) -> None:
            log.warning("%s; notice %s will be sent again", error, notice.id)

        try:
            await retry(attempt, Backoff(FIRST_PAUSE, LONGEST_PAUSE, inf, attempts, warn))
        except TrustmonError as error:
            raise UnavailableError(f"{error}; check its settings and its receiver") from None
