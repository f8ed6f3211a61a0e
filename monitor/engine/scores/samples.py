"""A bounded, seeded sample of recent calls: all that the slow lane ever reads.

Each service writes its kept calls in turn to `DEPTH` places of its own choosing among `CAPACITY`.
So a small fleet keeps nearly the last `DEPTH` of each service; in a large one new calls overwrite
old ones at random; and however busy a service is, it displaces no more than `DEPTH`.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from monitor.engine.core.kernel import clip, kernel, record, step, uniform
from monitor.engine.core.prefetch import CALLS_AHEAD, prefetch, upcoming
from monitor.engine.core.table import Table
from monitor.engine.evidence.sampling import heaviest_after
from monitor.engine.model import Model
from monitor.inputs.calls import CALL

CAPACITY = 2**17
DEPTH = 2048
SPAN = 600.0
"""A busy service's calls are thinned until its places last about these seconds."""
MOST_IN_A_SPAN = CAPACITY // 8
"""All calls are thinned until about this many are kept in a `SPAN`, which bounds the cost."""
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
    texts = {"samples": ("context", "operation")}

    # The row of each place in use. It follows from the rows, so it is not stored.
    _row_of: np.ndarray
    _indexed: tuple[Table | None, int] = (None, 0)

    def learn(self, calls: np.ndarray, source: pa.RecordBatch) -> None:
        state, table = self.state, self.state.tables["samples"]
        self._index(table)
        chosen = _choose(calls, state.services["sampling"], state.stream["sampling"])
        if not len(positions := chosen[0]):
            return
        table.reserve(min(table.size + len(positions), CAPACITY))
        keys = state.services["key"], state.users["key"]
        rows, table.size = _keep(
            calls, chosen, *keys, self._row_of, table["call"], table.changed, table.size
        )
        self._indexed = table, table.size
        contexts = source["context"].take(positions) if "context" in source.schema.names else None
        if contexts is not None and len(contexts.keys):
            table.texts["context"][rows] = _pack(contexts)
            state.stream["sampling"]["has_contexts"][0] = True
        elif state.stream["sampling"]["has_contexts"][0]:
            table.texts["context"][rows] = None
        if "operation" in source.schema.names:
            table.texts["operation"][rows] = source["operation"].take(positions).to_pylist()
        elif state.routes.size:
            table.texts["operation"][rows] = None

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
            "operation": table.texts["operation"][rows],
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
def _faded(load: float, age: float) -> float:
    """What is left of a sum over about the last `SPAN` seconds."""
    return load * clip(1 - age / SPAN, 0.0, 1.0)


@kernel
def _choose(calls: np.ndarray, services: np.ndarray, streams: np.ndarray) -> np.ndarray:
    """For each call to keep: its position in `calls`, its service's turn, and its order."""
    chosen = np.empty((3, len(calls)), np.int64)
    stream, count = streams[0], 0
    load, time, offered = stream.load, stream.time, stream.offered
    for position in range(len(calls)):
        call = calls[position]
        prefetch(services, upcoming(calls, position).service)
        if call.superseded or not (call.succeeded or call.failed):
            continue
        service = services[call.service]
        # A call that stands for many is kept that much more often than one that stands for few.
        service.heaviest = heaviest_after(service.heaviest, call.weight)
        chance = 1.0 if call.weight >= service.heaviest else call.weight / service.heaviest
        service.load = _faded(service.load, call.time - service.time) + chance
        service.time = call.time
        if service.load > DEPTH:
            chance *= DEPTH / service.load
        load, time, offered = _faded(load, call.time - time) + chance, call.time, offered + 1
        crowding = max(load / MOST_IN_A_SPAN, 1.0) if service.kept >= FIRST_CALLS else 1.0
        kept = uniform(0, offered) * crowding < chance
        chosen[0, count], chosen[1, count], chosen[2, count] = position, service.kept, offered
        service.kept += kept
        count += kept
    stream.load, stream.time, stream.offered = load, time, offered
    return chosen[:, :count].copy()


@kernel
def _keep(
    calls: np.ndarray,
    chosen: np.ndarray,
    service_keys: np.ndarray,
    user_keys: np.ndarray,
    row_of: np.ndarray,
    samples: np.ndarray,
    changed: np.ndarray,
    size: int,
) -> tuple[np.ndarray, int]:
    """Write the chosen calls, and return their rows and the table's new size.

    Short loops let the cache misses of many calls overlap.
    """
    positions, turns, orders = chosen[0], chosen[1], chosen[2]
    places, rows = np.empty_like(positions), np.empty_like(positions)
    for i in range(len(rows)):
        key = np.int64(service_keys[calls[positions[i]].service])
        stride = key >> 40 | 1  # odd, so that each turn has a different place
        places[i] = ((key >> 8) + turns[i] % DEPTH * stride) % CAPACITY
    for i in range(len(rows)):
        # A place gets a row when it is first used, so a small sample is a small table.
        if row_of[places[i]] < 0:
            row_of[places[i]] = size
            size += 1
        rows[i] = row_of[places[i]]
        changed[rows[i]] = True
    for i in range(len(rows)):
        prefetch(samples, rows[min(i + CALLS_AHEAD, len(rows) - 1)])
        call, sample = calls[positions[i]], samples[rows[i]]
        sample.service, sample.user = service_keys[call.service], user_keys[call.user]
        sample.order, sample.time, sample.place = orders[i], call.time - call.age, places[i]
        sample.response_time, sample.throughput = call.response_time, call.throughput
        sample.latitude, sample.longitude = call.latitude, call.longitude
        sample.objective = call.objective
        sample.ok, sample.good = call.succeeded, call.good
    return rows, size
