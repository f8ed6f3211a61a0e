"""Keeps a log short without ever writing the whole state at once.

The oldest entries are dropped once every row has a later copy. Most get one by changing; the rest
are copied forward a few at a time. This is the cleaning of a log-structured file system (Rosenblum
and Ousterhout, 1992).
"""

from collections import defaultdict, deque
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from monitor.engine.core.state import Part, Rows, State

STEP_BYTES = 32 << 10
"""However small a part or a batch, loading it takes about as long as this many bytes do."""
MIN_LOG_BYTES = 4 << 20
"""A log is cleaned beyond twice the state and this size. So a row is written twice at most, on
average, and stored size and recovery time follow the state's size, not the stream's age."""

_LATEST = np.dtype([("serial", "u4"), ("nbytes", "f4")])  # serials wrap, long after they are gone
_NO_ROWS = Part("stream", np.empty(0, np.uint32), 0)


class _Logged(NamedTuple):
    entry: str
    serial: int
    part: Part
    cost: int


class Cleaning(NamedTuple):
    """What the next commit must hold beside its changes, and what may then go."""

    rows: Rows
    dropped: int
    keep_from: str | None
    """The oldest entry that is still needed, or None if only the next commit is."""


class Ledger:
    """Knows which part of the log holds each row's latest copy. Sizes are before compression."""

    def __init__(self) -> None:
        self._log: deque[_Logged] = deque()
        self._latest: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(0, _LATEST))
        self._serial = self._cost = 0
        self._state_bytes = 0.0

    def add_rows(self, entry: str, parts: Iterable[Part]) -> None:
        for part in parts:
            self._add(entry, part, cost_of([part]))
            latest = self._latest[part.table]
            if (most := int(part.numbers.max())) >= len(latest):
                longer = self._latest[part.table] = np.zeros(2 * most + 1, _LATEST)
                longer[: len(latest)], latest = latest, longer
            self._state_bytes += part.nbytes - latest["nbytes"][part.numbers].sum(dtype=float)
            latest["serial"][part.numbers] = self._serial
            latest["nbytes"][part.numbers] = part.nbytes / len(part.numbers)

    def add_batches(self, entry: str, cost: int) -> None:
        self._add(entry, _NO_ROWS, cost)

    def plan(self, state: State, added: int) -> Cleaning:
        """Make way for a commit of the changed rows, by copying about as much as is `added`."""
        excess = self._cost + added - max(2 * self._state_bytes, MIN_LOG_BYTES)
        moved, copied, dropped, keep_from = defaultdict(list), 0.0, 0, None
        for entry, serial, (name, numbers, nbytes), cost in self._log:
            if excess <= 0 or copied >= added:
                keep_from = entry
                break
            table = state.tables[name]
            held = numbers[numbers < table.size]
            live = held[(self._latest[name]["serial"][held] == serial) & ~table.changed[held]]
            if len(live):
                moved[name].append(live)
                copied += (share := nbytes * len(live) / len(numbers))
                excess += share
            excess, dropped = excess - cost, dropped + 1
        rows = {name: np.sort(np.concatenate(lists)) for name, lists in moved.items()}
        return Cleaning(rows, dropped, keep_from)

    def clean(self, cleaning: Cleaning) -> None:
        """Note that a plan was committed."""
        for _ in range(cleaning.dropped):
            self._cost -= self._log.popleft().cost

    def _add(self, entry: str, part: Part, cost: int) -> None:
        self._serial = (self._serial + 1) % 2**32
        self._log.append(_Logged(entry, self._serial, part, cost))
        self._cost += cost


def cost_of(parts: Iterable[Part]) -> int:
    return sum(max(part.nbytes, STEP_BYTES) for part in parts)
