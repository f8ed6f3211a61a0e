import runpy
from functools import cache

import numpy as np
import pytest

from replay.datasets import synthetic
from replay.datasets.wsdream import load


@pytest.fixture(scope="session")
def made_up(tmp_path_factory):
    """A small dataset in WS-DREAM's layout."""
    return synthetic.write(synthetic.generate(2, 100, 60), tmp_path_factory.mktemp("made-up"))


@pytest.fixture(scope="session")
def dataset1(real_data, tmp_path_factory):
    """The real sample, or with the prefix `block_` the dense block."""
    write = runpy.run_path(str(real_data / "unpack.py"))["write_dataset1"]
    packed = np.load(real_data / "wsdream" / "dataset1.npz")

    @cache
    def unpack(prefix=""):
        folder = tmp_path_factory.mktemp("dataset1")
        write(folder, packed[f"{prefix}rt"], packed[f"{prefix}tp"])
        return load(folder)

    return unpack
