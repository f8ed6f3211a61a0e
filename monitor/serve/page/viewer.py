"""The fleet as one caller finds it."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from monitor.engine.scores.verdict import STATES, VERDICT, is_usable
from monitor.inputs.calls import UNGROUPED
from monitor.serve.page.incidents import Incident, scope
from monitor.serve.page.scene import Row, among


def own_incidents(
    incidents: list[Incident], services: pa.Table, user: str, most: int
) -> list[Incident]:
    """Leave out other callers' troubles, and advise on the first by the caller's own ranking."""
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

    own = [
        each
        for each in incidents
        if scope(each.alerts[0]) != "caller" or each.alerts[0]["subject"] == user
    ]
    return [Incident([*map(advised, each.alerts)], each.members) for each in own[:most]] + own[
        most:
    ]
