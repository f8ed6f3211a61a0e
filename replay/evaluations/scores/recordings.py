"""Measured calls cut into slices of time, from a dataset or from a log, in one form."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from monitor.engine.evidence.durations import DEFAULT_OBJECTIVE
from monitor.errors import SettingsError, TooLargeError
from monitor.inputs.calls import CONTEXT_PREFIX
from monitor.settings import Settings
from replay.datasets.wsdream import EVERYTHING, PLACE, SLICE_SECONDS, Dataset

CALLS = np.dtype(
    [
        ("user", "i4"),
        ("service", "i4"),
        ("time", "f8"),
        ("response_time", "f8"),
        ("throughput", "f8"),
        ("row", "i4"),  # its place in a log, or -1
        ("ok", "?"),
    ],
    align=True,
)
"""A call, with its user and service as positions among the recording's names. NaN: no value."""

MATRICES = ("dataset 1", "dataset 2", "PlanetLab")
MAX_PAIRS = 20_000_000
"""The peers keep a few numbers for every pair of a user and a service."""


@dataclass(frozen=True)
class Recording:
    """What an evaluation runs on."""

    source: str
    """One of `MATRICES`, or `log`."""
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
    traits: Mapping[str, Mapping[str, pa.Array]] = field(default_factory=dict)
    """The keys of the context that describe each `user`, and those that describe each `service`."""
    context: Mapping[str, pa.Array] = field(default_factory=dict)
    """A log's whole context, by key and row. A matrix's calls have only the traits."""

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
        return self.source in MATRICES

    def facts(self) -> dict[str, Any]:
        users, services = self.shape
        facts = {"source": self.source, "users": users, "services": services, "slices": self.slices}
        keys = list(self.context) or [key for traits in self.traits.values() for key in traits]
        return facts | ({"context": keys} if keys else {})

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
        columns |= {name: values.take(user.indices) for name, values in self.places.items()}
        if self.context:
            rows = pa.array(np.ascontiguousarray(calls["row"]), mask=calls["row"] < 0)
            context = {key: values.take(rows) for key, values in self.context.items()}
        else:
            context = {
                key: values.take(columns[side].indices)
                for side, traits in self.traits.items()
                for key, values in traits.items()
            }
        return pa.table(columns | {CONTEXT_PREFIX + key: v for key, v in context.items()})

    def calls(self, table: pa.Table | pa.RecordBatch) -> np.ndarray:
        """Read calls back from the monitor's columns."""
        return pack_table(table, self.users, self.services)

    def with_users(self, names: pa.Array) -> "Recording":
        """Add users of whom nothing is known."""

        def padded(columns: Mapping[str, pa.Array]) -> dict[str, pa.Array]:
            return {
                k: pa.concat_arrays([v, pa.nulls(len(names), v.type)]) for k, v in columns.items()
            }

        traits = {**self.traits, "user": padded(self.traits.get("user", {}))}
        users = pa.concat_arrays([self.users, names])
        return replace(self, users=users, places=padded(self.places), traits=traits)

    def thinned(self, step: int) -> "Recording":
        """Keep every so many of a matrix's services."""

        def read(index: int) -> np.ndarray:
            calls = self.read(index)
            calls = calls.compress(calls["service"] % step == 0)
            calls["service"] //= step
            return calls

        kept = {key: values[::step] for key, values in self.traits.get("service", {}).items()}
        traits = {**self.traits, "service": kept}
        return replace(self, services=self.services[::step], read=read, traits=traits)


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
    for name, values in ({"throughput": np.nan, "row": -1} | columns).items():
        calls[name] = values
    return calls


def from_wsdream(
    dataset: Dataset,
    objective: float,
    services: slice = EVERYTHING,
    slices: int | None = None,
    source: str | None = None,
) -> Recording:
    """Take every cell with a value above zero. A response time of 0 is no measurement."""
    source = source or ("dataset 1" if dataset.slices == 1 else "dataset 2")
    part = dataset.select(slices=slice(slices), services=services)
    names = [side["name"].combine_chunks() for side in (part.users, part.services)]

    def read(index: int) -> np.ndarray:
        present = part.response_time[index] > 0
        if part.throughput is not None:
            present |= np.isnan(part.response_time[index]) & (part.throughput[index] > 0)
        packed = pack_table(part.calls(index, np.flatnonzero(present)), *names)
        packed["ok"] |= np.isnan(packed["response_time"])  # only its throughput was kept
        return packed

    places = [name for name in PLACE if name in part.users.column_names]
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
        traits=part.context,
    )


def pack_table(table: pa.Table | pa.RecordBatch, users: pa.Array, services: pa.Array) -> np.ndarray:
    """Build calls from the monitor's columns, and a `row` if there is one."""
    names = {"time", "response_time", "throughput", "ok"} & set(table.column_names)
    columns = {name: table[name].to_numpy(zero_copy_only=False) for name in names}
    if "row" in table.column_names:
        columns["row"] = table["row"].fill_null(-1).to_numpy()
    return pack(
        user=positions(table["user"], users),
        service=positions(table["service"], services),
        **columns,
    )
