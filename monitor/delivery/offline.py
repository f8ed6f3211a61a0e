"""Send the alerts of a finished run, for those who ask."""

import asyncio
from typing import Any

import aiohttp

from monitor.delivery.webhook import deliver, notice
from monitor.errors import SettingsError
from monitor.settings.alerts import AlertsSettings
from monitor.trust_monitor import TrustMonitor

ATTEMPTS = 4


def notify(monitor: TrustMonitor, settings: AlertsSettings) -> int:
    """Send every alert of the history, however old, and return the number of notices."""
    if not settings.webhook:
        raise SettingsError("there is no one to notify: set alerts.webhook")
    alerts = monitor.alerts().to_pylist()
    events = [(alert["started"], notice(alert, "firing")) for alert in alerts]
    events += [(a["ended"], notice(a, "resolved")) for a in alerts if a["ended"] is not None]
    events.sort(key=lambda event: event[0])
    asyncio.run(_send(settings.webhook.get_secret_value(), [body for _, body in events]))
    return len(events)


async def _send(url: str, bodies: list[dict[str, Any]]) -> None:
    async with aiohttp.ClientSession(trust_env=True) as session:
        for body in bodies:
            await deliver(session, url, body, attempts=ATTEMPTS)
