"""Find each call's route, judge its duration there, and count it.

The loop stops at a call that needs new rows, so where batches are cut changes nothing.
"""

import math

import numpy as np
import pyarrow as pa

from monitor.engine.admission import UNGROUPED_ROW
from monitor.engine.core.kernel import Record, f32, kernel, step
from monitor.engine.core.keyed_table import row_of
from monitor.engine.core.keys import join
from monitor.engine.core.prefetch import prefetch_start, upcoming
from monitor.engine.core.state import State
from monitor.engine.evidence import (
    baseline,
    health_checks,
    objectives,
    operations,
    outliers,
    timing,
)
from monitor.engine.evidence.durations import DEFAULT_OBJECTIVE
from monitor.engine.evidence.objectives import Configured
from monitor.engine.evidence.sampling import heaviest_after

# An operation's recent share of good calls spans about this many.
RECENT_CALLS = f32(100)
_UNNAMED, _OTHER = -2, -1
_BEFORE_BINS = 128


def judge(
    state: State,
    calls: np.ndarray,
    source: pa.RecordBatch,
    configured: Configured,
    most_operations: int,
    limits: np.ndarray,
    shortfalls: np.ndarray,
) -> None:
    """Set each call's route, outcome and paces, and its shortfall in response time."""
    names, position, first = operations.names_of(source), 0, state.counts["labelled"]
    while True:
        position, lacking = _judge(
            calls,
            position,
            first,
            names.records,
            names.numbers,
            configured,
            limits,
            shortfalls,
            (state.services["key"], state.services["operations"]),
            (state.groups["key"], state.groups["operations"], state.groups.changed),
            (state.operations.directory, state.operations["operation"], state.operations.changed),
            (state.routes.directory, state.routes["route"], state.routes.changed),
            state.pairs["operations"],
        )
        if position == len(calls):
            break
        name, number = names.texts[lacking], first + position
        operations.admit(state, calls[position], name, number, most_operations)
    state.counts["labelled"] += len(calls)


def count(state: State, calls: np.ndarray) -> None:
    """Count the calls that were just judged, now that they are labelled."""
    if state.routes.size:
        first = state.counts["labelled"] - len(calls)
        _count(calls, first, state.routes["route"], state.routes["key"])


@step
def _configure(call: Record, route: Record, whole: float, first: float) -> None:
    changed = route.configured != whole or (route.configured_first != first and route.first.calls)
    call.relabelled |= bool(changed) and route.whole.calls > 0 and call.group == route.group
    route.configured, route.configured_first, route.group = whole, first, call.group


@step
def _note_objective(call: Record, service: Record, limit: float, was_configured: bool) -> None:
    if limit != service.loosest and (
        call.relabelled or limit > service.loosest or not service.routed
    ):
        # A learned objective may give way to a setting that only states the default.
        replaced = service.configured != was_configured and call.group == service.group
        call.relabelled |= replaced and service.loosest > 0 and not service.routed
        service.loosest, service.log_loosest = limit, math.log(limit)
    service.group, call.objective, call.log_objective = call.group, limit, service.log_loosest


@step
def _is_suitor(call: Record, group: Record, name: np.uint64) -> bool:
    """Whether an operation that has no place has been slow twice."""
    if not (call.timed and call.response_time > DEFAULT_OBJECTIVE) or call.time < group.slow_until:
        return False
    seat = np.int64(name % np.uint64(operations.SUITORS))
    is_known, group.suitors[seat] = group.suitors[seat] == name, name
    return is_known


@step
def _note_route(call: Record, service: Record, operation: Record, route: Record) -> None:
    operation.last_seen = route.last_seen = call.time
    operation.calls += 1
    route.judged += call.succeeded or call.failed
    if route.judged > service.main_calls:
        service.main, service.main_calls = route.name, route.judged


@kernel
def _judge(
    calls: np.ndarray,
    start: int,
    first_number: int,
    names: np.ndarray,
    name_numbers: np.ndarray,
    configured: Configured,
    limits: np.ndarray,
    shortfalls: np.ndarray,
    service_table: tuple,
    group_table: tuple,
    operation_table: tuple,
    route_table: tuple,
    pairs: np.ndarray,
) -> tuple[int, int]:
    """Go on until a call lacks a row. Return its position, and the name that it needs one for."""
    service_keys, services = service_table
    group_keys, groups, changed_groups = group_table
    operation_directory, operation_rows, changed_operations = operation_table
    route_directory, routes, changed_routes = route_table
    for i in range(start, len(calls)):
        call, named = calls[i], name_numbers[i] if len(name_numbers) else _UNNAMED
        prefetch_start(services[upcoming(calls, i).service], _BEFORE_BINS)
        service, group, name = services[call.service], groups[call.group], names[named]
        key, judged = service_keys[call.service], call.succeeded or call.failed
        has_size = call.output_tokens >= 0 or call.first_token >= 0
        is_routed, call.route = name.is_given or has_size or service.sized, -1
        if is_routed:
            group_key = group_keys[call.group]
            row = row_of(operation_directory, join(group_key, name.key))
            if row < 0 and name.is_given and call.time < group.full_until:
                if _is_suitor(call, group, name.key):
                    return i, named
                named = _OTHER
                row = row_of(operation_directory, join(group_key, names[named].key))
            if row >= 0:
                call.route = row_of(route_directory, join(key, names[named].key))
            if call.route < 0 and (judged or row >= 0):
                return i, named

        was_configured = service.configured
        if call.route >= 0:
            operation, route = operation_rows[row], routes[call.route]
            changed_operations[row] = changed_routes[call.route] = service.routed = True
            service.sized |= not name.is_given
            whole, _, first = objectives.for_operation(configured, key, group_key, name.key)
            if named == _OTHER:  # its operations need not agree
                route.configured = whole or limits[i, 0]
            _configure(call, route, whole or limits[i, 0], first or limits[i, 1])
            service.configured = route.configured > 0
            limit, first = timing.judge_routed(call, service, group, operation, route, key)
        else:
            service.configured, first = limits[i, 0] > 0, math.inf
            limit = timing.judge_plain(call, service, group, key, limits[i, 0], first_number + i)
        changed_groups[call.group] = True
        call.first_token_objective = first if call.first_token >= 0 and first < math.inf else np.nan
        _note_objective(call, service, limit, was_configured)

        if judged or call.failed:
            health_checks.screen(service.checks, call, name.is_check)
        elif call.refused and not name.is_check:
            health_checks.note_refusal(service.checks)
        if (call.succeeded or call.failed or call.refused) and not (
            call.superseded or name.is_check
        ):
            pair, number = pairs[call.pair], first_number + i + 1
            if call.route >= 0:
                outliers.follow(call, route.run, operation.answers, service.outliers, pair, number)
            elif call.group != UNGROUPED_ROW and not is_routed:
                outliers.follow(call, service.run, group.answers, service.outliers, pair, number)
        call.worked, call.mix = service.checks.worked, service.typical - service.base
        if call.route >= 0:
            _note_route(call, service, operation, route)
            call.operation = route.name
        if call.timed:
            shortfalls[i, 0] = call.response_time / limit
            if call.first_token >= 0:
                shortfalls[i, 0] = max(shortfalls[i, 0], call.first_token / first)
    return len(calls), 0


@kernel
def _count(calls: np.ndarray, first_number: int, routes: np.ndarray, keys: np.ndarray) -> None:
    for i, call in enumerate(calls):
        route = routes[call.route]
        if keys[call.route] and route.born <= first_number + i:  # else it was evicted since
            route.calls += call.weight
            route.good += call.weight * call.good
            route.failures += call.weight * call.failed
            if not (call.succeeded or call.failed):
                route.unjudged += call.weight
            elif not call.superseded:
                route.scale = heaviest_after(route.scale, call.weight)
                memory = RECENT_CALLS * route.scale
                baseline.add(route.recent, not call.good, call.weight, memory)
