import numpy as np
import pytest
from sklearn import metrics

from monitor.methods.classifiers.confusion import Confusion
from monitor.methods.classifiers.normalization import min_max


def test_the_first_papers_trust_scores():
    assert round(100 * Confusion(33, 1, 1, 33).true_positive_share, 4) == 48.5294
    tp = np.array([16, 16, 17])
    folds = Confusion(tp, 20 - tp, np.full(3, 2), np.full(3, 46))
    assert round(100 * folds.true_positive_share.mean(), 4) == 24.0196


def test_the_second_papers_third_service():
    counts = Confusion(tp=20, fn=1, fp=3, tn=44)
    assert round(100 * counts.true_positive_share, 2) == 29.41
    assert round(100 * counts.true_negative_share, 2) == 64.71
    assert round(counts.metrics()["sensitivity"], 3) == 0.952
    assert round(counts.metrics()["specificity"], 3) == 0.936


def test_each_services_metrics_are_scikit_learns():
    rng = np.random.default_rng(0)
    trusted, service = rng.random(600) < 0.7, rng.integers(3, size=600)
    predicted = trusted ^ (rng.random(600) < 0.2)
    ours = Confusion.of(trusted, predicted, service).metrics()
    for name, theirs in {
        "accuracy": metrics.accuracy_score,
        "kappa": metrics.cohen_kappa_score,
        "precision": metrics.precision_score,
        "sensitivity": metrics.recall_score,
        "f_measure": metrics.f1_score,
    }.items():
        expected = [theirs(trusted[service == s], predicted[service == s]) for s in range(3)]
        assert ours[name] == pytest.approx(expected)


def test_min_max_scales_each_column_by_itself():
    scaled = min_max(np.array([[2, 7, np.nan], [4, 7, 1], [10, 7, 3]]))
    np.testing.assert_array_equal(scaled, [[0, 0, np.nan], [0.25, 0, 0], [1, 0, 1]])
