"""The fleet as one caller finds it."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from monitor.engine.alerts.kinds import CALLER_ALERTS, SERVICE_ALERTS
from monitor.engine.scores.verdict import STATES, VERDICT, is_usable
from monitor.inputs.calls import UNGROUPED
from monitor.serve.page.incidents import Incident, scope
from monitor.serve.page.scene import Row, among


def concerning(alerts: pa.Table, user: str) -> pa.Table:
    """Leave out the troubles that are another caller's alone."""
    is_of_caller = pc.field("kind").isin(CALLER_ALERTS)
    is_of_pair = pc.field("kind").isin(SERVICE_ALERTS) & pc.field("user").is_valid()
    return alerts.filter(
        ~(is_of_caller & (pc.field("subject") != user)) & ~(is_of_pair & (pc.field("user") != user))
    )


def with_own_advice(incidents: list[Incident], services: pa.Table, most: int) -> list[Incident]:
    """Advise on the first incidents by one caller's ranking of the services."""
    verdicts = np.zeros(len(services), VERDICT)
    verdicts["state"] = pc.index_in(services["state"], pa.array(STATES))
    verdicts["trust"] = services["personal_trust"]
    usable = services.select(["service", "group", "state", "personal_trust"]).filter(
        is_usable(verdicts)
    )

    def advised(alert: Row) -> Row:
        if scope(alert) != "service" or alert["group"] == UNGROUPED:
            return alert
        best = among(usable, "group", [alert["group"]])[:2].to_pylist()
        other: Row = next((row for row in best if row["service"] != alert["subject"]), {})
        return alert | {
            "alternative": other.get("service"),
            "alternative_state": other.get("state"),
            "alternative_trust": other.get("personal_trust"),
        }

    first = [Incident([*map(advised, each.alerts)], each.members) for each in incidents[:most]]
    return first + incidents[most:]
