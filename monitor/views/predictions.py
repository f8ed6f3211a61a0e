"""Forecasts for users and services."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from monitor.views.shards import Shards


def predict(shards: Shards, users: Sequence[str], services: Sequence[str]) -> pa.Table:
    """Each pair's forecast from the service's shard. An unknown service gets the first's prior."""
    last_seen = np.array([shard.last_seen(services) for shard in shards])
    answers = pa.concat_tables(shard.predict(users, services) for shard in shards)
    chosen = answers.take(last_seen.argmax(axis=0) * len(services) + np.arange(len(services)))
    forecasts = dict(zip(chosen.column_names, chosen.columns, strict=True))
    return pa.table(
        {"user": users, "service": services, "known": last_seen.any(axis=0)} | forecasts
    )
