"""The engine's sample of calls, in the form that the methods read."""

from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

MOST_KEYS = 32
"""Only the most frequent context keys become variables."""
OWN_NAMES = ("user", "good", "response_time", "availability", "throughput")


class Sample:
    """Calls as NumPy columns, with services and users numbered from 0."""

    def __init__(self, table: pa.Table) -> None:
        self.table = table
        self.service, self.services = _number(table["service"])
        self.user, self.users = _number(table["user"])
        self.ok, self.good = table["ok"].to_numpy(), table["good"].to_numpy()
        # How quickly a call failed says nothing about the service's speed.
        self.response_time = np.where(self.ok, self.numbers("response_time"), np.nan)
        self.throughput = np.where(self.ok, self.numbers("throughput"), np.nan)
        self.slowness = (self.response_time / self.numbers("objective")).round(6)
        """Response time over the call's own objective, rounded so that the objective is exactly 1.

        It is NaN for a failure, and for a success that was not timed.
        """
        self.operation = table["operation"].to_numpy()

    def __len__(self) -> int:
        return len(self.table)

    def numbers(self, name: str) -> np.ndarray:
        """A numeric column, with NaN where it has no value."""
        return self.table[name].to_numpy().astype(float)

    @property
    def has_operations(self) -> bool:
        return self.table["operation"].null_count < len(self)

    @cached_property
    def by_service(self) -> list[np.ndarray]:
        """Each service's rows, oldest first."""
        order = np.argsort(self.service, kind="stable")
        return np.split(order, np.bincount(self.service).cumsum()[:-1])

    @cached_property
    def context(self) -> dict[str, np.ndarray]:
        """Each context key's values as text, the most frequent key first."""
        maps = self.table["context"].combine_chunks()
        entries = maps.cast(pa.list_(maps.type.field(0))).flatten()
        columns = {}
        for key in pd.Series(entries.field(0)).value_counts().index[:MOST_KEYS]:
            is_taken = self.has_operations if key == "operation" else key in OWN_NAMES
            name = f"context.{key}" if is_taken else key
            columns[name] = pc.map_lookup(maps, key, "first").to_numpy(zero_copy_only=False)
        return columns


def _number(names: pa.ChunkedArray) -> tuple[np.ndarray, pa.Array]:
    encoded = names.combine_chunks().dictionary_encode(null_encoding="encode")
    return encoded.indices.to_numpy().astype(np.int64), encoded.dictionary
