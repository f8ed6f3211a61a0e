"""Which service of a group a user should call next, over all shards."""

from monitor.engine.scores import choice
from monitor.inputs.calls import DEFAULT_USER
from monitor.views.shards import Shards


def choose(shards: Shards, group: str, user: str | None = None) -> choice.Choice:
    """Order a group's services for a user. An unknown group has none."""
    user = user or DEFAULT_USER
    return choice.choose(group, user, [shard.candidates(group, user) for shard in shards])


def weigh(shards: Shards, group: str, user: str | None = None) -> dict[str, int]:
    """The weights, from 1 to 100, by which a proxy should spread a user's calls to a group."""
    return choice.weigh([shard.candidates(group, user or DEFAULT_USER) for shard in shards])
