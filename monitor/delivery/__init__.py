"""Send alerts from the engine's outbox to a webhook."""

from monitor.delivery.courier import Courier
from monitor.delivery.offline import notify

__all__ = ["Courier", "notify"]
