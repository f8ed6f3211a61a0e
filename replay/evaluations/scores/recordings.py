"""Measured calls cut into slices of time, from WS-DREAM or from a log, in one form."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from monitor.engine.evidence.durations import DEFAULT_OBJECTIVE
from monitor.errors import InputError, SettingsError, TooLargeError
from monitor.settings import Settings
from replay.datasets.wsdream import EVERYTHING, SLICE_SECONDS, Dataset

CALLS = np.dtype(
    [
        ("user", "i4"),
        ("service", "i4"),
        ("time", "f8"),
        ("response_time", "f8"),
        ("throughput", "f8"),
        ("ok", "?"),
    ],
    align=True,
)
"""A call, with its user and service as positions among the recording's names. NaN: no value."""

LOG_SLICES = 64
MIN_SLICE_CALLS = 20
MAX_PAIRS = 20_000_000
"""The peers keep a few numbers for every pair of a user and a service."""


@dataclass(frozen=True)
class Recording:
    """What an evaluation runs on."""

    source: str
    """`dataset 1`, `dataset 2`, `log` or `simulation`."""
    users: pa.Array
    services: pa.Array
    read: Callable[[int], np.ndarray]
    """Gives all the calls of a slice."""
    edges: np.ndarray
    """When each slice begins, and when the last one ends."""
    objective: float = DEFAULT_OBJECTIVE
    """A call is good when it succeeds within this many seconds."""
    groups: pa.Array | None = None
    """Each service's group."""
    places: Mapping[str, pa.Array] = field(default_factory=dict)
    """Each user's `latitude` and `longitude`."""
    excluded: Mapping[str, int] = field(default_factory=dict)
    """How many rows never became calls, by reason."""

    def __post_init__(self) -> None:
        if self.shape[0] * self.shape[1] > MAX_PAIRS:
            size = "{:,} users x {:,} services".format(*self.shape)
            raise TooLargeError(f"{size} is over {MAX_PAIRS:,} pairs; take a part with --services")

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.users), len(self.services)

    @property
    def slices(self) -> int:
        return len(self.edges) - 1

    @property
    def slice_seconds(self) -> float:
        return max(float(np.median(np.diff(self.edges))), 1e-3)

    @property
    def is_matrix(self) -> bool:
        """Whether a slice is a matrix of cells, with no order or times of their own."""
        return self.source.startswith("dataset")

    def facts(self) -> dict[str, Any]:
        users, services = self.shape
        return {"source": self.source, "users": users, "services": services, "slices": self.slices}

    def good(self, calls: np.ndarray) -> np.ndarray:
        return calls["ok"] & (calls["response_time"] <= self.objective)

    def split(
        self, index: int, calls: np.ndarray, density: float, seed: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Deal some of a slice's calls into the observed, in time order, and the withheld.

        In a matrix, density counts against all cells, present or not, and the observed calls are
        shuffled and evenly spread over their slice. A tenth of the calls is always withheld.
        """
        whole = self.shape[0] * self.shape[1] if self.is_matrix else len(calls)
        count = min(round(density * whole), round(0.9 * len(calls)))
        chosen = np.random.default_rng([seed, index]).choice(len(calls), count, replace=False)
        observed = calls.take(chosen if self.is_matrix else np.sort(chosen))
        if self.is_matrix:
            start, end = self.edges[index : index + 2]
            observed["time"] = np.linspace(start, end, count, endpoint=False)
        withheld = np.ones(len(calls), bool)
        withheld[chosen] = False
        return observed, calls.compress(withheld)

    def names(self, users: np.ndarray, services: np.ndarray) -> tuple[pa.Array, pa.Array]:
        return (
            pa.DictionaryArray.from_arrays(np.ascontiguousarray(users, "i4"), self.users),
            pa.DictionaryArray.from_arrays(np.ascontiguousarray(services, "i4"), self.services),
        )

    def table(self, calls: np.ndarray) -> pa.Table:
        """Write calls as the monitor takes them."""
        user, service = self.names(calls["user"], calls["service"])
        columns = {"user": user, "service": service} | {
            name: pa.array(np.ascontiguousarray(calls[name]), from_pandas=True)
            for name in ("time", "response_time", "throughput", "ok")
        }
        if self.groups is not None:
            columns["group"] = self.groups.take(service.indices)
        return pa.table(columns | {k: v.take(user.indices) for k, v in self.places.items()})

    def calls(self, table: pa.Table | pa.RecordBatch) -> np.ndarray:
        """Read calls back from the monitor's columns."""
        return _pack_table(table, self.users, self.services)


def objective_of(settings: Settings) -> float:
    """The one objective by which every method is judged."""
    objectives = settings.objectives
    if objectives.groups or objectives.services or objectives.operations or objectives.throughput:
        raise SettingsError("every method is judged by one objective: set only its response_time")
    return objectives.response_time or DEFAULT_OBJECTIVE


def judged_by(settings: Settings, objective: float | None = None) -> Settings:
    """Give the monitor the objective that the truth and the peers have, so that it learns none."""
    seconds = objective or objective_of(settings)
    objectives = settings.objectives.model_copy(update={"response_time": seconds})
    return settings.model_copy(update={"objectives": objectives})


def positions(values: pa.Array | pa.ChunkedArray, names: pa.Array) -> np.ndarray:
    """Where each value stands among the names, or -1."""
    if isinstance(values, pa.DictionaryArray):
        return positions(values.dictionary, names).take(values.indices)
    return pc.index_in(values, names).fill_null(-1).to_numpy()


def column_for(table: pa.Table, key: str, names: Any, column: str) -> np.ndarray:
    """A column's value in each name's row, or NaN."""
    return table[column].take(pc.index_in(pa.array(names), table[key])).to_numpy()


def pack(**columns: Any) -> np.ndarray:
    """Build calls from columns, of which `user` gives the length."""
    calls = np.zeros(len(columns["user"]), CALLS)
    for name, values in ({"throughput": np.nan} | columns).items():
        calls[name] = values
    return calls


def from_wsdream(
    dataset: Dataset, objective: float, services: slice = EVERYTHING, slices: int | None = None
) -> Recording:
    """Take every cell with a value above zero. A response time of 0 is no measurement."""
    source = "dataset 1" if dataset.slices == 1 else "dataset 2"
    part = dataset.select(slices=slice(slices), services=services)
    names = [side["name"].combine_chunks() for side in (part.users, part.services)]

    def read(index: int) -> np.ndarray:
        present = part.response_time[index] > 0
        if part.throughput is not None:
            present |= np.isnan(part.response_time[index]) & (part.throughput[index] > 0)
        packed = _pack_table(part.calls(index, np.flatnonzero(present)), *names)
        packed["ok"] |= np.isnan(packed["response_time"])  # only its throughput was kept
        return packed

    places = [name for name in ("latitude", "longitude") if name in part.users.column_names]
    return Recording(
        source,
        names[0],
        names[1],
        read,
        part.start + SLICE_SECONDS * np.arange(part.slices + 1),
        objective,
        places={name: part.users[name].combine_chunks() for name in places},
        excluded={
            "unreadable": len(dataset.rejections),
            "zero_response_time": int(np.count_nonzero(part.response_time == 0)),
        },
    )


def from_log(
    log: pa.Table,
    objective: float,
    services: slice = EVERYTHING,
    slices: int | None = None,
    rejected: int = 0,
) -> Recording:
    """Cut valid calls, in time order, into slices that hold equally many."""
    judged = log.filter(log["ok"].is_valid())
    excluded = {"unreadable": rejected, "callers_own_errors": len(log) - len(judged)}
    service_names = pc.unique(judged["service"].cast(pa.string())).sort()[services]
    if len(judged) and not len(service_names):
        raise SettingsError("--services selects none of the log's services")
    judged = judged.filter(pc.is_in(judged["service"], service_names))
    count = min(LOG_SLICES, len(judged) // MIN_SLICE_CALLS)
    if count < 2:
        needed = 2 * MIN_SLICE_CALLS
        raise InputError(f"an evaluation needs {needed} calls or more, and there are {len(judged)}")
    user_names = pc.unique(judged["user"].cast(pa.string())).sort()
    calls = _pack_table(judged, user_names, service_names)
    parts = np.array_split(calls, count)[:slices]

    def latest(column: str, owner: str, size: int) -> pa.Array:
        rows = np.flatnonzero(judged[column].is_valid())
        last = np.full(size, -1)
        np.maximum.at(last, calls[owner][rows], rows)
        return judged[column].take(pa.array(last, mask=last < 0)).combine_chunks()

    given = [name for name in judged.column_names if judged[name].null_count < len(judged)]
    return Recording(
        "log",
        user_names,
        service_names,
        parts.__getitem__,
        np.array([part["time"][0] for part in parts] + [parts[-1]["time"][-1]]),
        objective,
        latest("group", "service", len(service_names)) if "group" in given else None,
        {k: latest(k, "user", len(user_names)) for k in ("latitude", "longitude") if k in given},
        excluded,
    )


def _pack_table(
    table: pa.Table | pa.RecordBatch, users: pa.Array, services: pa.Array
) -> np.ndarray:
    names = {"time", "response_time", "throughput", "ok"} & set(table.column_names)
    columns = {name: table[name].to_numpy(zero_copy_only=False) for name in names}
    return pack(
        user=positions(table["user"], users),
        service=positions(table["service"], services),
        **columns,
    )
