"""The papers' batch classifiers, as scikit-learn estimators, and their cross-validation."""

from collections.abc import Callable
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.ensemble import AdaBoostClassifier, BaggingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import CategoricalNB
from sklearn.tree import DecisionTreeClassifier

from monitor.methods.networks.discretization import mdl_cuts
from monitor.methods.networks.k2 import PRIOR
from replay.evaluations.papers.learners.one_rule import OneRule
from replay.evaluations.papers.learners.trees import C45Tree, RepTree


class BinnedBayes(ClassifierMixin, BaseEstimator):
    """Naive Bayes over MDL bins: the network that Weka's BayesNet learns by default."""

    def fit(self, features: np.ndarray, labels: np.ndarray) -> Self:
        self.cuts_ = [mdl_cuts(values, labels.astype(int)) for values in features.T]
        self.model_ = CategoricalNB(alpha=PRIOR).fit(self._bins(features), labels)
        return self

    def predict(self, features: np.ndarray) -> np.ndarray:
        return self.model_.predict(self._bins(features))

    def _bins(self, features: np.ndarray) -> np.ndarray:
        return np.column_stack(list(map(np.searchsorted, self.cuts_, features.T)))


def _adaboost() -> AdaBoostClassifier:
    """With two classes, scikit-learn's SAMME is AdaBoost.M1."""
    stump = DecisionTreeClassifier(criterion="entropy", max_depth=1)
    return AdaBoostClassifier(stump, n_estimators=10, random_state=0)


CLASSIFIERS: dict[str, Callable[[], BaseEstimator]] = {
    "adaboost": _adaboost,
    "c45_tree": C45Tree,
    "rep_tree": RepTree,
    "one_rule": OneRule,
    "bagging": lambda: BaggingClassifier(RepTree(), n_estimators=10, random_state=0),
    "logistic": lambda: LogisticRegression(C=1e8, max_iter=1000),
    "binned_bayes": BinnedBayes,
}


def deal_folds(labels: np.ndarray, folds: int, seed: int) -> np.ndarray:
    """Number each row's fold, so that every fold has its share of each class, however rare."""
    order = np.lexsort((np.random.default_rng(seed).random(len(labels)), labels))
    return np.argsort(order) % folds


def cross_predict(
    name: str, features: np.ndarray, labels: np.ndarray, fold_of: np.ndarray
) -> np.ndarray:
    """Predict each row's label by a classifier trained on the other folds."""
    predicted = np.empty(len(labels), bool)
    for fold in np.unique(fold_of):
        test = fold_of == fold
        known = labels[~test].astype(int)
        if known.min() == known.max():
            predicted[test] = known[0]
        else:
            predicted[test] = (
                CLASSIFIERS[name]().fit(features[~test], known).predict(features[test])
            )
    return predicted
