"""Two decision trees for numeric features and two classes, with Weka's default settings."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtri
from sklearn.base import BaseEstimator, ClassifierMixin

from monitor.methods.splits import entropy, find_splits

SMALLEST_LEAF = 2
CONFIDENCE = 0.25


@dataclass
class Node:
    """A leaf, or a test of whether a feature is at most a threshold."""

    counts: np.ndarray
    feature: int = 0
    threshold: float = 0.0
    children: tuple["Node", ...] = ()

    def sides(self, features: np.ndarray) -> list[tuple["Node", np.ndarray]]:
        """Pair each child with the mask of the rows that go to it."""
        under = features[:, self.feature] <= self.threshold
        return list(zip(self.children, (under, ~under), strict=False))

    def predict(self, features: np.ndarray) -> np.ndarray:
        predicted = np.full(len(features), self.counts.argmax())
        for child, rows in self.sides(features):
            predicted[rows] = child.predict(features[rows])
        return predicted


class _Tree(ClassifierMixin, BaseEstimator):
    classes_ = np.array([0, 1])
    root_: Node

    def predict(self, features: np.ndarray) -> np.ndarray:
        return self.root_.predict(features)

    def _choose(self, features: np.ndarray, labels: np.ndarray) -> tuple[int, float] | None:
        raise NotImplementedError

    def _grow(self, features: np.ndarray, labels: np.ndarray) -> Node:
        counts = np.bincount(labels, minlength=2)
        if not counts.all() or not (test := self._choose(features, labels)):
            return Node(counts)
        under = features[:, test[0]] <= test[1]
        children = tuple(self._grow(features[rows], labels[rows]) for rows in (under, ~under))
        return Node(counts, *test, children)


class C45Tree(_Tree):
    """Splits by gain ratio and prunes by pessimistic error, like C4.5 without subtree raising."""

    def fit(self, features: np.ndarray, labels: np.ndarray) -> Self:
        self._features = features
        self.root_ = self._grow(features, labels.astype(int))
        self._prune(self.root_)
        return self

    def _choose(self, features: np.ndarray, labels: np.ndarray) -> tuple[int, float] | None:
        smallest = np.clip(len(labels) / 20, SMALLEST_LEAF, 25)
        tests = []
        for feature, values in enumerate(features.T):
            splits = find_splits(values, labels, smallest)
            if not splits.gain.size:
                continue
            best = splits.gain.argmax()
            # Naming one threshold among many costs bits too.
            gain = splits.gain[best] - np.log2(splits.gain.size) / len(labels)
            balance = entropy(np.array([splits.below[best].sum(), splits.above[best].sum()]))
            if gain > 0:
                tests.append((gain, gain / balance, feature, splits.threshold[best]))
        if not tests:
            return None
        enough = np.mean([gain for gain, *_ in tests]) - 1e-3
        *_, feature, middle = max((t for t in tests if t[0] >= enough), key=lambda t: t[1])
        seen = self._features[:, feature]
        return feature, seen[seen <= middle].max()

    def _prune(self, node: Node) -> float:
        """Make a leaf of each subtree that promises no fewer errors, and return its promise."""
        as_leaf = _pessimistic_errors(node.counts.sum(), node.counts.min())
        as_tree = sum(map(self._prune, node.children))
        if node.children and as_tree + 0.1 < as_leaf:
            return as_tree
        node.children = ()
        return as_leaf


def _pessimistic_errors(rows: int, errors: int) -> float:
    """The upper confidence limit of a leaf's errors."""
    if errors == 0:
        return rows * (1 - CONFIDENCE ** (1 / rows))
    z, rate = ndtri(1 - CONFIDENCE), (errors + 0.5) / rows
    spread = z * np.sqrt(rate * (1 - rate) / rows + (z / rows) ** 2 / 4)
    return rows * (rate + z * z / (2 * rows) + spread) / (1 + z * z / rows)


class RepTree(_Tree):
    """Splits by information gain on two thirds of the rows, and prunes on the other third."""

    def __init__(self, random_state: int = 0) -> None:
        self.random_state = random_state

    def fit(self, features: np.ndarray, labels: np.ndarray) -> Self:
        labels = labels.astype(int)
        order = np.lexsort((np.random.default_rng(self.random_state).random(len(labels)), labels))
        held = np.isin(np.arange(len(labels)), order[2::3])
        self.root_ = self._grow(features[~held], labels[~held])
        self._prune(self.root_, features[held], labels[held])
        return self

    def _choose(self, features: np.ndarray, labels: np.ndarray) -> tuple[int, float] | None:
        most, test = 1e-9, None
        for feature, values in enumerate(features.T):
            splits = find_splits(values, labels, SMALLEST_LEAF)
            if splits.gain.max(initial=0) > most:
                most, test = splits.gain.max(), (feature, splits.threshold[splits.gain.argmax()])
        return test

    def _prune(self, node: Node, features: np.ndarray, labels: np.ndarray) -> int:
        """Make a leaf of each subtree that errs no less on held-out rows, and return its errors."""
        as_leaf = int((labels != node.counts.argmax()).sum())
        as_tree = sum(self._prune(c, features[r], labels[r]) for c, r in node.sides(features))
        node.counts = node.counts + np.bincount(labels, minlength=2)  # backfitting
        if node.children and as_tree < as_leaf:
            return as_tree
        node.children = ()
        return as_leaf
