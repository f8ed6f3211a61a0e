"""Figures slice by slice, as a table and as a line."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from replay.evaluations.report import Spread
from replay.evaluations.scores.contest import Entry
from replay.evaluations.scores.models import PRODUCT

MOST_POINTS = 64
"""A line joins neighbouring slices until it has no more points than this."""
MOST_LINES = 7
"""More cannot be told apart where they cross."""

Slices = Sequence[Mapping[str, float]]


def slice_rows(
    seeds: Sequence[int], runs: Sequence[Mapping[Entry, Slices]]
) -> Iterator[dict[str, Any]]:
    """A row for each seed, method and slice."""
    for seed, run in zip(seeds, runs, strict=True):
        for entry, slices in run.items():
            named = {"seed": seed, "method": entry.name, "setting": entry.setting}
            yield from (named | dict(figures) for figures in slices)


def leaders(named: Mapping[str, Entry], entered: Collection[str]) -> dict[str, Entry]:
    """Of methods listed with the best first, those to draw. The monitor and the entered are."""
    drawn = {PRODUCT, *entered, *(entry.method for entry in list(named.values())[:MOST_LINES])}
    return {name: entry for name, entry in named.items() if entry.method in drawn}


def course(
    runs: Sequence[Slices], key: str, weight: str, scale: float = 1
) -> tuple[list[int], list[Spread]]:
    """One method's figure over the slices, with its spread over the runs."""
    scored = np.unique([row["slice"] for slices in runs for row in slices])
    starts = scored[:: -(-len(scored) // MOST_POINTS)]
    means = []
    for slices in runs:
        index, values, weights = np.array([(r["slice"], r[key], r[weight]) for r in slices]).T
        point = np.searchsorted(starts, index, "right") - 1
        sums = np.bincount(point, np.nan_to_num(values) * weights, len(starts))
        with np.errstate(invalid="ignore"):
            means.append(scale * sums / np.bincount(point, weights, len(starts)))
    return starts.tolist(), list(map(Spread.of, np.transpose(means)))
