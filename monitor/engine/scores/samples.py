"""A bounded, seeded sample of recent calls: all that the slow lane ever reads.

Each service writes its kept calls in turn to `DEPTH` places of its own choosing among `CAPACITY`.
So a small fleet keeps nearly the last `DEPTH` of each service; in a large one new calls overwrite
old ones at random; and however busy a service is, it displaces no more than `DEPTH`.

That leaves few calls of an incident in a large or busy fleet, so extra calls are kept in places of
their own: those of a service in trouble and, since trouble is noticed only after its first calls,
those that follow a surprising bad call. Only explanations read them, as they would bias a score.
"""

import numpy as np
import pyarrow as pa

from monitor.engine.core.kernel import Record, clip, loop, record, step, uniform
from monitor.engine.core.keys import key_of
from monitor.engine.core.prefetch import prefetch, upcoming
from monitor.engine.core.state import State
from monitor.engine.core.table import Table
from monitor.engine.evidence.sampling import heaviest_after
from monitor.engine.model import Model
from monitor.engine.scores.packed_contexts import pack, unpack
from monitor.inputs.call_columns import CallColumns
from monitor.settings import Settings

CAPACITY = 2**17
DEPTH = 2048
SPAN = 600.0
"""A busy service's calls are thinned until its places last about these seconds."""
MOST_IN_A_SPAN = CAPACITY // 8
"""All calls are thinned until about this many are kept in a `SPAN`, which bounds the cost."""
FIRST_CALLS = 16
"""However busy the stream, a new service has something to show."""
EXTRA_CAPACITY = CAPACITY // 4
"""The places for each of the two kinds of extra call."""
TROUBLE_DEPTH = 256
"""So many of an incident's first calls are all kept, and then about as many in each `SPAN`."""
LEAD_IN_DEPTH, LEAD_IN_CALLS, SURPRISING_TRUST = 16, 10, 0.9
"""A service's places for the calls that follow a bad one, and how many do, at over this trust."""

_REGULAR, _TROUBLE, _LEAD_IN = range(3)
_PLACES = CAPACITY + 2 * EXTRA_CAPACITY
_TEXTS = ("context", "operation")
_NUMBERS = (
    "response_time",
    "throughput",
    "objective",
    "latitude",
    "longitude",
    "first_token",
    "first_token_objective",
)
_SAMPLE = record(
    service="u8",
    user="u8",
    order="i8",
    time="f8",
    place="i4",
    **dict.fromkeys(_NUMBERS, "f4"),
    ok="?",
    good="?",
    extra="?",
)
_CHOICE = record(position="i4", kind="i4", turn="i4", place="i4", row="i4", order="i8")
_LOAD = record(time="f8", load="f8")
_EXTRA = record(trouble=_LOAD, trouble_turn="u2", lead_in_turn="u1", following="u1")


class Samples(Model):
    """Keeps some of the judged calls. Their outcomes decide only whether extra ones are kept."""

    fields = {
        "samples": {"call": _SAMPLE},
        "services": {
            "sampling": record(load="f8", time="f8", kept="i8", heaviest="f8", extra=_EXTRA)
        },
        "stream": {
            "sampling": record(
                load="f8", time="f8", offered="i8", has_contexts="?", trouble=_LOAD, lead_in=_LOAD
            )
        },
    }
    texts = {"samples": _TEXTS}

    # The row of each place in use. It follows from the rows, so it is not stored.
    _row_of: np.ndarray
    _indexed: tuple[Table | None, int] = (None, 0)

    def __init__(self, state: State, settings: Settings) -> None:
        super().__init__(state, settings)
        self._choose = state.bind(
            _choose, lambda: (state.services["sampling"], state.stream["sampling"])
        )
        self._keep = state.bind(_keep, self._places)

    def learn(self, calls: np.ndarray, source: CallColumns) -> None:
        table, chosen = self.state.tables["samples"], np.empty(len(calls), _CHOICE)
        if not (count := self._choose.run(calls, chosen)):
            return
        table.reserve(min(table.size + count, _PLACES))
        table.size, has_contexts = self._keep.run(calls, chosen, count, table.size)
        self._indexed = table, table.size
        if has_contexts or self.state.routes.size or not source.columns.keys().isdisjoint(_TEXTS):
            self._keep_texts(source, chosen["position"][:count], chosen["row"][:count])

    def table(self, explained: str | None = None) -> pa.Table:
        """The sampled calls of the services that are still known, oldest first.

        Given a service to be `explained`, its extra calls are there too, and marked as `extra`.
        """
        state, table = self.state, self.state.tables["samples"]
        kept = table["call"][: table.size]
        services = state.services.find(kept["service"].copy())
        wanted = ~kept["extra"]
        if explained is not None:
            wanted |= kept["service"] == key_of(explained)[0]
        rows = np.flatnonzero(wanted & (services >= 0))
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
        if explained is not None:
            columns["extra"] = pa.array(kept["extra"][rows])
        return pa.table(columns | {"context": unpack(table.texts["context"][rows])})

    def _keep_texts(self, source: CallColumns, positions: np.ndarray, rows: np.ndarray) -> None:
        texts, contexts = self.state.tables["samples"].texts, source.columns.get("context")
        packed = [None] if contexts is None else pack(contexts, positions)
        texts["context"][rows] = packed
        texts["operation"][rows] = source.names_at("operation", positions)
        if any(packed):
            self.state.stream["sampling"]["has_contexts"] = True

    def _places(self) -> tuple:
        """Catch up with a restore, which replaces the table or adds rows. No row changes place."""
        state, table = self.state, self.state.tables["samples"]
        indexed, size = self._indexed
        if indexed is not table:
            self._row_of, size = np.full(_PLACES, -1, np.int32), 0
        self._row_of[table["call"]["place"][size : table.size]] = np.arange(size, table.size)
        keys = state.services["key"], state.users["key"]
        return *keys, state.stream["sampling"], self._row_of, table["call"], table.changed


@step
def _faded(load: float, age: float) -> float:
    """What is left of a sum over about the last `SPAN` seconds."""
    return load * clip(1 - age / SPAN, 0.0, 1.0)


@step
def _thinned(counted: Record, time: float, chance: float, most: float) -> float:
    """Count a call that has this chance, and lower that until about `most` a `SPAN` are kept."""
    counted.load, counted.time = _faded(counted.load, time - counted.time) + chance, time
    return chance * most / counted.load if counted.load > most else chance


@step
def _extra_chance(
    extra: Record, stream: Record, call: Record, share: float, has: float, load: float
) -> float:
    """The chance of being kept as an extra call, for one that `has` a chance already."""
    if call.troubled:
        wanted = _thinned(extra.trouble, call.time, share, TROUBLE_DEPTH)
        return _thinned(stream.trouble, call.time, max(wanted - has, 0.0), EXTRA_CAPACITY)
    # A service reuses its few places, and they need to last only until its trouble is noticed.
    # Where bad calls are common, the stream's `load` bounds the cost.
    return _thinned(stream.lead_in, call.time, share - has, min(load / 8, 4 * EXTRA_CAPACITY))


@loop
def _choose(
    services: np.ndarray, streams: np.ndarray, calls: np.ndarray, chosen: np.ndarray
) -> int:
    """Write a choice for each call to keep, and return how many there are."""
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
        share = 1.0 if call.weight >= service.heaviest else call.weight / service.heaviest
        service.load = _faded(service.load, call.time - service.time) + share
        service.time = call.time
        chance = share * DEPTH / service.load if service.load > DEPTH else share
        load, time, offered = _faded(load, call.time - time) + chance, call.time, offered + 1
        crowding = max(load / MOST_IN_A_SPAN, 1.0) if service.kept >= FIRST_CALLS else 1.0
        draw, kind, turn, extra = uniform(0, offered), _REGULAR, service.kept % DEPTH, service.extra
        kept = draw * crowding < chance
        service.kept += kept
        if (call.prior_trust > SURPRISING_TRUST) & (not call.good):
            extra.following = LEAD_IN_CALLS
        if call.troubled or extra.following:
            chance /= crowding
            extra.following -= extra.following > 0
            more = _extra_chance(extra, stream, call, share, chance, load)
            if not kept and draw < chance + more:
                kept = True
                if call.troubled:
                    kind, turn = _TROUBLE, extra.trouble_turn
                    extra.trouble_turn = (turn + 1) % TROUBLE_DEPTH
                else:
                    kind, turn = _LEAD_IN, extra.lead_in_turn
                    extra.lead_in_turn = (turn + 1) % LEAD_IN_DEPTH
        choice = chosen[count]
        choice.position, choice.kind, choice.turn, choice.order = position, kind, turn, offered
        count += kept
    stream.load, stream.time, stream.offered = load, time, offered
    return count


@loop
def _keep(
    service_keys: np.ndarray,
    user_keys: np.ndarray,
    streams: np.ndarray,
    row_of: np.ndarray,
    samples: np.ndarray,
    changed: np.ndarray,
    calls: np.ndarray,
    choices: np.ndarray,
    count: int,
    size: int,
) -> tuple[int, bool]:
    """Write the chosen calls. Return the table's new size, and whether any row has had a context.

    Short loops let the cache misses of many calls overlap.
    """
    chosen = choices[:count]
    for choice in chosen:
        key = np.int64(service_keys[calls[choice.position].service])
        stride = key >> 40 | 1  # odd, so that each turn has a different place
        place = ((key >> 8) + choice.turn * stride) % CAPACITY
        if choice.kind != _REGULAR:
            place = CAPACITY + (choice.kind - 1) * EXTRA_CAPACITY + place % EXTRA_CAPACITY
        choice.place = place
    for choice in chosen:
        # A place gets a row when it is first used, so a small sample is a small table.
        if row_of[choice.place] < 0:
            row_of[choice.place] = size
            size += 1
        choice.row = row_of[choice.place]
        changed[choice.row] = True
    for i, choice in enumerate(chosen):
        prefetch(samples, upcoming(chosen, i).row)
        call, sample = calls[choice.position], samples[choice.row]
        sample.service, sample.user = service_keys[call.service], user_keys[call.user]
        sample.order, sample.time, sample.place = choice.order, call.time - call.age, choice.place
        sample.response_time, sample.throughput = call.response_time, call.throughput
        sample.latitude, sample.longitude = call.latitude, call.longitude
        sample.objective, sample.extra = call.objective, choice.kind != _REGULAR
        sample.first_token = call.first_token
        sample.first_token_objective = call.first_token_objective
        sample.ok, sample.good = call.succeeded, call.good
    return size, streams[0].has_contexts
