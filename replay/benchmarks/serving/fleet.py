"""Live calls to a fleet of any size, in groups of ten."""

import time
from dataclasses import dataclass

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

GROUP_SIZE = 10


@dataclass(frozen=True)
class Fleet:
    """Services that are called evenly, and fail one call in a hundred."""

    services: int
    users: int
    random: np.random.Generator

    def calls(self, count: int, seconds: float = 0.0) -> pa.Table:
        """Calls over the last `seconds` or, given none, with no time."""
        service = self.random.integers(self.services, size=count)
        columns = {
            "service": _names("api", service),
            "group": _names("group", service // GROUP_SIZE),
            "user": _names("user", self.random.integers(self.users, size=count)),
            "response_time": self.random.lognormal(-2 - service % 7 / 5, 0.5),
            "ok": self.random.random(count) > 0.01,
        }
        if seconds:
            columns["time"] = time.time() - np.linspace(seconds, 0, count)
        return pa.table(columns)

    def bodies(self, count: int, size: int = 1) -> list[bytes]:
        """JSON bodies of so many calls each."""
        rows = self.calls(count * size).to_pylist()
        starts = range(0, len(rows), size)
        return [msgspec.json.encode(rows[i : i + size] if size > 1 else rows[i]) for i in starts]


def _names(prefix: str, numbers: np.ndarray) -> pa.Array:
    return pc.binary_join_element_wise(prefix, pa.array(numbers).cast(pa.string()), "-")
