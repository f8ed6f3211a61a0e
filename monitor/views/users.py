"""The users, combined over the shards that they report to."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from monitor.engine.evidence.clock import TOLERANCE
from monitor.engine.history.slots import share
from monitor.views.shards import Shards
from monitor.views.tables import codes, with_column

# A reporter that has left can never show that its clock was mended, so it is named for an hour.
NAMED_SECONDS = 3600
# A fleet that shares one wrong time source would otherwise fill every answer.
MOST_CLOCKS = 100


def list_users(shards: Shards) -> pa.Table:
    """Users by name. Shares are means over the shards, weighted by the calls reported to each."""
    if len(shards) == 1:
        return shards[0].users()
    parts = pa.concat_tables(shard.users() for shard in shards)
    parts = parts.sort_by([("user", "ascending"), ("last_seen", "descending")])
    owners = codes(parts["user"])
    _, latest = np.unique(owners, return_index=True)
    last_seen = parts["last_seen"].to_numpy()
    counts = ("calls", "good", "weighted_judged")
    merged = {name: np.add.reduceat(parts[name].to_numpy(), latest) for name in counts}
    for name, count in (("reputation", "calls"), ("good_share", "weighted_judged")):
        weighted = parts[name].fill_null(0).to_numpy() * parts[count].to_numpy()
        merged[name] = share(np.add.reduceat(weighted, latest), merged[count])
    # One shard may notice a wrong clock before the others, and an idle one never sees it mended.
    is_current = last_seen >= last_seen[latest][owners] - TOLERANCE
    offsets = np.where(is_current, parts["clock_offset"].to_numpy(), np.nan)
    merged["clock_offset"] = np.fmin.reduceat(offsets, latest)
    users = parts.take(latest)
    for name, values in merged.items():
        users = with_column(users, name, pa.array(values, from_pandas=True))
    return users


def wrong_clocks(users: pa.Table, now: float | None) -> dict[str, float]:
    """The seconds by which active reporters' clocks are off, the furthest first."""
    is_active = pc.field("last_seen") > (now or 0) - NAMED_SECONDS
    wrong = users.filter(pc.field("clock_offset").is_valid() & is_active)
    wrong = wrong.take(pc.array_sort_indices(pc.abs(wrong["clock_offset"]), "descending"))
    return {row["user"]: row["clock_offset"] for row in wrong[:MOST_CLOCKS].to_pylist()}
