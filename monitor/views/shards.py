"""Find what belongs to which shard. A service lives in one shard; a user may report to many."""

from collections.abc import Iterable, Sequence

from monitor.errors import NotFoundError
from monitor.trust_monitor import TrustMonitor

Shards = Sequence[TrustMonitor]


def owner_of(shards: Shards, service: str) -> TrustMonitor:
    """The shard that knows a service."""
    for shard in shards:
        if shard.last_seen([service])[0]:
            return shard
    tables = (shard.engine.state.services for shard in shards)
    names = (name for table in tables for name in table.texts["name"][table.used()])
    raise NotFoundError(f"no call to a service named {service!r} is known{nearest(service, names)}")


def nearest(wrong: str, names: Iterable[str]) -> str:
    """The end of a message: the name that differs only in case or outer spaces, if there is one."""
    plain = wrong.strip().casefold()
    return next((f"; did you mean {name!r}?" for name in names if name.casefold() == plain), "")
