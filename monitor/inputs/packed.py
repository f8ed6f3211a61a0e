"""Many records in one buffer, so that no Python object is made for each."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import numpy as np

NEWLINE = ord("\n")


@dataclass(frozen=True, eq=False)
class Packed(Sequence[bytes]):
    """Each record is followed by a line feed, so records of JSON are JSON lines together."""

    text: np.ndarray
    starts: np.ndarray
    """Where in `text` each record begins, and then its length."""

    @classmethod
    def of(cls, values: Sequence[bytes]) -> Self:
        text = np.frombuffer(b"\n".join([*values, b""]), np.uint8)
        return cls(text, np.cumsum([0, *(len(value) + 1 for value in values)]))

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __getitem__(self, index: Any) -> Any:
        chosen = range(len(self))[index]
        if isinstance(chosen, int):
            return self.text[self.starts[chosen] : self.starts[chosen + 1] - 1].tobytes()
        starts = self.starts[chosen.start : chosen.stop + 1]
        return Packed(self.text[starts[0] : starts[-1]], starts - starts[0])

    def __iter__(self) -> Iterator[bytes]:
        text = self.text.data
        return (text[start : end - 1].tobytes() for start, end in pairwise(self.starts.tolist()))
