"""Learn a Bayesian network's structure with K2 (Cooper and Herskovits, 1992)."""

from collections.abc import Sequence

import numpy as np
from scipy.special import gammaln

PRIOR = 0.5
"""The count added to each cell of a table, both to score it and to estimate it."""


def family_score(
    codes: np.ndarray, sizes: np.ndarray, child: int, parents: Sequence[int], prior: float = PRIOR
) -> float:
    """The log chance of a variable's column given its parents', over all possible tables."""
    family, size = [*parents, child], sizes[child]
    cells = np.ravel_multi_index(tuple(codes[:, family].T), sizes[family])
    counts = np.bincount(cells, minlength=sizes[family].prod()).reshape(-1, size)
    totals = counts.sum(axis=1)
    # Empty rows and cells add exactly 0.
    rows = gammaln(size * prior) - gammaln(totals[totals > 0] + size * prior)
    return float(rows.sum() + (gammaln(counts[counts > 0] + prior) - gammaln(prior)).sum())


def search(
    codes: np.ndarray, sizes: np.ndarray, order: Sequence[int], most_parents: int
) -> list[tuple[int, int]]:
    """Give each variable, greedily, the parents among those before it that raise its score."""
    edges = []
    for position, child in enumerate(order):
        parents: list[int] = []
        # A variable with one state says nothing, and only rounding would choose it.
        candidates = [other for other in order[:position] if min(sizes[[other, child]]) > 1]
        best = family_score(codes, sizes, child, parents)
        while candidates and len(parents) < most_parents:
            scores = [family_score(codes, sizes, child, [*parents, c]) for c in candidates]
            if max(scores) <= best + 1e-9:
                break
            best = max(scores)
            parents.append(candidates.pop(scores.index(best)))
        edges += [(parent, child) for parent in parents]
    return edges
