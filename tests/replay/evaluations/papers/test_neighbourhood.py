import numpy as np
import pytest

from monitor.methods.factorization.cells import Cells
from replay.evaluations.papers.neighbourhood import predict_by_services, predict_by_users


def cells_of(matrix, seen):
    return Cells(*np.nonzero(seen), matrix[seen], matrix.shape)


def test_pcc_agrees_with_its_definition():
    rng = np.random.default_rng(0)
    matrix, seen = 5 + rng.random((40, 15)), rng.random((40, 15)) < 0.7
    means = np.array([row[known].mean() for row, known in zip(matrix, seen, strict=True)])
    offsets = matrix - means[:, None]

    def similarity(a, b):
        x, y = offsets[[a, b]][:, seen[a] & seen[b]]
        return x @ y / np.sqrt((x @ x) * (y @ y)) * 2 * len(x) / seen[[a, b]].sum()

    expected = []
    for user, service in np.argwhere(~seen):
        others = [
            (similarity(user, other), offsets[other, service])
            for other in np.flatnonzero(seen[:, service])
        ]
        weights, shifts = np.transpose([pair for pair in sorted(others)[-10:] if pair[0] > 0])
        expected.append(means[user] + np.average(shifts, weights=weights))
    users, services = np.nonzero(~seen)
    assert predict_by_users(cells_of(matrix, seen), users, services) == pytest.approx(expected)
    assert predict_by_services(cells_of(matrix.T, seen.T), services, users) == pytest.approx(
        expected
    )
