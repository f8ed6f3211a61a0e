"""Look up the services that are compared with one another, and their callers."""

import numpy as np

from monitor.engine.core.kernel import kernel
from monitor.engine.core.keys import join_keys
from monitor.engine.core.state import State
from monitor.engine.evidence import blame
from monitor.engine.evidence.refusals import are_refusing


def members(state: State, group: int) -> np.ndarray:
    """The rows of a group's services."""
    services = state.services
    rows = np.flatnonzero(services.searchable("evidence", "group")[: services.size] == group)
    rows = rows if group else rows[services["key"][rows] != 0]  # a free row is all zeros
    return without_stand_ins(state, rows)


def without_stand_ins(state: State, rows: np.ndarray) -> np.ndarray:
    """Leave out the rows that only take a group's calls that reached no service."""
    return rows[~state.services["evidence"]["stand_in"][rows]]


def pairs_of(state: State, users: np.uint64 | np.ndarray, services: np.ndarray) -> np.ndarray:
    """The row of each service's pair with a user, or -1. `users` is one key, or one for each."""
    return state.pairs.find(
        join_keys(np.full(len(services), users), state.services["key"][services])
    )


def refusing(
    state: State, rows: np.ndarray, users: np.uint64 | np.ndarray | None = None
) -> np.ndarray:
    """Which of these services refuse their user on their own account or, given none, everyone."""

    def runs(user: np.uint64 | np.ndarray | None, services: np.ndarray) -> tuple[np.ndarray, ...]:
        if user is None:
            return state.services["evidence"]["refusals"], services
        return state.pairs["evidence"]["refusals"], pairs_of(state, user, services)

    table, places = runs(users, rows)
    found = table["unusual"][places]
    if found.any():
        groups = state.services["evidence"]["group"][rows]
        keys = np.full(len(rows), 0 if users is None else users, np.uint64)
        for group, key in set(zip(groups[found], keys[found], strict=True)):
            peers, asked = members(state, group), (groups == group) & (keys == key)
            table, places = runs(key or None, peers)
            found[asked] = np.isin(rows[asked], peers[are_refusing(table[places])])
    return found


def refused(state: State, pairs: np.ndarray) -> np.ndarray:
    """Which of these pairs' services refuse their user on their own account."""
    found = state.pairs["evidence"]["refusals"]["unusual"][pairs]
    users, services = (state.pairs[name][pairs[found]] for name in ("user", "service"))
    found[found] = refusing(state, services.astype(int), state.users["key"][users])
    return found


def degraded(state: State, pairs: np.ndarray) -> np.ndarray:
    """Which of these pairs' paths have gone bad on their own."""
    users, paths = state.users["evidence"]["breadth"], state.pairs["evidence"]["path"]
    own = paths["alone"][pairs] & ~users["at_fault"][state.pairs["user"][pairs]]
    return own & _degraded(
        state.services["evidence"], state.pairs["evidence"], state.pairs["service"], pairs
    )


def out_of_reach(state: State, rows: np.ndarray, user_key: np.uint64) -> np.ndarray:
    """Which of these services refuse a user, or have gone bad for it alone."""
    pairs = pairs_of(state, user_key, rows)
    return refusing(state, rows, user_key) | degraded(state, pairs)


def affected(state: State, service: int, first: int, share: float) -> np.ndarray:
    """The pairs that have had their share of a service's bad calls, from a call's number on."""
    pairs = state.pairs.index("service").of(service)
    return pairs[
        _affected(state.services["evidence"], service, state.pairs["evidence"], pairs, first, share)
    ]


@kernel
def _degraded(
    services: np.ndarray, pairs: np.ndarray, owners: np.ndarray, rows: np.ndarray
) -> np.ndarray:
    found = np.empty(len(rows), np.bool_)
    for i, row in enumerate(rows):
        found[i] = blame.is_degraded(services[owners[row]].callers, pairs[row].path)
    return found


@kernel
def _affected(
    services: np.ndarray,
    service: int,
    pairs: np.ndarray,
    rows: np.ndarray,
    first: int,
    share: float,
) -> np.ndarray:
    found, callers = np.empty(len(rows), np.bool_), services[service].callers
    for i, row in enumerate(rows):
        path = pairs[row].path
        found[i] = path.bad_number >= first and not blame.is_spared(callers, path, share)
    return found
