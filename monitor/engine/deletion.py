"""Forget a service, as when it was misnamed."""

import numpy as np

from monitor.engine.alerts import Alerts
from monitor.engine.alerts.kind import SERVICES
from monitor.engine.core.keys import key_of
from monitor.engine.engine import Engine


def delete_service(engine: Engine, service: str) -> bool:
    """Free its rows, or say that it is unknown. Its alerts end, so that no page is left open."""
    if not engine[Alerts].retire(service):
        return False
    state, key = engine.state, key_of(service)
    rows = state.services.find(key)
    name = state.services.texts["name"][rows[0]]
    state.pairs.evict(state.pairs.index("service").of(rows[0]))
    state.routes.evict(np.flatnonzero(state.routes["route"]["service"] == key))
    state.services.evict(rows)
    # The sample knows a service by its key, which a new one of the same name would have too.
    samples = state.tables["samples"]
    sampled = samples["call"]["service"] == key
    samples["call"]["service"][sampled], samples.changed[sampled] = 0, True
    # Its past alerts stay listed, but are no incidents of a new service of the same name.
    alerts = state.tables["alerts"]
    its_own = (alerts.texts["subject"] == name) & (alerts.texts["table"] == SERVICES)
    alerts["alert"]["subject"][its_own], alerts.changed[its_own] = -1, True
    return True
