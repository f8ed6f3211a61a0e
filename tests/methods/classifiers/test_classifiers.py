from typing import get_args

import numpy as np
import pytest

from monitor.methods.classifiers import online
from monitor.settings.methods import Classifier


def noisy_threshold(rows, noise):
    rng = np.random.default_rng(0)
    features = rng.random((rows, 2))
    return features, (features[:, 1] < 0.4) ^ (rng.random(rows) < noise)


@pytest.mark.parametrize("name", get_args(Classifier))
def test_an_online_classifier_is_tested_before_it_learns(name):
    features, labels = noisy_threshold(1000, 0)
    predicted = online.prequential(name, features, labels)
    assert (predicted == labels)[500:].mean() > 0.9
    flipped = np.append(labels[:99], ~labels[99])
    assert np.array_equal(online.prequential(name, features[:100], flipped), predicted[:100])
