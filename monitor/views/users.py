"""The users, combined over the shards that they report to."""

import numpy as np
import pyarrow as pa

from monitor.views.shards import Shards
from monitor.views.tables import codes, with_column


def list_users(shards: Shards) -> pa.Table:
    """Users by name. Reputation is the mean over the shards, weighted by the calls to each."""
    if len(shards) == 1:
        return shards[0].users()
    parts = pa.concat_tables(shard.users() for shard in shards)
    parts = parts.sort_by([("user", "ascending"), ("last_seen", "descending")])
    _, latest = np.unique(codes(parts["user"]), return_index=True)
    calls, good, reputation = (parts[name].to_numpy() for name in ("calls", "good", "reputation"))
    total = np.add.reduceat(calls, latest)
    users = with_column(parts.take(latest), "calls", total)
    users = with_column(users, "good", np.add.reduceat(good, latest))
    return with_column(users, "reputation", np.add.reduceat(reputation * calls, latest) / total)
