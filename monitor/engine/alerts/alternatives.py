"""The best other service of a group, from a short list that each sweep renews."""

import numpy as np

from monitor.engine.admission import UNGROUPED_ROW
from monitor.engine.alerts.silence import is_in_trouble
from monitor.engine.kernel import Record, step

# Nothing is recommended that is not fairly sure to be good half of the time.
LEAST_LOW = 0.5


@step
def _can_stand_in(service: Record) -> bool:
    return (
        service.group != UNGROUPED_ROW and service.low >= LEAST_LOW and not is_in_trouble(service)
    )


@step
def nominate(services: np.ndarray, groups: np.ndarray, row: int, sweep: int) -> bool:
    """Put a service in its place among its group's leaders, and say whether it was considered."""
    if not _can_stand_in(services[row]):
        return False
    group = groups[services[row].group]
    if group.swept != sweep:
        group.swept = sweep
        group.leaders[0] = group.leaders[1] = group.leaders[2] = -1
    for place in range(len(group.leaders)):
        leader = group.leaders[place]
        if leader < 0 or (row >= 0 and services[row].low > services[leader].low):
            group.leaders[place], row = row, leader
    return True


@step
def recommend(services: np.ndarray, groups: np.ndarray, event: Record) -> None:
    """Add its group, and the best alternative there, to the event of a service."""
    event.group, event.alternative = services[event.subject].group, -1
    group = groups[event.group]
    for row in group.leaders:
        other = services[row]
        if group.swept and other.group == event.group and _can_stand_in(other):
            event.alternative, event.alternative_trust = row, other.trust
            return
