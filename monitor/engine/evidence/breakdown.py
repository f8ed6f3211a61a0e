"""Read the objectives in force, and each service's calls by operation."""

import numpy as np

from monitor.engine.admission import UNGROUPED_ROW
from monitor.engine.core.kernel import kernel, record
from monitor.engine.core.keys import join_keys
from monitor.engine.core.state import State
from monitor.engine.evidence import durations, timing, tokens
from monitor.engine.evidence.durations import DEFAULT_OBJECTIVE
from monitor.engine.model import Columns

_USUAL = ("p50", "p90", "p99", "first_token_p99", "size")
_TIMES = record(**dict.fromkeys(("objective", "tokens", "first_token_objective", *_USUAL), "f8"))


def objectives(state: State, rows: np.ndarray) -> Columns:
    """Each service's objective, or its busiest operation's, as its group's votes now have it."""
    services, groups = state.services, state.services["group"][rows]
    is_set, mains = services["objective"]["is_set"][rows], services["operations"]["main"][rows]
    learned = _plain_objectives(services["operations"], state.groups["operations"], rows, groups)
    limits = np.where(is_set, services["objective"]["response_time"][rows], learned)
    names, sizes = np.full(len(rows), None, object), np.full(len(rows), np.nan)
    if mains.any():
        routes = state.routes.find(join_keys(services["key"][rows], mains))
        operations = state.operations.find(join_keys(state.groups["key"][groups], mains))
        found = (routes >= 0) & (operations >= 0)
        routes, operations = routes[found], operations[found]
        times = _times(state, routes, operations, groups[found])
        limits[found], sizes[found] = times["objective"], times["tokens"]
        is_set[found] = state.routes["route"]["configured"][routes] > 0
        names[found] = _names(state, operations)
    return {
        "objective": limits,
        "objective_learned": ~is_set & (limits != DEFAULT_OBJECTIVE),
        "objective_operation": names,
        "objective_tokens": sizes,
    }


def by_operation(state: State, rows: np.ndarray) -> Columns:
    """A row for each operation of these services. `service` is its service's row."""
    known = state.routes["route"]
    routes = np.flatnonzero(np.isin(known["service"], state.services["key"][rows]))
    services = state.services.find(known["service"][routes])
    groups = state.services["group"][services]
    operations = state.operations.find(
        join_keys(state.groups["key"][groups], known["name"][routes])
    )
    routes, services, groups, operations = (
        each[operations >= 0] for each in (routes, services, groups, operations)
    )
    times, recent = _times(state, routes, operations, groups), known["recent"][routes]
    counts = ("calls", "good", "failures", "unjudged")
    return {
        "service": services,
        "operation": _names(state, operations),
        **{name: known[name][routes].round().astype(np.int64) for name in counts},
        "recent_good_share": 1
        - recent["hits"] / np.where(recent["calls"], recent["calls"], np.nan),
        "usual_p50": times["p50"],
        "usual_p90": times["p90"],
        "usual_p99": times["p99"],
        "usual_first_token_p99": times["first_token_p99"],
        "usual_tokens": times["size"],
        "objective": times["objective"],
        "objective_learned": (known["configured"][routes] == 0)
        & (times["objective"] != DEFAULT_OBJECTIVE),
        "objective_tokens": times["tokens"],
        "first_token_objective": times["first_token_objective"],
        "last_seen": known["last_seen"][routes],
    }


def _names(state: State, operations: np.ndarray) -> np.ndarray:
    names = state.operations.texts["name"][operations]
    names[names == ""] = None
    return names


def _times(
    state: State, routes: np.ndarray, operations: np.ndarray, groups: np.ndarray
) -> np.ndarray:
    times = np.full(len(routes), np.nan, _TIMES)
    _read(state.routes["route"], state.operations["operation"], routes, operations, groups, times)
    return times


@kernel
def _plain_objectives(
    services: np.ndarray, groups: np.ndarray, rows: np.ndarray, group_rows: np.ndarray
) -> np.ndarray:
    limits = np.full(len(rows), DEFAULT_OBJECTIVE)
    for i, row in enumerate(rows):
        group = groups[group_rows[i]]
        if timing.learns_plain(group, group_rows[i]):
            limits[i] = timing.learned_objective(services[row].plain, group.plain, True, 1.0, True)
    return limits


@kernel
def _read(
    routes: np.ndarray,
    operations: np.ndarray,
    rows: np.ndarray,
    operation_rows: np.ndarray,
    groups: np.ndarray,
    found: np.ndarray,
) -> None:
    for i, times in enumerate(found):
        route, operation = routes[rows[i]], operations[operation_rows[i]]
        grouped = groups[i] != UNGROUPED_ROW
        if route.fit.calls:
            times.size = round(timing.typical_tokens(operation))
        if route.configured:
            times.objective = route.configured
        elif route.fit.calls:
            times.tokens = times.size
            need = tokens.need(route.fit, timing.typical_tokens(operation))
            times.objective = timing.learned_objective(
                route.sized, operation.sized, grouped, need, False
            )
        else:
            times.objective = timing.learned_objective(
                route.whole, operation.whole, grouped, 1.0, False
            )
        if route.first.calls:
            times.first_token_p99 = route.first.tail
            times.first_token_objective = route.configured_first or timing.learned_objective(
                route.first, operation.first, grouped, 1.0, False
            )
        if route.whole.calls:
            times.p50 = durations.quantile(route.whole, 0.5)
            times.p90 = durations.quantile(route.whole, 0.1)
            times.p99 = route.whole.tail
