"""What the monitor knows at one moment, read once for all the parts of a page."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from monitor.engine.alerts import Alerts
from monitor.engine.alerts.kinds import CALLER_ALERTS, SERVICE_ALERTS
from monitor.engine.history import queries as history
from monitor.serve.page.period import Period
from monitor.trust_monitor import TrustMonitor
from monitor.views.alerts import firing_first, list_alerts, urgency
from monitor.views.services import list_standings
from monitor.views.totals import sum_totals
from monitor.views.users import list_users, wrong_clocks

Row = dict[str, Any]


class Scene:
    """Reads each table when it is first needed. Use it only while the shards stand still."""

    def __init__(self, shards: Sequence[TrustMonitor]) -> None:
        self.shards = shards
        self.totals = sum_totals(shards)
        self.now = self.totals.time or 0.0
        self.firing = list_alerts(shards, firing=True)

    @cached_property
    def services(self) -> pa.Table:
        """Every service's standing, without the details."""
        return list_standings(self.shards)

    @cached_property
    def users(self) -> pa.Table:
        return list_users(self.shards)

    @property
    def clocks(self) -> dict[str, float]:
        return wrong_clocks(self.users, self.totals.time)

    @property
    def pressing(self) -> Row | None:
        """The most urgent of the firing alerts."""
        stages = self.firing.select(["ended", "recovering", "silenced", "paged"])
        return min(stages.to_pylist(), key=urgency, default=None)

    def alerts_in(self, period: Period | None, subjects: Any = None) -> pa.Table:
        """The alerts that lasted into a period, and are about these subjects, if any are given.

        Only those are read, since a year may have left hundreds of thousands.
        """
        tables = []
        for shard in self.shards:
            table = shard.engine.state.tables["alerts"]
            stored, rows = table["alert"], np.arange(table.size)
            if period:
                is_after = (stored["ended"][rows] == 0) | (stored["ended"][rows] >= period.start)
                rows = rows[is_after & (period.open | (stored["onset"][rows] < period.end))]
            if subjects is not None:
                names = pa.array(table.texts["subject"][rows], pa.string())
                rows = rows[np.asarray(pc.is_in(names, pa.array(subjects, pa.string())))]
            tables.append(shard.engine[Alerts].read(rows))
        return firing_first(pa.concat_tables(tables))

    def report(
        self, period: Period, group: str | None = None, service: str | None = None
    ) -> pa.Table:
        """The totals of each service that had calls in a period."""
        span = period.start, period.end + period.open
        return pa.concat_tables(
            history.totals(shard.engine, history.period(shard.engine, *span), group, service)
            for shard in self.shards
        )

    def flagged(self, rows: pa.Table, name: str, alerts: pa.Table | None = None) -> list[Row]:
        """Rows about a `service` or a `user`, each with its `alerts`, or its firing ones."""
        kinds = SERVICE_ALERTS if name == "service" else CALLER_ALERTS
        listed = {row[name]: row | {"alerts": []} for row in rows.to_pylist()}
        alerts = among(
            among(self.firing if alerts is None else alerts, "kind", kinds), "subject", listed
        )
        for alert in sorted(alerts.to_pylist(), key=urgency):
            listed[alert["subject"]]["alerts"].append(alert)
        return list(listed.values())


def among(table: pa.Table, column: str, names: Any) -> pa.Table:
    """The rows whose text in `column` is one of `names`."""
    return table.filter(pc.is_in(table[column], pa.array(names, pa.string())))
