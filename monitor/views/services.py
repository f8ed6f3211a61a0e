"""The ranking, and each caller's own view."""

import numpy as np
import pyarrow as pa

from monitor.engine.ranking import rank_within
from monitor.errors import UnavailableError
from monitor.methods.ranking import check_method, rank_by
from monitor.views.shards import Shards
from monitor.views.tables import codes, with_column


def list_services(
    shards: Shards,
    group: str | None = None,
    user: str | None = None,
    method: str | None = None,
    scores: pa.Table | None = None,
) -> pa.Table:
    """Services by group and rank: everyone's rank, a user's, or that of a method's `scores`."""
    tables = [shard.services(user=user, group=group) for shard in shards]
    services = (
        tables[0] if len(tables) == 1 else _merge(tables, "personal_trust" if user else "low")
    )
    if method is None:
        return services
    check_method(method)
    if scores is None:
        raise UnavailableError("the methods have not scored any calls yet: ask again shortly")
    return rank_by(services, scores, method)


def list_callers(
    shards: Shards, service: str | None = None, user: str | None = None, dissenting: bool = False
) -> pa.Table:
    """Each user's own view of each service that it has called, the lowest trust first."""
    tables = [shard.callers(service, user, dissenting) for shard in shards]
    return pa.concat_tables(tables).sort_by("trust")


def _merge(tables: list[pa.Table], score: str) -> pa.Table:
    """Interleave by score the shards that share a group, keeping each shard's own order.

    A group spans shards only when a service has changed groups, since a service never moves.
    """
    services = pa.concat_tables(tables)
    groups, ranks = codes(services["group"]), services["rank"].to_numpy()
    # The lowest score so far in a shard's group: each run starts 2 below the last, so none leaks.
    drop = 2 * np.cumsum(ranks == 1)
    floor = np.minimum.accumulate(services[score].to_numpy() - drop) + drop
    merged = with_column(services, "rank", rank_within(groups, -floor.round(6), ranks))
    return merged.sort_by([("group", "ascending"), ("rank", "ascending")])
