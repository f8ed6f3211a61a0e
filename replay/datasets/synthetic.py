"""A made-up dataset in the manner of WS-DREAM's second, for benchmarks and tests."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

from replay.datasets.wsdream import TIMEOUT, Dataset

PRESENT = 0.73
"""The share of cells with a value, as in dataset 2."""


def generate(slices: int, users: int, services: int, seed: int = 0) -> Dataset:
    """Draw heavy-tailed times from biases and factors, with time-outs and services that dip."""
    random = np.random.default_rng(seed)
    factors = random.normal(0, 0.5, (users, 4)) @ random.normal(0, 0.5, (4, services))
    usual = factors + random.normal(0, 0.6, (users, 1)) + random.normal(-0.9, 1.0, services)
    timeouts = random.beta(0.25, 2.5, services)
    cube = np.empty((slices, users, services), np.float32)
    for matrix in cube:
        dip = 2.5 * (random.random(services) < 0.005)
        matrix[:] = np.exp(usual + dip + random.normal(0, 0.4, usual.shape)).round(3)
        matrix[(matrix > TIMEOUT) | (random.random(usual.shape) < timeouts)] = TIMEOUT
        matrix[random.random(usual.shape) >= PRESENT] = np.nan
    return Dataset.of(cube)


def write(dataset: Dataset, folder: Path) -> Path:
    """Write `rtdata.txt` into a folder, ordered by user as the published file is."""
    folder.mkdir(parents=True, exist_ok=True)
    options = pyarrow.csv.WriteOptions(include_header=False, delimiter=" ")
    with (folder / "rtdata.txt").open("wb") as file:
        for user, matrix in enumerate(dataset.response_time.transpose(1, 2, 0)):
            service, index = np.nonzero(~np.isnan(matrix))
            columns = [np.full(len(index), user), service, index, matrix[service, index]]
            pyarrow.csv.write_csv(pa.table(columns, names=list("usiv")), file, options)
    return folder
