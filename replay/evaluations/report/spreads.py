"""A figure over several runs."""

import math
import statistics
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Spread:
    """The mean and standard deviation of a figure, and its value in each run."""

    mean: float
    sd: float
    runs: tuple[float, ...] = field(default=(), compare=False)

    @classmethod
    def of(cls, values: Iterable[float]) -> "Spread":
        """Summarize the runs that have the figure. With fewer than two, `sd` is NaN."""
        runs = tuple(map(float, values))
        known = [value for value in runs if math.isfinite(value)]
        mean = statistics.fmean(known) if known else math.nan
        return cls(mean, statistics.stdev(known) if len(known) > 1 else math.nan, runs)


def over_runs(runs: Iterable[Iterable[Mapping[str, Any]]], by: str = "") -> list[dict[str, Any]]:
    """Merge each run's rows: rows with the same text become one, with a spread for each number.

    The column `by` tells rows apart as text does.
    """

    def names(row: Mapping[str, Any]) -> dict[str, Any]:
        return {key: value for key, value in row.items() if key == by or isinstance(value, str)}

    alike: dict[tuple, list[Mapping[str, Any]]] = {}
    for run in runs:
        for row in run:
            alike.setdefault(tuple(names(row).values()), []).append(row)
    return [
        {
            key: value if key in names(rows[0]) else Spread.of(row[key] for row in rows)
            for key, value in rows[0].items()
        }
        for rows in alike.values()
    ]
