"""The ranking, each service's operations, and each caller's own view."""

import numpy as np
import pyarrow as pa

from monitor.engine import queries
from monitor.engine.scores.history import History
from monitor.engine.scores.verdict import rank_within
from monitor.errors import UnavailableError
from monitor.methods.ranking import check_method, rank_by
from monitor.views.shards import Shards
from monitor.views.tables import codes, with_column


def list_standings(
    shards: Shards,
    group: str | None = None,
    user: str | None = None,
    method: str | None = None,
    scores: pa.Table | None = None,
) -> pa.Table:
    """Services by group and rank: everyone's rank, a user's, or that of a method's `scores`.

    It is quick, as it has only what ranks them. Pick the wanted rows, and then use `with_details`.
    """
    tables = [queries.standings(shard.engine, user, group) for shard in shards]
    tables = [each.append_column("shard", [np.full(len(each), n)]) for n, each in enumerate(tables)]
    services = tables[0] if len(tables) == 1 else _merge(tables)
    if method is None:
        return services
    check_method(method)
    if scores is None:
        raise UnavailableError("the methods have not scored any calls yet: ask again shortly")
    return rank_by(services, scores, method)


def with_details(shards: Shards, standings: pa.Table, history: bool = True) -> pa.Table:
    """Some rows of `list_standings` with all that the models show. Use it in the same read."""
    owners, rows = standings["shard"].to_numpy(), standings["row"].to_numpy()
    without = () if history else (History,)
    details = pa.concat_tables(
        queries.table_of(queries.details(shard.engine, rows[owners == number], without))
        for number, shard in enumerate(shards)
    )
    if len(shards) > 1:
        details = details.take(np.argsort(np.argsort(owners, kind="stable")))
    own = standings.drop_columns(["shard", "row"])
    return pa.table(own.columns + details.columns, own.column_names + details.column_names)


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
