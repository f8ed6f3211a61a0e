"""Rows for a group's operations, and for each route: an operation at one service.

Only a call that succeeds or fails gives its operation a row, so a scanner's 404s take none. A group
that is full counts further operations as one, until some of its own have fallen out of use. A slow
one would be misjudged there, so when it comes again it takes the place of a quick one.
"""

from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow as pa

from monitor.engine.admission import UNGROUPED_ROW
from monitor.engine.core.kernel import Record, record
from monitor.engine.core.keyed_table import KeyedTable
from monitor.engine.core.keys import join_keys, key_of
from monitor.engine.core.state import State
from monitor.engine.evidence import outliers
from monitor.engine.evidence.baseline import TALLY
from monitor.engine.evidence.durations import DEFAULT_OBJECTIVE, DURATIONS, HEADROOM, WARM_UP_CALLS
from monitor.engine.evidence.health_checks import CHECKS, is_health_check
from monitor.engine.evidence.norms import NORM
from monitor.engine.evidence.tokens import FIT
from monitor.inputs.columns import Names
from monitor.inputs.values import Values

OTHER = "(other)"
# Services in no group have nothing in common, so they get the room of this many groups.
UNGROUPED_ROOM = 20
# An operation gives way after this long without a call: one that was barely used, and any other.
BRIEF_LEASE, LEASE = 3600.0, 8 * 86_400.0
# A full group remembers this many slow operations that have no place, to know one again.
SUITORS = 16

ANCHOR = record(calls="i4", log_time="f4")
"""The mean of the first calls. It then holds still, so that all services are held against it."""
OPERATION = record(
    group="u8",  # the keys of its names
    name="u8",
    last_seen="f8",
    calls="i8",
    anchor=ANCHOR,
    sized_anchor=ANCHOR,
    typical_size=ANCHOR,  # of tokens + 1
    answers=outliers.ANSWERS,
    whole=NORM,
    sized=NORM,  # for an answer of the typical size
    first=NORM,
)
ROUTE = record(
    service="u8",
    name="u8",
    last_seen="f8",
    born="i8",  # the number of the call that it was made for
    calls="f8",  # by weight, as are the rest
    good="f8",
    failures="f8",
    unjudged="f8",
    recent=TALLY,  # of bad calls
    scale="f4",  # the weight of one of those
    judged="i8",  # each counted as one
    run=outliers.RUN,
    group="i4",  # of its latest call
    configured="f8",
    configured_first="f8",
    whole=DURATIONS,
    sized=DURATIONS,  # as a multiple of what the fit needs
    first=DURATIONS,
    fit=FIT,
)
SERVICE = record(
    checks=CHECKS,
    routed="?",  # it has routes
    configured="?",  # the objective of its latest call was
    sized="?",  # its calls with no operation have a route too, since some had tokens
    group="i4",  # of its latest call
    main="u8",  # the name of its busiest route, and that one's calls
    main_calls="f8",
    base="f4",  # the log time of its first routed call, from which its own pace is counted
    typical="f4",  # the usual log time of its mix of calls, over so many
    timed="f4",
    loosest="f8",  # of its objectives
    log_loosest="f4",
    outliers=outliers.SERVICE,
    run=outliers.RUN,
    plain=DURATIONS,  # of its calls with no route
)
GROUP = record(
    operations="i4",
    full_until="f8",
    slow_until="f8",  # none of its operations is quick, so none gives way to a slow one
    suitors=("u8", SUITORS),  # the names of the latest slow calls that found it full
    first_successes="i4",  # with no route, and how many of them missed the default objective
    first_misses="i4",
    anchor=ANCHOR,
    plain=NORM,
    answers=outliers.ANSWERS,
)
_NAME = record(key="u8", is_check="?")

FIELDS: dict[str, dict[str, Any]] = {
    "operations": {"operation": OPERATION},
    "routes": {"route": ROUTE},
    "services": {"operations": SERVICE},
    "pairs": {"operations": outliers.PAIR},
    "groups": {"operations": GROUP},
}
TEXTS: dict[str, tuple[str, ...]] = {"operations": ("name",)}


def describe(names: Names) -> tuple[Values, Values]:
    """Each call's key for its operation, or zero, and whether that is a health check."""
    if names is None or isinstance(names, str):
        return _describe(names)
    return _describe_each(names)


def _describe_each(names: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    if isinstance(names, pa.DictionaryArray) and len(names.dictionary) > len(names):
        names = names.dictionary_decode()
    names = names.dictionary_encode()
    described = np.array([*map(_describe, names.dictionary.to_pylist()), _describe(None)], _NAME)
    places = names.indices.fill_null(-1) if names.null_count else names.indices
    described = described.take(places.to_numpy())
    return described["key"], described["is_check"]


@lru_cache(maxsize=1 << 14)
def _describe(name: str | None) -> tuple[np.uint64, bool]:
    return (key_of(name)[0], is_health_check(name)) if name else (np.uint64(0), False)


def admit(state: State, call: Record, name: str, most: int) -> None:
    """Make the operation that a call lacks, or mark its group as full.

    If it has one, then what it lacks is room for its route.
    """
    group_key, key, now = state.groups["key"][[call["group"]]], key_of(name), call["time"]
    operation_key = join_keys(group_key, key)
    if state.operations.find(operation_key)[0] >= 0:
        _make_room(state.routes, "route")
    elif name in ("", OTHER) or _take_room(state, call["group"], now, most):
        while (row := state.operations.admit(operation_key[0])) < 0:
            _make_room(state.operations, "operation")
        operation, state.operations.texts["name"][row] = state.operations["operation"][row], name
        operation["group"], operation["name"], operation["last_seen"] = group_key[0], key[0], now


def forget(state: State, service: int) -> None:
    """Have a service learn anew how long its calls take."""
    state.services["operations"][service] = np.zeros((), SERVICE)
    routes = np.flatnonzero(state.routes["route"]["service"] == state.services["key"][service])
    if len(routes):
        state.routes.evict(routes)


def _take_room(state: State, row: int, now: float, most: int) -> bool:
    group, operations = state.groups["operations"][row], state.operations["operation"]
    most *= UNGROUPED_ROOM if row == UNGROUPED_ROW else 1
    state.groups.changed[row] = True
    if group["operations"] >= most:
        rows = np.flatnonzero(operations["group"] == state.groups["key"][row])
        rows = rows[~np.isin(state.operations.texts["name"][rows], ["", OTHER])]
        leases = np.where(operations["calls"][rows] < WARM_UP_CALLS, BRIEF_LEASE, LEASE)
        expired = operations["last_seen"][rows] + leases < now
        if now < group["full_until"] and not expired.any():  # only a slow operation asks now
            quick = np.flatnonzero(
                HEADROOM * operations["whole"]["middle"][rows] <= DEFAULT_OBJECTIVE
            )
            expired[quick[np.argsort(operations["calls"][rows[quick]], kind="stable")[:1]]] = True
            group["slow_until"] = 0 if len(quick) else now + BRIEF_LEASE / 10
        if expired.any():
            state.operations.evict(rows[expired])
        group["operations"] = np.count_nonzero(~expired)
    if group["operations"] >= most:
        group["full_until"] = now + BRIEF_LEASE / 10
        return False
    group["operations"] += 1
    return True


def _make_room(table: KeyedTable, field: str) -> None:
    if not table.grow():
        table.evict(table.least(table[field]["last_seen"]))
