import numpy as np
import pandas as pd
import pytest
from pgmpy.inference import BeliefPropagation, VariableElimination
from pgmpy.structure_score import K2

from monitor.methods.networks import k2
from monitor.methods.networks.bayesian import AttributeNetwork, learn_network
from monitor.methods.networks.junction_tree import posterior
from monitor.methods.networks.variables import UNKNOWN

EDGES = {(0, 1), (0, 2), (1, 3), (2, 3), (3, 4), (1, 5), (4, 5)}
SIZES = np.array([2, 3, 2, 4, 2, 3, 2])


def draw(seed, rows=6000):
    """From a network with two loops, random tables, and one variable that stands alone."""
    rng = np.random.default_rng(seed)
    codes = np.zeros((rows, len(SIZES)), int)
    for child, size in enumerate(SIZES):
        parents = [parent for parent, other in sorted(EDGES) if other == child]
        lean = np.eye(size)[codes[:, parents].sum(axis=1) % size]
        chances = (
            lean
            + np.eye(size)[codes[:, parents[:1]].sum(axis=1) % size] / 2
            + rng.uniform(0.2, 0.4, size)
        )
        chances /= chances.sum(axis=1, keepdims=True)
        codes[:, child] = (rng.random((rows, 1)) > chances.cumsum(axis=1)).sum(axis=1)
    return codes


@pytest.mark.parametrize("seed", range(3))
def test_k2_recovers_a_known_network(seed):
    assert set(k2.search(draw(seed), SIZES, range(len(SIZES)), 2)) == EDGES


def test_k2_respects_the_order_and_the_limit_on_parents():
    edges = k2.search(draw(0), SIZES, [6, 5, 4, 3, 2, 1, 0], 1)
    assert all(parent > child for parent, child in edges)
    assert len({child for _, child in edges}) == len(edges) > 0


def test_the_family_score_is_pgmpys_k2_score():
    codes = draw(0)
    expected = K2(pd.DataFrame(codes, columns=list("abcdefg"))).local_score("d", ("b", "c"))
    assert k2.family_score(codes, SIZES, 3, [1, 2], prior=1) == pytest.approx(expected)


def test_tables_are_smoothed_as_in_the_papers_first_table():
    codes = np.array([[0, 0]] * 5 + [[0, 1]] + [[1, 4]] * 105 + [[1, 0]])
    table = learn_network(codes, np.array([3, 5]), [0, 1]).get_cpds(1).values.T.round(6)
    assert table[0].tolist() == [0.647059, 0.176471, 0.058824, 0.058824, 0.058824]
    assert table[2].tolist() == [0.2] * 5


@pytest.mark.parametrize("target", range(len(SIZES)))
def test_the_junction_tree_agrees_with_variable_elimination(target):
    rng = np.random.default_rng(target)
    codes = draw(target)
    model = learn_network(codes, SIZES, rng.permutation(len(SIZES)).tolist())
    hidden = rng.random((30, len(SIZES))) < np.linspace(0, 1, 30)[:, None]
    evidence = np.where(hidden, UNKNOWN, codes[:30])
    for row, found in zip(evidence, posterior(model, target, evidence), strict=True):
        seen = {i: int(code) for i, code in enumerate(row) if code != UNKNOWN and i != target}
        assert found == pytest.approx(VariableElimination(model).query([target], seen).values)


def test_the_junction_tree_agrees_with_pgmpys_own():
    model = learn_network(draw(0)[:, :6], SIZES[:6], range(6))
    expected = BeliefPropagation(model).query([0], {5: 2}, show_progress=False).values
    assert posterior(model, 0, np.array([[UNKNOWN] * 5 + [2]]))[0] == pytest.approx(expected)


@pytest.mark.parametrize("discretization", ["equal_frequency", "mdl"])
def test_trust_and_missing_values_are_estimated_from_the_rest(discretization):
    rng = np.random.default_rng(0)
    quality = rng.uniform(1, 5, 3000)
    table = pd.DataFrame(
        {
            "speed": np.where(rng.random(3000) < 0.1, np.nan, quality + rng.normal(0, 0.2, 3000)),
            "support": quality + rng.normal(0, 0.2, 3000),
            "tier": np.where(quality > 3, "gold", None),
            "nothing": np.nan,
            "trust": quality,
        }
    )
    network, test = AttributeNetwork(table[:2500], "trust", 10, discretization), table[2500:]
    assert np.abs(network.estimate(test, "trust") - test.trust).mean() < 0.2
    assert np.abs(network.estimate(test[["support"]], "speed") - test.speed).mean() < 0.35
