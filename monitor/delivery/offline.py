"""Send the alerts of a finished run, for those who ask."""

import asyncio

from monitor.delivery.routing import route
from monitor.delivery.webhook import Client
from monitor.engine.alerts.outbox import Notice, Update
from monitor.settings.alerts import AlertsSettings
from monitor.settings.webhooks import Webhook
from monitor.trust_monitor import TrustMonitor

ATTEMPTS = 4


def notify(monitor: TrustMonitor, settings: AlertsSettings) -> int:
    """Route every alert of the history, however old, and return the number of notices.

    They have no link, since no server holds these alerts.
    """
    settings.require_receivers()
    receivers = settings.receivers_by_name
    updates = (Update(alert, told={}) for alert in monitor.alerts().to_pylist())
    notices = [notice for update in updates for notice in route(receivers, update)]
    notices.sort(key=lambda notice: notice.time)
    asyncio.run(_send_all(receivers, notices))
    return len(notices)


async def _send_all(receivers: dict[str, Webhook], notices: list[Notice]) -> None:
    async def send(name: str) -> None:
        async with Client(receivers[name], page=None) as client:
            for notice in notices:
                if notice.receiver == name:
                    await client.deliver(notice, ATTEMPTS)

    # One receiver's failure is raised only once the others have had their notices.
    for error in await asyncio.gather(*map(send, receivers), return_exceptions=True):
        if error:
            raise error
