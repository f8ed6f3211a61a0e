"""Which subjects the alerts should look at after a call, beside those whose evidence has turned."""

import numpy as np

from monitor.engine.core.kernel import Record, record, step
from monitor.engine.evidence import rate

TABLES = ("services", "users", "stream")
SERVICE, USER, STREAM = range(len(TABLES))
REVIEW = record(table="i4", row="i4")
# A sweep for silence waits for several calls a subject, so it adds a constant to each call's cost.
SWEEP_CALLS, SLOWEST_SWEEP = 8, 300.0

_is_regular = step(rate.is_regular)


@step
def ask(reviews: np.ndarray, count: int, table: int, row: int) -> int:
    reviews[count].table, reviews[count].row = table, row
    return count + 1


@step
def is_due(subject: Record, time: float) -> bool:
    due = 0 < subject.review_at <= time
    if due:
        subject.review_at = 0
    return due


@step
def is_missed(service: Record, group: Record, is_alerting: bool) -> bool:
    """Whether its coming and going can bear on an alert. Most of a wide fleet is seldom called."""
    has_trouble = service.failed.level + service.bad.level + service.refused > 0
    has_alert = is_alerting or group.alerting
    return _is_regular(service.rate) or has_trouble or has_alert or service.stand_in


@step
def is_sweep_due(stream: Record) -> bool:
    enough = stream.number >= stream.swept + SWEEP_CALLS * (stream.services + stream.users)
    return enough or abs(stream.time - stream.swept_at) >= SLOWEST_SWEEP


@step
def sweep(
    stream: Record,
    services: np.ndarray,
    users: np.ndarray,
    groups: np.ndarray,
    flags: tuple[np.ndarray, np.ndarray, np.ndarray],
    reviews: np.ndarray,
    count: int,
) -> int:
    """Look for the users and services that have fallen silent, or gone."""
    alerting, changed_services, changed_users = flags
    time, number = stream.swept_at, stream.swept = stream.time, stream.number
    for row in range(stream.users):
        if rate.judge_presence(users[row].rate, time, number, stream.newest_user, stream.quiet):
            changed_users[row], count = True, ask(reviews, count, USER, row)
    for row in range(stream.services):
        service = services[row]
        newest = groups[service.group].newest if service.group else 0.0
        if rate.judge_presence(service.rate, time, number, newest, stream.quiet):
            changed_services[row] = True
            if is_missed(service, groups[service.group], alerting[row]):
                count = ask(reviews, count, SERVICE, row)
    return count
