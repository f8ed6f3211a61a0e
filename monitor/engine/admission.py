"""From a batch of valid calls to records that point at rows, making room for new names."""

from collections.abc import Callable, Iterator

import numpy as np
import pyarrow as pa

from monitor.engine.call import CALL
from monitor.engine.core.kernel import record
from monitor.engine.core.keyed_table import KeyedTable
from monitor.engine.core.keys import join_keys, keys_of
from monitor.engine.core.state import State
from monitor.inputs.calls import UNGROUPED

# A run's records and the rows that it touches stay in the processor's cache between passes.
RUN_LENGTH = 16_384
# A name's claim to its row grows with its calls up to here, and halves with each idle day.
ESTABLISHED_CALLS = 1000
IDLE_HALF_LIFE = 86_400.0
# A firing alert is worth this many idle days, not more, or dead services would fill the table.
PINNED_DAYS = 14

UNGROUPED_ROW = 0

_DEFAULTS = {
    "time": np.nan,
    "horizon": np.inf,
    "arrival": 0,
    "ahead": 0,
    "response_time": np.nan,
    "throughput": np.nan,
    "weight": 1,
    "latitude": np.nan,
    "longitude": np.nan,
    "status": -1,
    "output_tokens": np.nan,
    "first_token": np.nan,
    "cancelled": False,
    "no_upstream": False,
}
_BLANK = np.zeros(1, CALL)
for _field, _default in _DEFAULTS.items():
    _BLANK[_field] = _default
_UNGROUPED = pa.array([UNGROUPED])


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

    def drop_repeats(self, source: pa.RecordBatch) -> tuple[pa.RecordBatch, list[int]]:
        """Remove the calls whose user, service and id were seen before, and say where they were."""
        if "id" not in source.schema.names or source["id"].null_count == len(source):
            return source, []
        state = self.state
        pair_keys = join_keys(keys_of(source["user"]), keys_of(source["service"]))
        keep = source["id"].is_null().to_numpy(zero_copy_only=False)
        positions = np.flatnonzero(~keep)
        keys = join_keys(pair_keys, keys_of(source["id"]))[positions]
        start = 0
        while start < len(keys):
            rows, new = self._admit("ids", keys[start : start + RUN_LENGTH])
            state.ids["seen"]["order"][rows[new]] = state.counts["ids"] + np.arange(len(new))
            state.counts["ids"] += len(new)
            keep[positions[start + new]] = True
            start += len(rows)
        repeats = np.flatnonzero(~keep).tolist()
        return source.filter(pa.array(keep)) if repeats else source, repeats

    def runs(self, source: pa.RecordBatch) -> Iterator[tuple[np.ndarray, pa.RecordBatch]]:
        """Cut the calls into runs whose names all have rows."""
        if not len(self.state.groups):
            self._admit("groups", keys_of(_UNGROUPED), _UNGROUPED)
        for start in range(0, len(source), 4 * RUN_LENGTH):
            yield from self._runs(source.slice(start, 4 * RUN_LENGTH))

    def _runs(self, source: pa.RecordBatch) -> Iterator[tuple[np.ndarray, pa.RecordBatch]]:
        columns = _numbers(source)
        names = {}  # groups first: making room for one may evict services
        if "group" in source.schema.names and source["group"].null_count < len(source):
            grouped = source["group"].is_valid().to_numpy(zero_copy_only=False)
            names["group"] = source["group"]
            if not grouped.all():
                names["group"] = names["group"].cast(pa.string()).fill_null(UNGROUPED)
        names |= {name: source[name] for name in ("user", "service")}
        keys = {name: keys_of(column) for name, column in names.items()}
        keys["pair"] = join_keys(keys["user"], keys["service"])
        start = 0
        while start < len(source):
            stop = start + RUN_LENGTH
            rows = {}
            for name in keys:
                text = names[name].slice(start) if name in names else None
                rows[name], new = self._admit(f"{name}s", keys[name][start:stop], text)
                stop = start + len(rows[name])
            for name in ("user", "service"):
                self.state.pairs.point(name, rows["pair"][new], rows[name][new])
            calls = np.tile(_BLANK.view(np.uint8), stop - start).view(CALL)  # quicker as bytes
            for name, column in columns.items():
                calls[name] = column[start:stop]
            for name, numbers in rows.items():
                calls[name] = numbers[: len(calls)]
            calls["group"] = (
                np.where(grouped[start:stop], calls["group"], -1) if "group" in rows else -1
            )
            yield calls, source.slice(start, len(calls))
            start = stop

    def _admit(
        self, name: str, keys: np.ndarray, names: pa.Array | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Admit at least the first key."""
        table: KeyedTable = getattr(self.state, name)
        rows, new = table.admit(keys, self._settle)
        if not len(rows):
            self._settle()
            self._make_room(name, table)
            rows, new = table.admit(keys, self._settle)
        if names is not None and len(new):
            table.texts["name"][rows[new]] = names.take(new).cast(pa.string()).to_pylist()
        return rows, new

    def _make_room(self, name: str, table: KeyedTable) -> None:
        state = self.state
        if name == "groups" and len(state.services) > state.services.capacity:
            self._make_room("services", state.services)  # the cap was lowered: all may be in use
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
        idle = self.state.now - activity["last_seen"]
        claim = np.log2(np.clip(activity["calls"], 1, ESTABLISHED_CALLS)) - idle / IDLE_HALF_LIFE
        return claim if name == "pairs" else claim + PINNED_DAYS * table["pinned"]


def _numbers(source: pa.RecordBatch) -> dict[str, np.ndarray]:
    """The columns that the records copy, without nulls."""
    columns = {}
    for name in _DEFAULTS.keys() & source.schema.names:
        column = source[name]
        if column.null_count < len(column):
            columns[name] = (
                column.fill_null(_DEFAULTS[name]) if column.null_count else column
            ).to_numpy(zero_copy_only=False)
    ok = source["ok"]
    if ok.null_count:
        columns["succeeded"] = ok.fill_null(False).to_numpy(zero_copy_only=False)
        columns["failed"] = ~ok.fill_null(True).to_numpy(zero_copy_only=False)
        columns["refused"] = ~(
            columns["succeeded"] | columns["failed"] | columns.get("cancelled", False)
        )
    else:
        columns["succeeded"] = ok.to_numpy(zero_copy_only=False)
        columns["failed"] = ~columns["succeeded"]
    return columns
