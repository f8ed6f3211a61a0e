"""The two WS-DREAM datasets (Zheng, Zhang and Lyu; https://wsdream.github.io).

Both are cubes of slices x users x services. Dataset 1 has one slice, and dataset 2 has 64.
A *cell* is a position in one slice's flattened matrix: `user * services + service`.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import pyarrow as pa

from monitor.errors import InputError, SettingsError
from monitor.inputs.calls import CONTEXT_PREFIX, Rejection
from replay.datasets.layout import RESPONSE_TIMES, find_files
from replay.datasets.text import Progress, read_list, read_matrix, read_rows

SLICE_SECONDS = 900.0
TIMEOUT = 20.0
"""The measurements stopped waiting here, so such a call failed."""
EPOCH = 1_704_067_200.0
"""Where streams with no dates of their own begin: 2024-01-01T00:00Z."""
EVERYTHING = slice(None)
PLACE = ("latitude", "longitude")
"""A call has fields for its user's place. The rest of the lists goes into its context."""


@dataclass(frozen=True)
class Dataset:
    """Measurements of users calling services. Its arrays may be read-only."""

    response_time: np.ndarray
    """Seconds, as float32 by slice, user and service. NaN where there is no value."""
    throughput: np.ndarray | None
    """kbit/s, in the same shape."""
    users: pa.Table
    """`name`, and in dataset 1 `country`, `network` (the AS), `latitude` and `longitude`."""
    services: pa.Table
    """The same columns for services, and in dataset 1 `provider`."""
    start: float = EPOCH
    """When the first slice begins."""
    rejections: list[Rejection] = field(default_factory=list)
    """The lines that could not be read."""

    @classmethod
    def of(cls, response_time: np.ndarray, throughput: np.ndarray | None = None) -> "Dataset":
        """Name the users and services of a cube by their positions."""
        users, services = (
            pa.table({"name": np.arange(count).astype(str)}) for count in response_time.shape[1:]
        )
        return cls(response_time, throughput, users, services)

    @property
    def slices(self) -> int:
        return len(self.response_time)

    @cached_property
    def context(self) -> dict[str, dict[str, pa.Array]]:
        """What the lists say of each `user` and each `service`, by the keys of a call's context."""
        lists = {"user": (self.users, PLACE), "service": (self.services, ())}
        return {
            side: {
                f"{side}_{name}": listed[name].combine_chunks()
                for name in listed.column_names
                if name not in ("name", *fields)
            }
            for side, (listed, fields) in lists.items()
        }

    def slice_start(self, index: int) -> float:
        return self.start + index * SLICE_SECONDS

    def select(
        self, slices: slice = EVERYTHING, users: slice = EVERYTHING, services: slice = EVERYTHING
    ) -> "Dataset":
        """Take a part, without copying. Names and times stay what they were."""
        part = self.response_time[slices, users, services]
        if not part.size:
            has = "{} x {} x {} slices, users and services".format(*self.response_time.shape)
            raise SettingsError(f"that selects nothing: the dataset has {has}")
        return replace(
            self,
            response_time=part,
            throughput=None
            if self.throughput is None
            else self.throughput[slices, users, services],
            users=self.users[users],
            services=self.services[services],
            start=self.slice_start(range(self.slices)[slices][0]),
        )

    def split(
        self, index: int, density: float = 1.0, seed: int = 0, usable: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Deal a slice's cells into the observed and the withheld, both shuffled.

        Density counts against all cells, present or not. `usable` is a mask of users x services,
        by default the cells with a response time.
        """
        cells = np.flatnonzero(~np.isnan(self.response_time[index]) if usable is None else usable)
        np.random.default_rng([seed, index]).shuffle(cells)
        observed = round(density * len(self.users) * len(self.services))
        return cells[:observed], cells[observed:]

    def names(self, cells: np.ndarray) -> tuple[pa.DictionaryArray, pa.DictionaryArray]:
        """The user and the service of each cell."""
        user, service = np.divmod(cells.astype(np.int32), len(self.services))
        return (
            pa.DictionaryArray.from_arrays(user, self.users["name"].combine_chunks()),
            pa.DictionaryArray.from_arrays(service, self.services["name"].combine_chunks()),
        )

    def calls(self, index: int, cells: np.ndarray) -> pa.RecordBatch:
        """Turn cells into calls, in the order given and evenly spread over their slice."""
        user, service = self.names(cells)
        seconds = _decimal(self.response_time[index].take(cells))
        spread = np.linspace(0, SLICE_SECONDS, len(cells), endpoint=False)
        columns = {
            "service": service,
            "user": user,
            "time": self.slice_start(index) + spread,
            "response_time": pa.array(seconds, from_pandas=True),
            "ok": seconds < TIMEOUT,
        }
        if self.throughput is not None:
            kbps = _decimal(self.throughput[index].take(cells))
            columns["throughput"] = pa.array(kbps, from_pandas=True)
        for name in PLACE:
            if name in self.users.column_names:
                columns[name] = self.users[name].combine_chunks().take(user.indices)
        for side, traits in self.context.items():
            for key, values in traits.items():
                columns[CONTEXT_PREFIX + key] = values.take(columns[side].indices)
        return pa.record_batch(columns)

    def stream(self, density: float = 1.0, seed: int = 0) -> Iterator[pa.RecordBatch]:
        """Give each slice's observed calls, in time order."""
        for index in range(self.slices):
            yield self.calls(index, self.split(index, density, seed)[0])


def is_wsdream(path: Path) -> bool:
    """Whether `load` is the reader for a path: a folder, a zip or a response-time file."""
    return path.name.lower() in RESPONSE_TIMES or path.is_dir() or path.suffix.lower() == ".zip"


def load(path: Path | str, progress: Progress = lambda _: None) -> Dataset:
    """Read the dataset in a folder or a zip, which may hold it in folders of its own."""
    with find_files(Path(path)) as files:
        timed = "rtdata.txt" in files
        read = partial(read_rows, progress=progress) if timed else read_matrix
        kind = "data" if timed else "matrix"
        response_time, rejections = read(files[f"rt{kind}.txt"])
        throughput = None
        if file := files.get(f"tp{kind}.txt"):
            throughput, more = read(file)
            rejections += more
            if not timed and throughput.shape != response_time.shape:
                raise InputError(f"{file} is not the size of rtMatrix.txt; download both again")
            throughput = _fit(throughput, response_time.shape)
        dataset = replace(Dataset.of(response_time, throughput), rejections=rejections)
        if timed:  # its ids are not those of dataset 1's lists
            return dataset
        if file := files.get("userlist.txt"):
            dataset = replace(dataset, users=read_list(file, len(dataset.users)))
        if file := files.get("wslist.txt"):
            dataset = replace(dataset, services=read_list(file, len(dataset.services)))
        return dataset


def _decimal(values: np.ndarray) -> np.ndarray:
    """Widen to the decimals that were written, so that 0.3 meets an objective of 0.3."""
    return values.astype(np.float64).round(5)


def _fit(cube: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Crop or pad a cube: the two files of dataset 2 need not hold the same rows."""
    cube = cube[tuple(slice(size) for size in shape)]
    missing = [(0, want - have) for want, have in zip(shape, cube.shape, strict=True)]
    return cube if cube.shape == shape else np.pad(cube, missing, constant_values=np.nan)
