import numpy as np
import pytest

from monitor.methods.factorization import regions
from monitor.methods.factorization.cells import Cells
from monitor.methods.factorization.model import Factors, Loss
from monitor.methods.factorization.reputation import iterate_reputation


def cells_of(matrix, seen):
    return Cells(*np.nonzero(seen), matrix[seen], matrix.shape)


def written_out(kind, cells, reputation, links, factors):
    """The loss with l2 = 0.3 and gamma = 0.7, term by term."""
    users, services = factors
    total = 0.3 * ((users**2).sum() + (services**2).sum())
    for i, j, value in zip(*cells[:3], strict=True):
        total += reputation[i] * (value - users[i] @ services[j]) ** 2
    for i, row in enumerate(links.toarray()):
        if kind == "pull_to_each":
            total += 0.7 * sum(s * ((users[i] - users[j]) ** 2).sum() for j, s in enumerate(row))
        elif row.any():
            total += 0.7 * ((users[i] - users[row > 0].mean(axis=0)) ** 2).sum()
    return total / 2


@pytest.mark.parametrize("kind", ["pull_to_each", "pull_to_mean"])
def test_the_gradient_agrees_with_finite_differences(kind):
    rng = np.random.default_rng(0)
    cells, reputation = cells_of(rng.random((7, 5)), rng.random((7, 5)) < 0.6), rng.random(7)
    links = regions.find_neighbours(rng.random((7, 2)), 0.5, reputation, most=2)
    factors = Factors(rng.normal(size=(7, 3)), rng.normal(size=(5, 3)))
    loss, gradient = Loss(cells, 0.3, reputation, 0.7 * getattr(regions, kind)(links)).evaluate(
        factors
    )
    assert links.nnz
    assert loss == pytest.approx(written_out(kind, cells, reputation, links, factors))
    for side, slope in zip(factors, gradient, strict=True):
        for index in np.ndindex(side.shape):
            side[index] += 1e-6
            rise = written_out(kind, cells, reputation, links, factors) - loss
            side[index] -= 1e-6
            assert slope[index] == pytest.approx(rise / 1e-6, abs=1e-4)


@pytest.mark.parametrize("unit", [0.001, 1, 1000])
def test_a_low_rank_matrix_is_completed_in_any_unit(unit):
    rng = np.random.default_rng(0)
    matrix, seen = unit * rng.random((40, 2)) @ rng.random((2, 60)), rng.random((40, 60)) < 0.4
    factors = Loss(cells_of(matrix, seen), 0.05 * unit, np.ones(40)).minimize(4, steps=300)
    assert np.abs(factors.predict(*np.nonzero(~seen)) - matrix[~seen]).mean() < 0.02 * unit


def test_reputation_is_the_fixed_point_and_singles_out_a_liar():
    rng = np.random.default_rng(0)
    matrix = rng.random(30) + rng.normal(0, 0.1, (12, 30))
    matrix[0], matrix[1] = rng.uniform(0, 10, 30), 100
    reputation = iterate_reputation(cells_of(matrix, np.ones(matrix.shape, bool)))
    deviation = np.abs(matrix - np.average(matrix, axis=0, weights=reputation)).mean(axis=1)
    assert reputation == pytest.approx((1 - 0.1 * deviation).clip(0), abs=1e-5)
    assert reputation[1] == 0 < reputation[0] < 0.7 < 0.95 < reputation[2:].min()


def test_neighbours_are_the_most_reputable_within_the_radius():
    points = np.array([[0], [1], [2], [3], [50], [np.nan]])
    links = regions.find_neighbours(
        points, 10, np.array([1, 0.1, 0.5, 0.9, 1, 1]), most=2
    ).toarray()
    assert links[0] == pytest.approx([0, 0, np.exp(-0.2), np.exp(-0.3), 0, 0])
    assert not links[4:].any()


def test_only_the_globe_knows_the_date_line():
    places = np.zeros(2), np.array([179.5, -179.5])
    assert np.linalg.norm(np.diff(regions.on_globe(*places), axis=0)) == pytest.approx(
        111.2, abs=0.1
    )
    assert np.linalg.norm(np.diff(regions.on_plane(*places), axis=0)) == pytest.approx(
        359 * 111.261
    )
