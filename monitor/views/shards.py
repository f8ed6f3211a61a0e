"""Find what belongs to which shard. A service lives in one shard; a user may report to many."""

from collections.abc import Sequence

from monitor.errors import NotFoundError
from monitor.trust_monitor import TrustMonitor

Shards = Sequence[TrustMonitor]


def owner_of(shards: Shards, service: str) -> TrustMonitor:
    """The shard that knows a service."""
    for shard in shards:
        if shard.last_seen([service])[0]:
            return shard
    raise NotFoundError(f"no call to a service named {service!r} is known")
