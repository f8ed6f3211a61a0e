"""The silences. Every shard is given each of them."""

from monitor.engine.queries import rows_of
from monitor.inputs.silences import Silence
from monitor.views.shards import Shards
from monitor.views.tables import where


def list_silences(shards: Shards) -> list[Silence]:
    """The current and the planned ones that any shard holds, by their start."""
    found = {silence.id: silence for shard in shards for silence in shard.silences()}
    return sorted(found.values(), key=lambda silence: (silence.start, silence.id))


def is_known(shards: Shards, silence: Silence) -> bool:
    """Whether any call has named a silence's subject."""
    if silence.scope == "service":
        return any(shard.last_seen([silence.name])[0] for shard in shards)
    if silence.scope == "group":
        return any(len(rows_of(shard.engine, silence.name)) for shard in shards)
    return any(len(where(shard.users(), user=silence.name)) for shard in shards)
