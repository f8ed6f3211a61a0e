"""River's online counterparts of the papers' classifiers, each tested before it learns."""

from collections.abc import Callable
from typing import Any

import numpy as np
from river import base, ensemble, linear_model, naive_bayes, preprocessing, tree

from monitor.settings.methods import Classifier

# A label is nearly a function of its features, so a leaf may split after few calls, and two
# equally good features need not wait for a winner.
_EAGER: dict[str, Any] = {"grace_period": 30, "delta": 0.01, "tau": 0.3, "leaf_prediction": "mc"}
_MEMBERS = 10  # of an ensemble, as in Weka


def _stump() -> base.Classifier:
    return tree.HoeffdingTreeClassifier(max_depth=1, **_EAGER)


def _tree() -> base.Classifier:
    return tree.HoeffdingTreeClassifier(max_depth=12, **_EAGER)


CLASSIFIERS: dict[Classifier, Callable[[], Any]] = {
    "hoeffding_tree": _tree,
    "adaptive_tree": lambda: tree.HoeffdingAdaptiveTreeClassifier(max_depth=12, seed=0, **_EAGER),
    "stump": _stump,
    "adaboost": lambda: ensemble.AdaBoostClassifier(_stump(), n_models=_MEMBERS, seed=0),
    "bagging": lambda: ensemble.BaggingClassifier(_tree(), n_models=_MEMBERS, seed=0),
    "logistic": lambda: preprocessing.StandardScaler() | linear_model.LogisticRegression(),
    "naive_bayes": naive_bayes.GaussianNB,
}


def prequential(name: Classifier, features: np.ndarray, trusted: np.ndarray) -> np.ndarray:
    """Predict each row's label from the rows before it."""
    model = CLASSIFIERS[name]()
    predicted = []
    for values, label in zip(features.tolist(), trusted.tolist(), strict=True):
        row = dict(enumerate(values))
        predicted.append(bool(model.predict_one(row)))
        model.learn_one(row, label)
    return np.array(predicted, bool)
