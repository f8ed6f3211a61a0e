"""Find each call's route, judge its duration there, and count it.

The loop stops at a call that needs a new operation, or room for a new route. So where batches are
cut changes nothing.
"""

import math

import numpy as np

from monitor.engine.admission import UNGROUPED_ROW
from monitor.engine.core.directory import admit, row_of
from monitor.engine.core.kernel import Record, f32, loop, mark, step
from monitor.engine.core.keys import join, key_of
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
from monitor.inputs.call_columns import CallColumns

# An operation's recent share of good calls spans about this many.
RECENT_CALLS = f32(100)
_BEFORE_BINS = 128


class Routes:
    """The two passes, on either side of the fuzzy rules."""

    def __init__(self, state: State, configured: Configured, most_operations: int) -> None:
        self._state, self._most = state, most_operations
        self._judge = state.bind(
            _judge,
            lambda: (
                configured,
                (key_of("")[0], key_of(operations.OTHER)[0]),
                (state.services["key"], state.services["operations"]),
                (state.groups["key"], state.groups["operations"], state.groups.changed),
                (state.operations.directory, state.operations["operation"]),
                (state.routes.directory, state.routes["route"]),
                state.pairs["operations"],
            ),
        )
        self._count = state.bind(_count, lambda: (state.routes["route"], state.routes["key"]))

    def judge(
        self, calls: np.ndarray, source: CallColumns, limits: np.ndarray, shortfalls: np.ndarray
    ) -> None:
        """Set each call's route, outcome and paces, and its shortfall in response time."""
        if "operation" in source.columns:
            calls["operation"], calls["is_check"] = operations.describe(source.columns["operation"])
        position, first = 0, self._state.counts["labelled"]
        while True:
            position, is_other = self._judge.run(calls, position, first, limits, shortfalls)
            if position == len(calls):
                return
            (own,) = source.names_at("operation", np.array([position]))
            name = operations.OTHER if is_other else own or ""
            operations.admit(self._state, calls[position], name, self._most)

    def count(self, calls: np.ndarray, in_time: np.ndarray) -> None:
        """Label the calls that were just judged, and count them."""
        counts = self._state.counts
        self._count.run(calls, in_time, counts["labelled"])
        counts["labelled"] += len(calls)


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
def _seat(call: Record, group: Record, name: np.uint64) -> int:
    """Where a full group remembers an operation that has no place, or -1 if it need not."""
    if not (call.timed and call.response_time > DEFAULT_OBJECTIVE) or call.time < group.slow_until:
        return -1
    return np.int64(name % np.uint64(operations.SUITORS)).item()


@step
def _note_route(call: Record, service: Record, operation: Record, route: Record) -> None:
    operation.last_seen = route.last_seen = call.time
    operation.calls += 1
    route.judged += call.succeeded or call.failed
    if route.judged > service.main_calls:
        service.main, service.main_calls = route.name, route.judged


@loop
def _judge(
    configured: Configured,
    reserved_names: tuple[np.uint64, np.uint64],
    service_table: tuple,
    group_table: tuple,
    operation_table: tuple,
    route_table: tuple,
    pairs: np.ndarray,
    calls: np.ndarray,
    start: int,
    first_number: int,
    limits: np.ndarray,
    shortfalls: np.ndarray,
) -> tuple[int, bool]:
    """Go on until a call lacks a row. Return its position, and whether that is for `OTHER`."""
    unnamed, other = reserved_names
    service_keys, services = service_table
    group_keys, groups, changed_groups = group_table
    operation_directory, operation_rows = operation_table
    route_directory, routes = route_table
    for i in range(start, len(calls)):
        call = calls[i]
        prefetch_start(services[upcoming(calls, i).service], _BEFORE_BINS)
        service, group = services[call.service], groups[call.group]
        name, is_given, is_other = call.operation or unnamed, call.operation > 0, False
        key, judged = service_keys[call.service], call.succeeded or call.failed
        has_size = call.output_tokens >= 0 or call.first_token >= 0
        is_routed, call.route = is_given or has_size or service.sized, -1
        if is_routed:
            group_key = group_keys[call.group]
            row, seat = row_of(operation_directory, join(group_key, name)), -1
            if row < 0 and is_given and call.time < group.full_until:
                seat = _seat(call, group, name)
                if seat >= 0 and group.suitors[seat] == name:  # it has been slow twice
                    return i, False
                row, is_other = row_of(operation_directory, join(group_key, other)), True
            if row >= 0:
                route_name = other if is_other else name
                call.route, is_new = admit(route_directory, join(key, route_name))
                if is_new:
                    route = routes[call.route]
                    route.service, route.name, route.born = key, route_name, first_number + i
            if call.route < 0 and (judged or row >= 0):
                return i, is_other
            if seat >= 0:  # only now, since a call that stops the loop comes again
                group.suitors[seat] = name

        was_configured = service.configured
        if call.route >= 0:
            operation, route = operation_rows[row], routes[call.route]
            operation_directory.changed[row] = True
            service.routed = True
            service.sized |= not is_given
            whole, _, first = objectives.for_operation(configured, key, group_key, name)
            if is_other:  # its operations need not agree
                route.configured = whole or limits[i, 0]
            _configure(call, route, whole or limits[i, 0], first or limits[i, 1])
            service.configured = route.configured > 0
            limit, first = timing.judge_routed(call, service, group, operation, route, key)
        else:
            service.configured, first = limits[i, 0] > 0, math.inf
            limit = timing.judge_plain(call, service, group, key, limits[i, 0], first_number + i)
        mark(changed_groups, call.group)
        call.first_token_objective = first if call.first_token >= 0 and first < math.inf else np.nan
        _note_objective(call, service, limit, was_configured)

        if judged or call.failed:
            health_checks.screen(service.checks, call, call.is_check)
        elif call.refused and not call.is_check:
            health_checks.note_refusal(service.checks)
        if (call.succeeded or call.failed or call.refused) and not (
            call.superseded or call.is_check
        ):
            pair, number = pairs[call.pair], first_number + i + 1
            if call.route >= 0:
                outliers.follow(call, route.run, operation.answers, service.outliers, pair, number)
            elif call.group != UNGROUPED_ROW and not is_routed:
                outliers.follow(call, service.run, group.answers, service.outliers, pair, number)
        call.worked, call.mix = service.checks.worked, service.typical - service.base
        call.operation = 0
        if call.route >= 0:
            _note_route(call, service, operation, route)
            call.operation = route.name
        if call.timed:
            shortfalls[i, 0] = call.response_time / limit
            if call.first_token >= 0:
                shortfalls[i, 0] = max(shortfalls[i, 0], call.first_token / first)
    return len(calls), False


@loop
def _count(
    routes: np.ndarray, keys: np.ndarray, calls: np.ndarray, in_time: np.ndarray, first_number: int
) -> None:
    for i, call in enumerate(calls):
        call.good = call.succeeded & (in_time[i] | (not call.timed))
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
