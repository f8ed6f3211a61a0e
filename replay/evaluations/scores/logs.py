"""A log as a recording: its slices, and what its context says of users and services."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from monitor.errors import InputError, SettingsError
from monitor.inputs.calls import CALL, MAX_CONTEXT_KEYS
from replay.datasets.wsdream import EVERYTHING, PLACE
from replay.evaluations.scores.recordings import Recording, pack_table

MIN_SLICE_CALLS = 20
MOST_SLICES = 2000
"""Unless asked for more: each slice costs every setting of every method a step."""
STEADY = 0.9
"""A key describes a user, or a service, if this share of calls has the value of its first call."""


@dataclass(frozen=True)
class Slicing:
    """How finely to cut a log. Methods learn between slices, so long ones judge stale forecasts."""

    calls: int | None = None
    """The calls in a slice. Unset, they follow from the rest."""
    calls_a_pair: float = 1
    """As in a matrix: with fewer, a user would seldom have two services to choose from."""
    fewest: int = 64
    """A log of many pairs and few calls still gets this many slices."""

    def starts(self, calls: np.ndarray) -> np.ndarray:
        """Where each slice begins."""
        pairs = len(np.unique(calls["user"].astype(np.int64) << 32 | calls["service"]))
        size = min(self.calls_a_pair * pairs, len(calls) / self.fewest)
        size = self.calls or max(size, MIN_SLICE_CALLS, len(calls) / MOST_SLICES)
        if len(calls) < 2 * size:
            raise InputError(
                f"an evaluation needs {2 * size} calls or more; there are {len(calls)}"
            )
        starts = np.linspace(0, len(calls), int(len(calls) / size + 1e-9), False, dtype=int)
        # Calls with one time, such as a round of probes, stay together unless they outgrow slices.
        firsts = np.searchsorted(calls["time"], calls["time"][starts])
        return np.unique(np.where(starts - firsts < size, firsts, starts))


def from_log(
    log: pa.Table,
    objective: float,
    services: slice = EVERYTHING,
    slices: int | None = None,
    rejected: int = 0,
    slicing: Slicing | None = None,
) -> Recording:
    """Cut valid calls, in time order, into slices that hold about equally many."""
    judged = log.filter(log["ok"].is_valid())
    excluded = {"unreadable": rejected, "callers_own_errors": len(log) - len(judged)}
    timed = pc.or_(pc.invert(judged["ok"]), judged["response_time"].is_valid())
    excluded["untimed_successes"] = len(judged) - len(judged := judged.filter(timed))
    service_names = pc.unique(judged["service"].cast(pa.string())).sort()[services]
    if len(judged) and not len(service_names):
        raise SettingsError("--services selects none of the log's services")
    judged = judged.filter(pc.is_in(judged["service"], service_names))
    user_names = pc.unique(judged["user"].cast(pa.string())).sort()
    calls = pack_table(judged, user_names, service_names)
    calls["row"] = np.arange(len(calls))
    parts = np.split(calls, (slicing or Slicing()).starts(calls)[1:])[:slices]

    def latest(column: str, owner: str, size: int) -> pa.Array:
        rows = np.flatnonzero(judged[column].is_valid())
        last = np.full(size, -1)
        np.maximum.at(last, calls[owner][rows], rows)
        return judged[column].take(pa.array(last, mask=last < 0)).combine_chunks()

    given = [name for name in judged.column_names if judged[name].null_count < len(judged)]
    context = _by_key(judged["context"]) if "context" in given else {}
    return Recording(
        "log",
        user_names,
        service_names,
        parts.__getitem__,
        np.array([part["time"][0] for part in parts] + [parts[-1]["time"][-1]]),
        objective,
        latest("group", "service", len(service_names)) if "group" in given else None,
        {name: latest(name, "user", len(user_names)) for name in PLACE if name in given},
        excluded,
        {side: _traits(context, calls[side]) for side in ("user", "service")},
        context,
    )


def _by_key(contexts: pa.ChunkedArray) -> dict[str, pa.Array]:
    """A column for each of the most frequent keys, as many as one call may have."""
    maps = contexts.cast(CALL.field("context").type).combine_chunks()
    counts = pc.value_counts(maps.keys).sort("descending", by="counts")[:MAX_CONTEXT_KEYS]
    keys = sorted(counts.field("values").to_pylist())
    return {key: pc.map_lookup(maps, key, "first") for key in keys}


def _traits(context: dict[str, pa.Array], owners: np.ndarray) -> dict[str, pa.Array]:
    """Each owner's first value, for the keys that stay the same over an owner's calls."""
    traits = {}
    for key, values in context.items():
        rows = np.flatnonzero(values.is_valid())
        codes = values.dictionary_encode().indices.fill_null(-1).to_numpy()
        first = np.full(owners.max() + 1, -1)
        named, places = np.unique(owners[rows], return_index=True)
        first[named] = rows[places]
        if (codes[rows] == codes[first[owners[rows]]]).mean() >= STEADY:
            traits[key] = values.take(pa.array(first, mask=first < 0))
    return traits
