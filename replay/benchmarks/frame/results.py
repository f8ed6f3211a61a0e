"""A measured figure, its peer and its target."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from typing import Any


@dataclass(frozen=True)
class Peer:
    """The same figure for something else, measured in the same run."""

    name: str
    value: float


@dataclass(frozen=True)
class Result:
    """One figure. Its bounds apply to the ratio to its peer, or else to the value itself."""

    what: str
    value: float
    unit: str
    peer: Peer | None = None
    at_least: float | None = None
    at_most: float | None = None
    spread: tuple[float, float] | None = None
    """The least and the greatest `figure` of several runs."""

    @property
    def ratio(self) -> float | None:
        return self.value / self.peer.value if self.peer else None

    @property
    def figure(self) -> float:
        return self.value if self.ratio is None else self.ratio

    @property
    def met(self) -> bool | None:
        """Whether the target holds, or None with no target."""
        if self.at_least is None and self.at_most is None:
            return None
        too_low = self.at_least is not None and not self.figure >= self.at_least
        too_high = self.at_most is not None and not self.figure <= self.at_most
        return not (too_low or too_high)

    def as_dict(self) -> dict[str, Any]:
        return asdict(self) | {"ratio": self.ratio, "met": self.met}


def middle(runs: Iterable[Result]) -> Result:
    """Of several runs of one measurement, the one with the median figure, and their spread."""
    ordered = sorted(runs, key=lambda result: result.figure)
    spread = (ordered[0].figure, ordered[-1].figure) if len(ordered) > 1 else None
    return replace(ordered[len(ordered) // 2], spread=spread)
