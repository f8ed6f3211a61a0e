"""Confusion counts, and the scores that two papers read from them.

Hasnain and others, "Evaluating trust prediction and confusion matrix measures for web services
ranking", 2020, and "Machine learning methods for trust-based selection of web services".
"""

from typing import NamedTuple

import numpy as np


class Confusion(NamedTuple):
    """How often a classifier was right and wrong, with trusted as the positive class.

    Each count is an array with an entry for each service, or one number.

    >>> float(Confusion(tp=20, fn=1, fp=3, tn=44).true_positive_share.round(4))
    0.2941
    """

    tp: np.ndarray
    fn: np.ndarray
    fp: np.ndarray
    tn: np.ndarray

    @classmethod
    def of(
        cls, trusted: np.ndarray, predicted: np.ndarray, service: np.ndarray | None = None
    ) -> "Confusion":
        """Count over all calls, or apart for each service, numbered from 0."""
        cell = 2 * ~trusted.astype(bool) + ~predicted.astype(bool)
        if service is None:
            return cls(*np.bincount(cell, minlength=4))
        cells = np.bincount(4 * service + cell, minlength=4 * (service.max(initial=-1) + 1))
        return cls(*cells.reshape(-1, 4).T)

    @property
    def true_positive_share(self) -> np.ndarray:
        """TS% in the first paper and TP% in the second, over 100."""
        return _ratio(self.tp, np.array(self).sum(axis=0))

    @property
    def true_negative_share(self) -> np.ndarray:
        """TN% over 100. Of two services with the same TP%, the one with less of it wins."""
        return _ratio(self.tn, np.array(self).sum(axis=0))

    def metrics(self) -> dict[str, np.ndarray]:
        """The papers' measures of a classifier. One that would divide by zero is NaN."""
        tp, fn, fp, tn = self
        by_chance = (tp + fp) * (fp + tn) + (tp + fn) * (fn + tn)
        return {
            "accuracy": _ratio(tp + tn, tp + fn + fp + tn),
            "kappa": _ratio(2 * (tp * tn - fn * fp), by_chance),
            "precision": _ratio(tp, tp + fp),
            "sensitivity": _ratio(tp, tp + fn),
            "specificity": _ratio(tn, tn + fp),
            "f_measure": _ratio(2 * tp, 2 * tp + fp + fn),
        }


def _ratio(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    with np.errstate(invalid="ignore"):
        return np.divide(part, whole)
