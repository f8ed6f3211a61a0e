"""OneR (Holte, 1993): the one feature whose intervals predict the label best."""

from typing import NamedTuple, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin

SMALLEST_MAJORITY = 6


class Rule(NamedTuple):
    correct: int
    feature: int
    cuts: np.ndarray
    labels: np.ndarray


class OneRule(ClassifierMixin, BaseEstimator):
    """For numeric features and two classes."""

    classes_ = np.array([0, 1])

    def fit(self, features: np.ndarray, labels: np.ndarray) -> Self:
        rules = (_rule(f, values, labels.astype(int)) for f, values in enumerate(features.T))
        self.rule_ = max(rules, key=lambda rule: rule.correct)
        return self

    def predict(self, features: np.ndarray) -> np.ndarray:
        rule = self.rule_
        return rule.labels[np.searchsorted(rule.cuts, features[:, rule.feature], side="right")]


def _rule(feature: int, values: np.ndarray, labels: np.ndarray) -> Rule:
    """Close an interval once a class has enough rows in it and the next value breaks its run."""
    distinct, position = np.unique(values, return_inverse=True)
    at_value = np.zeros((len(distinct), 2), int)
    np.add.at(at_value, (position, labels), 1)
    cuts, intervals = [], [at_value[0]]
    for index, counts in enumerate(at_value[1:], 1):
        current = intervals[-1]
        if current.max() >= SMALLEST_MAJORITY and counts[1 - current.argmax()]:
            cuts.append(distinct[index - 1 : index + 1].mean())
            intervals.append(counts)
        else:
            intervals[-1] = current + counts
    totals = np.array(intervals)
    return Rule(totals.max(axis=1).sum(), feature, np.array(cuts), totals.argmax(axis=1))
