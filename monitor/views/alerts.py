"""The alerts of all shards."""

from collections.abc import Mapping, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from monitor.engine.alerts.kinds import TITLES
from monitor.views.shards import Shards
from monitor.views.tables import where

STAGE_TONES = {
    "paged": "critical",
    "warning": "warning",
    "recovering": "good",
    "silenced": "neutral",
    "ended": "neutral",
}
"""The stages of an alert's life, the most urgent first, and the tone of each."""


def list_alerts(
    shards: Shards, firing: bool = False, kind: str | None = None, subject: str | None = None
) -> pa.Table:
    """Firing alerts first, then past ones; within each, the latest to start first."""
    tables = [where(shard.alerts(firing=firing), kind=kind, subject=subject) for shard in shards]
    return firing_first(pa.concat_tables(tables))


def firing_first(alerts: pa.Table) -> pa.Table:
    """The same order, for any table of alerts."""
    alerts = alerts.sort_by([("started", "descending")])
    is_over = alerts["ended"].is_valid()
    return alerts.append_column("over", is_over).sort_by("over").drop_columns("over")


def subjects_of(alerts: pa.Table, kinds: Sequence[str]) -> pa.Array:
    """The subjects of the alerts of these kinds. A service, a group and a user may share a name."""
    return pc.unique(alerts.filter(pc.field("kind").isin(kinds))["subject"])


def stage(alert: Mapping[str, Any]) -> str:
    """Where an alert is in its life: one of `STAGE_TONES`."""
    if alert["ended"] is not None:
        return "ended"
    if alert["recovering"]:
        return "recovering"
    if alert["silenced"]:
        return "silenced"
    return "warning" if alert["paged"] is None else "paged"


def urgency(alert: Mapping[str, Any]) -> int:
    """A key that sorts the most urgent alert first."""
    return list(STAGE_TONES).index(stage(alert))


def title(alert: Mapping[str, Any]) -> str:
    """Its kind in words. Stored alerts may be of a kind that is no longer declared."""
    return TITLES.get(alert["kind"], alert["kind"])
