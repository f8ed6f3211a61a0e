"""The alerts of all shards."""

import pyarrow as pa

from monitor.views.shards import Shards
from monitor.views.tables import where


def list_alerts(
    shards: Shards, firing: bool = False, kind: str | None = None, subject: str | None = None
) -> pa.Table:
    """Firing alerts first, then past ones; within each, the latest to start first."""
    tables = [where(shard.alerts(firing=firing), kind=kind, subject=subject) for shard in shards]
    alerts = pa.concat_tables(tables).sort_by([("started", "descending")])
    is_over = alerts["ended"].is_valid()
    return alerts.append_column("over", is_over).sort_by("over").drop_columns("over")
