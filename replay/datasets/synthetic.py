"""Made-up calls, for benchmarks and tests."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

from replay.datasets.wsdream import EPOCH, TIMEOUT, Dataset

PRESENT = 0.73
"""The share of cells with a value, as in dataset 2."""


def generate(slices: int, users: int, services: int, seed: int = 0) -> Dataset:
    """A twin of dataset 2: heavy-tailed times from biases and factors, time-outs and dips."""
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


def skewed_calls(count: int, users: int, services: int, seed: int = 0) -> pa.Table:
    """1,000 calls a second to services of Zipf's popularity, with names as plain text."""
    random = np.random.default_rng(seed)
    popularity = 1 / np.arange(1, services + 1)
    service = random.choice(services, count, p=popularity / popularity.sum())
    user = random.integers(users, size=count)
    return pa.table(
        {
            "service": pa.array([f"api-{n}.example.com" for n in range(services)]).take(service),
            "user": pa.array([f"workload-{n}" for n in range(users)]).take(user),
            "time": EPOCH + np.arange(count) / 1000,
            "response_time": random.lognormal(random.normal(-2, 1, services)[service], 0.5),
            "ok": random.random(count) > random.beta(0.5, 20, services)[service],
        }
    )
