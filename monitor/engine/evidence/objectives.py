"""The configured objectives, as tables that kernels search by a name's key."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from monitor.engine.core.kernel import Record, record, step
from monitor.engine.core.keys import join, join_keys, key_of
from monitor.settings.objectives import Objective, ObjectivesSettings, OperationObjective

_CONFIGURED = record(key="u8", response_time="f8", throughput="f8", first_token="f8")  # 0: not set


class Configured(NamedTuple):
    """Each is in the order of its keys, and ends with a blank for any other name."""

    services: np.ndarray
    groups: np.ndarray
    default: np.ndarray


def tabulate(settings: ObjectivesSettings) -> Configured:
    return Configured(_table(settings.services), _table(settings.groups), _table({"": settings}))


def _table(objectives: Mapping[str, Objective]) -> np.ndarray:
    rows = []
    for name, objective in objectives.items():
        key = key_of(name) if name else np.ones(1, np.uint64)
        rows.append(_row(key, objective, objective.throughput))
        for operation, own in objective.operations.items():
            rows.append(_row(join_keys(key, key_of(operation)), own, None))
    return np.array([*sorted(rows), (0, 0, 0, 0)], _CONFIGURED)


def _row(key: np.ndarray, objective: OperationObjective, throughput: float | None) -> tuple:
    return key[0], objective.response_time or 0, throughput or 0, objective.first_token or 0


@step
def for_service(
    configured: Configured, service: np.uint64, group: np.uint64
) -> tuple[float, float, float]:
    """The response time, throughput and first token: its own, its group's, or the default."""
    return _first_set(configured, service, group, np.uint64(1))


@step
def for_operation(
    configured: Configured, service: np.uint64, group: np.uint64, name: np.uint64
) -> tuple[float, float, float]:
    """The same, where they are set for an operation."""
    return _first_set(configured, join(service, name), join(group, name), join(np.uint64(1), name))


@step
def _first_set(
    configured: Configured, service: np.uint64, group: np.uint64, anyone: np.uint64
) -> tuple[float, float, float]:
    own, shared = _look_up(configured.services, service), _look_up(configured.groups, group)
    default = _look_up(configured.default, anyone)
    return (
        own.response_time or shared.response_time or default.response_time,
        own.throughput or shared.throughput or default.throughput,
        own.first_token or shared.first_token or default.first_token,
    )


@step
def _look_up(table: np.ndarray, key: np.uint64) -> Record:
    low, high = 0, len(table) - 1
    while low < high:
        middle = (low + high) // 2
        if table[middle].key < key:
            low = middle + 1
        else:
            high = middle
    return table[low if table[low].key == key else len(table) - 1]
