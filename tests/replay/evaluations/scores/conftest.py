import numpy as np
import pyarrow as pa
import pytest

from replay.datasets import synthetic
from replay.evaluations.scores.recordings import Recording, from_wsdream


@pytest.fixture(scope="session")
def twin():
    """A small dataset 2."""
    return from_wsdream(synthetic.generate(24, 40, 100), objective=1.0)


@pytest.fixture
def stage():
    """Three users and three services with no calls of their own. A slice is one second."""
    names = pa.array(["a", "b", "c"])
    return Recording("simulation", names, names, None, np.array([0.0, 1.0]))
