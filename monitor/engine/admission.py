"""From a batch of valid calls to records that point at rows, making room for new names."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from monitor.engine.call import CALL
from monitor.engine.core.directory import FAR, NEAR, Directory, admit, prefetch_keys
from monitor.engine.core.kernel import Record, loop, record, step
from monitor.engine.core.keyed_table import KeyedTable
from monitor.engine.core.keys import join, key_at, key_of, keys_of, pair_key_at
from monitor.engine.core.pipeline import MOST_UNDER_WAY
from monitor.engine.core.state import State
from monitor.inputs.call_columns import NO_STATUS, CallColumns
from monitor.inputs.calls import UNGROUPED

# A run's records and the rows that it touches stay in the processor's cache between passes.
RUN_LENGTH = 16_384
# A name's claim to its row grows with its calls up to here, and halves with each idle day.
ESTABLISHED_CALLS = 1000
IDLE_HALF_LIFE = 86_400.0
# A firing alert is worth this many idle days, not more, or dead services would fill the table.
PINNED_DAYS = 14

UNGROUPED_ROW = 0

_NAMES = ("group", "user", "service")
_TABLES = ("groups", "users", "services", "pairs")
_GROUPS, _USERS, _SERVICES, _PAIRS = range(len(_TABLES))

_NUMBERS = (
    "horizon",
    "arrival",
    "ahead",
    "response_time",
    "throughput",
    "latitude",
    "longitude",
    "output_tokens",
    "first_token",
)
_MARKS = ("succeeded", "failed", "cancelled", "no_upstream")
_FIELDS = {"time": "stamp", "weight": "reported_weight"} | {
    name: name for name in (*_NUMBERS, *_MARKS, "status")
}
"""The field that each column is copied to."""
_BLANK = np.zeros(1, CALL)
_BLANK[[*_NUMBERS, "reported_weight"]], _BLANK["status"] = np.nan, NO_STATUS
_BLANK_BYTES, _OPAQUE = bytearray(_BLANK.tobytes()), np.dtype((np.void, CALL.itemsize))


class Admission:
    """Drops repeated ids and gives every name a row.

    A full table is thinned at the very call that does not fit, so no call is refused and where
    batches are cut changes nothing.
    """

    fields = {
        "users": {"pinned": "?"},  # evicted last; set while an alert is firing
        "services": {"pinned": "?", "group": "i4"},
        "pairs": {"user": "i4", "service": "i4"},
        "ids": {"seen": record(order="i8")},
    }
    texts = {"users": ("name",), "services": ("name",), "groups": ("name",)}

    def __init__(self, state: State, settle: Callable[[], None]) -> None:
        """`settle` waits for whatever else still works on the rows, before any move or go."""
        self.state, self._settle = state, settle
        self._spaces: dict[int, np.ndarray] = defaultdict(partial(np.empty, RUN_LENGTH, _OPAQUE))
        self._nameless = key_of("")[0]
        self._drop = state.bind(
            _drop_repeats, lambda: (state.ids.directory, state.ids["seen"], self._nameless)
        )
        self._point = state.bind(
            _point,
            lambda: (
                *(getattr(state, table).directory for table in _TABLES),
                state.pairs["user"],
                state.pairs["service"],
                self._nameless,
            ),
        )

    def drop_repeats(self, source: CallColumns) -> tuple[CallColumns, list[int]]:
        """Remove the calls whose user, service and id were seen before, and say where they were."""
        if "id" not in source.columns:
            return source, []
        keys = [keys_of(source.columns[name]) for name in ("user", "service", "id")]
        counts, kept, position = self.state.counts, np.empty(source.count, np.bool_), 0
        while True:
            position, counts["ids"] = self._drop.run(*keys, kept, position, counts["ids"])
            if position == len(kept):
                repeats = (~kept).nonzero()[0].tolist()
                return source.filter(kept) if repeats else source, repeats
            if not self.state.ids.grow():
                self._make_room("ids")

    def runs(self, source: CallColumns) -> Iterator[tuple[np.ndarray, CallColumns]]:
        """Cut the calls into runs whose names all have rows."""
        groups, start, turn = self.state.groups, 0, 0
        if not groups.size:
            groups.texts["name"][groups.admit(key_of(UNGROUPED)[0])] = UNGROUPED
        while start < source.count:
            run = source.slice(start, start + RUN_LENGTH)
            calls = _records(run, self._blanks(run.count, turn))
            count, full = self._admit(calls, run)
            if count:
                yield (calls[:count], run.slice(0, count)) if full else (calls, run)
            if full:
                self._settle()
                self._make_room(full)
            start, turn = start + count, turn + 1

    def _blanks(self, count: int, turn: int) -> np.ndarray:
        """A full run takes the memory of one that has ended, as fresh memory is slow to get."""
        if count < RUN_LENGTH:
            return np.frombuffer(_BLANK_BYTES * count, CALL)  # quicker as bytes
        space = self._spaces[turn % MOST_UNDER_WAY]
        space[:] = _BLANK.view(_OPAQUE)
        return space.view(CALL)

    def _admit(self, calls: np.ndarray, run: CallColumns) -> tuple[int, str | None]:
        """Point the calls at rows. Return how many fit, and the table that is full, if one is."""
        keys, position = [keys_of(run.columns.get(name)) for name in _NAMES], 0
        while True:
            position, lacking, new = self._point.run(calls, *keys, position)
            if new:
                self._name_rows(calls, run, new)
            if position == len(calls):
                return position, None
            self._settle()
            if not getattr(self.state, _TABLES[lacking]).grow():
                return position, _TABLES[lacking]

    def _name_rows(self, calls: np.ndarray, run: CallColumns, new: int) -> None:
        for table, name in enumerate(_NAMES):
            if new >> table & 1:
                positions = (calls["new"] & 1 << table).nonzero()[0]
                names = self.state.tables[_TABLES[table]].texts["name"]
                names[calls[name][positions]] = run.names_at(name, positions)
        calls["new"] = 0

    def _make_room(self, name: str) -> None:
        state, table = self.state, getattr(self.state, name)
        if name == "groups" and len(state.services) > state.services.capacity:
            self._make_room("services")  # the cap was lowered: all may be in use
        evicted = table.least(self._importance(name, table))
        table.evict(evicted)
        state.counts[f"evicted_{name}"] += len(evicted)
        if name in ("users", "services"):
            pairs = state.pairs.used()
            state.pairs.evict(pairs[table["key"][state.pairs[name[:-1]][pairs]] == 0])

    def _importance(self, name: str, table: KeyedTable) -> np.ndarray:
        if name == "ids":
            return table["seen"]["order"]
        if name == "groups":
            return np.bincount(self.state.services["group"], minlength=len(table.rows))
        activity = table["activity"]
        claim = claim_of(activity["calls"], idle=self.state.now - activity["last_seen"])
        return claim if name == "pairs" else claim + PINNED_DAYS * table["pinned"]


def claim_of(calls: np.ndarray, idle: np.ndarray) -> np.ndarray:
    """How strong each row's claim to stay is, in doublings."""
    return np.log2(np.clip(calls, 1, ESTABLISHED_CALLS)) - idle / IDLE_HALF_LIFE


def _records(run: CallColumns, calls: np.ndarray) -> np.ndarray:
    for name, values in run.columns.items():
        if name in _FIELDS:
            calls[_FIELDS[name]] = values
    return calls


@loop
def _drop_repeats(
    directory: Directory,
    seen: np.ndarray,
    nameless: np.uint64,
    users: np.ndarray,
    services: np.ndarray,
    ids: np.ndarray,
    kept: np.ndarray,
    start: int,
    order: int,
) -> tuple[int, int]:
    """Go on until an id finds no room. Return its position, and the order of the next one."""
    for i in range(start, len(kept)):
        far, near = (
            _id_key(users, services, ids, i + FAR),
            _id_key(users, services, ids, i + NEAR),
        )
        prefetch_keys(directory, far, near)
        kept[i] = True
        if key_at(ids, i) != nameless:
            row, kept[i] = admit(directory, _id_key(users, services, ids, i))
            if row < 0:
                return i, order
            if kept[i]:
                seen[row].order, order = order, order + 1
    return len(kept), order


@step
def _id_key(users: np.ndarray, services: np.ndarray, ids: np.ndarray, position: int) -> np.uint64:
    return join(pair_key_at(users, services, position), key_at(ids, position))


@step
def _complete(call: Record) -> None:
    """Fill in what the input left open."""
    call.reported_weight = 1.0 if math.isnan(call.reported_weight) else call.reported_weight
    call.horizon = math.inf if math.isnan(call.horizon) else call.horizon
    call.arrival = 0.0 if math.isnan(call.arrival) else call.arrival
    call.ahead = 0.0 if math.isnan(call.ahead) else call.ahead
    call.time, call.weight = call.stamp, call.reported_weight
    call.refused = not (call.succeeded | call.failed | call.cancelled)


@loop
def _point(
    groups: Directory,
    users: Directory,
    services: Directory,
    pairs: Directory,
    pair_users: np.ndarray,
    pair_services: np.ndarray,
    nameless: np.uint64,
    calls: np.ndarray,
    group_keys: np.ndarray,
    user_keys: np.ndarray,
    service_keys: np.ndarray,
    start: int,
) -> tuple[int, int, int]:
    """Go on until a name finds no room. Return its position, its table, and the `new` of all."""
    new = 0
    for i in range(start, len(calls)):
        prefetch_keys(services, key_at(service_keys, i + FAR), key_at(service_keys, i + NEAR))
        far = pair_key_at(user_keys, service_keys, i + FAR)
        prefetch_keys(pairs, far, pair_key_at(user_keys, service_keys, i + NEAR))
        call = calls[i]
        call.group = -1
        if key_at(group_keys, i) != nameless:
            call.group, is_new = admit(groups, key_at(group_keys, i))
            call.new |= is_new << _GROUPS
            if call.group < 0:
                return i, _GROUPS, new
        call.user, is_new = admit(users, key_at(user_keys, i))
        call.new |= is_new << _USERS
        if call.user < 0:
            return i, _USERS, new | call.new
        call.service, is_new = admit(services, key_at(service_keys, i))
        call.new |= is_new << _SERVICES
        new |= call.new
        if call.service < 0:
            return i, _SERVICES, new
        call.pair, is_new = admit(pairs, pair_key_at(user_keys, service_keys, i))
        if call.pair < 0:
            return i, _PAIRS, new
        if is_new:
            pair_users[call.pair], pair_services[call.pair] = call.user, call.service
        _complete(call)
    return len(calls), 0, new
