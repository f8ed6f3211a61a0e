import numpy as np
import pytest

from replay.evaluations.papers.learners import batch
from replay.evaluations.papers.learners.one_rule import OneRule
from replay.evaluations.papers.learners.trees import C45Tree, RepTree


def leaves(node):
    return sum(map(leaves, node.children)) or 1


def noisy_threshold(rows, noise):
    rng = np.random.default_rng(0)
    features = rng.random((rows, 2))
    return features, (features[:, 1] < 0.4) ^ (rng.random(rows) < noise)


@pytest.mark.parametrize("name", batch.CLASSIFIERS)
def test_a_batch_classifier_learns_a_rule_and_cannot_learn_chance(name):
    features, labels = noisy_threshold(300, 0)
    folds = batch.deal_folds(labels, 3, seed=0)
    assert (batch.cross_predict(name, features, labels, folds) == labels).mean() > 0.97
    coin = np.random.default_rng(1).random(300) < 0.5
    assert (batch.cross_predict(name, features, coin, folds) == coin).mean() < 0.6


@pytest.mark.parametrize("name", batch.CLASSIFIERS)
def test_a_class_with_one_row_can_be_cross_validated(name):
    features, labels = noisy_threshold(20, 0)[0], np.arange(20) > 0
    predicted = batch.cross_predict(name, features, labels, batch.deal_folds(labels, 3, 0))
    assert predicted[0]


def test_folds_share_out_each_class():
    labels = np.arange(100) < 20
    folds = batch.deal_folds(labels, 10, seed=0)
    assert np.bincount(folds[labels]).tolist() == [2] * 10
    assert np.bincount(folds).tolist() == [10] * 10


@pytest.mark.parametrize("tree", [C45Tree, RepTree])
def test_a_tree_prunes_away_the_noise(tree):
    root = tree().fit(*noisy_threshold(600, 0.05)).root_
    assert (root.feature, root.threshold) == (1, pytest.approx(0.4, abs=0.01))
    clean = np.random.default_rng(1).random((2000, 2))
    assert (root.predict(clean) == (clean[:, 1] < 0.4)).mean() > 0.98
    assert leaves(root) <= 4


def test_one_rule_needs_six_of_a_class_to_close_an_interval():
    labels = np.array([0] * 3 + [1] + [0] * 5 + [1] * 7)
    rule = OneRule().fit(np.arange(16.0)[:, None], labels).rule_
    assert (rule.cuts.tolist(), rule.labels.tolist(), rule.correct) == ([8.5], [0, 1], 15)
