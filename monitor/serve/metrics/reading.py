"""What a scrape copies from the engines: the only part of it that ingest waits for."""

from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from monitor.engine.alerts.kinds import CALLER_ALERTS
from monitor.engine.alerts.outbox import ReceiverStatus
from monitor.engine.scores.scorecard import Accuracy
from monitor.serve.metrics.budget import Budget
from monitor.serve.metrics.groups import read_groups
from monitor.trust_monitor import Totals
from monitor.views.alerts import list_alerts, subjects_of
from monitor.views.services import list_callers, list_standings, with_details
from monitor.views.shards import Shards
from monitor.views.totals import mean_accuracy, sum_totals
from monitor.views.users import list_users

# Each costs a pass over all pairs, while ingest waits.
ALERTING_USERS = 5


@dataclass(frozen=True, slots=True)
class Reading:
    """The engines' state at one moment."""

    totals: Totals
    accuracy: Accuracy
    services: pa.Table
    groups: pa.Table
    users: pa.Table
    pairs: pa.Table
    """All pairs if they fit the budget, else the unusual ones."""
    alerts: pa.Table
    receivers: list[ReceiverStatus]
    """One for each shard and receiver."""

    @classmethod
    def of(cls, shards: Shards, budget: Budget) -> "Reading":
        totals, alerts = sum_totals(shards), list_alerts(shards, firing=True)
        all_fit = totals.rows["pairs"] <= budget.pairs
        return cls(
            totals,
            mean_accuracy(shards),
            with_details(shards, list_standings(shards), history=False),
            read_groups(shards),
            list_users(shards),
            list_callers(shards) if all_fit else _unusual_pairs(shards, alerts),
            alerts,
            [status for shard in shards for status in shard.outbox.statuses()],
        )


def _unusual_pairs(shards: Shards, alerts: pa.Table) -> pa.Table:
    """Dissenting pairs, and those of alerting users. A broken caller need not dissent."""
    users = subjects_of(alerts, CALLER_ALERTS)[:ALERTING_USERS].to_pylist()
    own = (list_callers(shards, user=user).filter(~pc.field("dissenting")) for user in users)
    return pa.concat_tables([list_callers(shards, dissenting=True), *own])
