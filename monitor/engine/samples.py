"""A bounded, seeded sample of recent calls: all that the slow lane ever reads.

Each service writes its kept calls in turn to `DEPTH` places of its own choosing among `CAPACITY`.
So a small fleet keeps nearly the last `DEPTH` of each service; in a large one new calls overwrite
old ones at random; and however busy a service is, it displaces no more than `DEPTH`.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from monitor.engine.kernel import Record, kernel, record, step, uniform
from monitor.engine.model import Model
from monitor.engine.table import Table
from monitor.inputs.calls import CALL

CAPACITY = 2**17
DEPTH = 2048
SPAN = 600.0
"""Calls are thinned until a service's places last about these seconds, and all places 4 times."""
FIRST_CALLS = 16
"""However busy the stream, a new service has something to show."""
CONTEXT_BYTES = 1024
"""A sampled call keeps as many entries of its context as fit in this."""

_SEPARATOR = "\x1f"
_NUMBERS = ("response_time", "throughput", "objective", "latitude", "longitude")
_SAMPLE = record(
    service="u8",
    user="u8",
    order="i8",
    time="f8",
    place="i4",
    **dict.fromkeys(_NUMBERS, "f4"),
    ok="?",
    good="?",
)


class Samples(Model):
    """Keeps some of the judged calls. Whether one is kept never depends on its outcome."""

    fields = {
        "samples": {"call": _SAMPLE},
        "services": {"sampling": record(load="f8", time="f8", kept="i8", heaviest="f8")},
        "stream": {"sampling": record(load="f8", time="f8", offered="i8", has_contexts="?")},
    }
    texts = {"samples": ("context",)}

    # The row of each place in use. It follows from the rows, so it is not stored.
    _row_of: np.ndarray
    _indexed: tuple[Table | None, int] = (None, 0)

    def learn(self, calls: np.ndarray, source: pa.RecordBatch) -> None:
        state, table = self.state, self.state.tables["samples"]
        self._index(table)
        positions, places, orders = _choose(
            calls, state.services["key"], state.services["sampling"], state.stream["sampling"]
        )
        if not len(places):
            return
        table.reserve(min(table.size + len(places), CAPACITY))
        rows, table.size = _find_rows(places, self._row_of, table.size, table.changed)
        self._indexed = table, table.size
        keys = state.services["key"], state.users["key"]
        _write(calls, positions, places, orders, rows, *keys, table["call"])
        contexts = source["context"].take(positions) if "context" in source.schema.names else None
        if contexts is not None and len(contexts.keys):
            table.texts["context"][rows] = _pack(contexts)
            state.stream["sampling"]["has_contexts"][0] = True
        elif state.stream["sampling"]["has_contexts"][0]:
            table.texts["context"][rows] = None

    def table(self) -> pa.Table:
        """The sampled calls of the services that are still known, oldest first."""
        state, table = self.state, self.state.tables["samples"]
        kept = table["call"][: table.size]
        services = state.services.find(kept["service"].copy())
        rows = np.flatnonzero(services >= 0)
        rows = rows[np.argsort(kept["order"][rows])]
        services = services[rows]
        names = {
            "service": state.services.texts["name"][services],
            "group": state.groups.texts["name"][state.services["group"][services]],
            "user": state.users.texts["name"][state.users.find(kept["user"][rows])],
        }
        columns = {name: pa.array(values, pa.string()) for name, values in names.items()}
        for name in ("time", *_NUMBERS, "ok", "good"):
            columns[name] = pa.array(kept[name][rows], from_pandas=True)
        return pa.table(columns | {"context": _unpack(table.texts["context"][rows])})

    def _index(self, table: Table) -> None:
        """Catch up with a restore, which replaces the table or adds rows. No row changes place."""
        indexed, size = self._indexed
        if indexed is not table:
            self._row_of, size = np.full(CAPACITY, -1, np.int32), 0
        if size < table.size:
            self._row_of[table["call"]["place"][size : table.size]] = np.arange(size, table.size)


def _pack(contexts: pa.MapArray) -> np.ndarray:
    """Join each map's keys and values into one text. `contexts` must not be a slice."""
    offsets = contexts.offsets.to_numpy()
    keys, values = (
        pc.replace_substring(texts, _SEPARATOR, "\N{REPLACEMENT CHARACTER}")
        for texts in (contexts.keys, contexts.items)
    )
    entries = pc.binary_join_element_wise(keys, values, _SEPARATOR)
    written = np.append(0, pc.binary_length(entries).to_numpy().cumsum())
    fits = written[1:] - written[offsets[:-1]].repeat(np.diff(offsets)) <= CONTEXT_BYTES
    offsets = np.append(0, fits.cumsum())[offsets]
    lists = pa.ListArray.from_arrays(
        offsets, entries.filter(fits), mask=pa.array(np.diff(offsets) == 0)
    )
    return pc.binary_join(lists, _SEPARATOR).to_numpy(zero_copy_only=False)


def _unpack(texts: np.ndarray) -> pa.MapArray:
    parts = pc.split_pattern(pa.array(texts, pa.string()), _SEPARATOR)
    flat, offsets = parts.flatten(), parts.offsets.to_numpy() // 2
    return pa.MapArray.from_arrays(offsets, flat[::2], flat[1::2], CALL.field("context").type)


@step
def _add_load(meter: Record, time: float, amount: float) -> float:
    """Keep a sum over about the last `SPAN` seconds."""
    meter.load = meter.load / (1 + (time - meter.time) / SPAN) + amount
    meter.time = time
    return meter.load


@kernel
def _choose(
    calls: np.ndarray, service_keys: np.ndarray, services: np.ndarray, streams: np.ndarray
) -> np.ndarray:
    """For each call to keep: its position in `calls`, its place, and its order in the stream."""
    chosen = np.empty((3, len(calls)), np.int64)
    stream, count = streams[0], 0
    for position in range(len(calls)):
        call = calls[position]
        if not (call.succeeded or call.failed):
            continue
        service, key = services[call.service], service_keys[call.service]
        # A call that stands for many is kept that much more often than one that stands for few.
        service.heaviest = max(call.weight, service.heaviest * 0.999)
        chance = call.weight / service.heaviest
        chance *= min(1.0, DEPTH / _add_load(service, call.time, chance))
        room = min(1.0, CAPACITY / 4 / _add_load(stream, call.time, chance))
        stream.offered += 1
        # An odd stride visits a different place at each turn.
        stride = np.int64(key >> np.uint64(40)) | 1
        place = (np.int64(key >> np.uint64(8)) + (service.kept & (DEPTH - 1)) * stride) & (
            CAPACITY - 1
        )
        chosen[0, count], chosen[1, count], chosen[2, count] = position, place, stream.offered
        kept = uniform(key, stream.offered) < chance * (1.0 if service.kept < FIRST_CALLS else room)
        service.kept += kept
        count += kept
    return chosen[:, :count].copy()


@kernel
def _find_rows(
    places: np.ndarray, row_of: np.ndarray, size: int, changed: np.ndarray
) -> tuple[np.ndarray, int]:
    """A place gets a row when it is first used, so a small sample is a small table."""
    rows = np.empty(len(places), np.int64)
    for i, place in enumerate(places):
        if row_of[place] < 0:
            row_of[place] = size
            size += 1
        rows[i] = row_of[place]
        changed[rows[i]] = True
    return rows, size


@kernel
def _write(
    calls: np.ndarray,
    positions: np.ndarray,
    places: np.ndarray,
    orders: np.ndarray,
    rows: np.ndarray,
    service_keys: np.ndarray,
    user_keys: np.ndarray,
    samples: np.ndarray,
) -> None:
    for i in range(len(rows)):
        call, sample = calls[positions[i]], samples[rows[i]]
        sample.service, sample.user = service_keys[call.service], user_keys[call.user]
        sample.order, sample.time, sample.place = orders[i], call.time, places[i]
        sample.response_time, sample.throughput = call.response_time, call.throughput
        sample.latitude, sample.longitude = call.latitude, call.longitude
        sample.objective = np.exp(call.log_objective)
        sample.ok, sample.good = call.succeeded, call.good
