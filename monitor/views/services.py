"""The ranking, each service's operations, and each caller's own view."""

import pyarrow as pa

from monitor.engine.scores.verdict import rank_within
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
    services = tables[0] if len(tables) == 1 else _merge(tables)
    if method is None:
        return services
    check_method(method)
    if scores is None:
        raise UnavailableError("the methods have not scored any calls yet: ask again shortly")
    return rank_by(services, scores, method)


def list_operations(
    shards: Shards, service: str | None = None, group: str | None = None
) -> pa.Table:
    """Each service's calls by operation: by group and service, and then the busiest first."""
    tables = [shard.operations(service, group) for shard in shards]
    # The sort is stable, and a service's rows come from one shard, already in order.
    return pa.concat_tables(tables).sort_by([("group", "ascending"), ("service", "ascending")])


def list_callers(
    shards: Shards, service: str | None = None, user: str | None = None, dissenting: bool = False
) -> pa.Table:
    """Each user's own view of each service that it has called, the lowest trust first."""
    tables = [shard.callers(service, user, dissenting) for shard in shards]
    return pa.concat_tables(tables).sort_by("trust")


def _merge(tables: list[pa.Table]) -> pa.Table:
    """Rank together the services of a group that spans shards.

    A group spans shards only when a service has changed groups, since a service never moves.
    """
    services = pa.concat_tables(tables)
    ranks = rank_within(codes(services["group"]), services["cost"].to_numpy())
    merged = with_column(services, "rank", ranks)
    return merged.sort_by([("group", "ascending"), ("rank", "ascending")])
