from itertools import product

import numpy as np
import pytest

from monitor.methods.networks.dependency import LEAF, DependencyNetwork, weighted_trust
from monitor.methods.networks.variables import UNKNOWN

SIZES = np.array([3, 3, 3, 2])


def draw(rows, seed=0):
    """A chain of noisy copies, 0 - 1 - 2, and a variable that stands alone."""
    rng = np.random.default_rng(seed)
    codes = rng.integers(SIZES, size=(rows, len(SIZES)))
    for child in (1, 2):
        codes[:, child] = np.where(rng.random(rows) < 0.6, codes[:, child - 1], codes[:, child])
    return codes


def conditional(network, variable, state):
    index = 0
    while (node := network.trees[variable, index])["variable"] != LEAF:
        index = node["child"] + (state[node["variable"]] != node["state"])
    return network.tables[variable, index]


def stationary(network, evidence):
    """The exact limit of the ordered sweep, from its matrix over every joint state."""
    states = list(
        product(*(range(n) if e == UNKNOWN else [e] for n, e in zip(SIZES, evidence, strict=True)))
    )
    sweep = np.eye(len(states))
    for variable in np.flatnonzero(evidence == UNKNOWN):
        step = np.zeros_like(sweep)
        for (i, state), value in product(enumerate(states), range(SIZES[variable])):
            after = (*state[:variable], value, *state[variable + 1 :])
            step[i, states.index(after)] = conditional(network, variable, state)[value]
        sweep = sweep @ step
    return states, np.linalg.matrix_power(sweep, 1000)[0]


def test_the_trees_recover_the_dependencies_in_both_directions():
    network = DependencyNetwork(draw(5000), SIZES, caution=2)
    assert set(network.edges) == {(0, 1), (1, 0), (1, 2), (2, 1)}


@pytest.mark.parametrize(("agreeing", "splits"), [(60, False), (61, True)])
def test_a_tree_splits_exactly_when_its_bic_rises(agreeing, splits):
    pairs = [[0, 0], [1, 1], [0, 1], [1, 0]]
    codes = np.repeat(pairs, [agreeing, agreeing, 104 - agreeing, 104 - agreeing], axis=0)
    share = agreeing / 104
    gain = 208 * (np.log(2) + share * np.log(share) + (1 - share) * np.log(1 - share))
    assert (gain > np.log(208) / 2) == splits
    assert bool(DependencyNetwork(codes, np.array([2, 2])).edges) == splits


@pytest.mark.parametrize("evidence", [[UNKNOWN] * 4, [2, UNKNOWN, UNKNOWN, 1]])
def test_gibbs_sampling_agrees_with_exact_enumeration(evidence):
    network, evidence = DependencyNetwork(draw(300), SIZES), np.array(evidence)
    states, exact = stationary(network, evidence)
    chain = network.run_chains(network.codes[:1], evidence, 300_000, np.random.default_rng(0))
    for samples in (chain, network.sample(evidence, 300_000)):
        cells = np.ravel_multi_index(samples.reshape(-1, 4).T, SIZES)
        shares = np.bincount(cells, minlength=SIZES.prod()) / len(cells)
        assert shares[np.ravel_multi_index(np.transpose(states), SIZES)] == pytest.approx(
            exact, abs=0.004
        )


def test_variables_that_determine_each_other_are_still_sampled_fairly():
    codes = np.repeat([[0, 0], [1, 1]], [1400, 600], axis=0)
    assert DependencyNetwork(codes, np.array([2, 2])).sample().mean() == pytest.approx(
        0.3, abs=0.01
    )


def test_trust_weighs_variables_by_preference_and_skips_missing_values():
    samples = np.array([[[0, 1], [0, 2], [1, 0], [0, 2]]])
    utilities = {0: np.array([1.0, 0]), 1: np.array([0, 1, np.nan])}
    assert weighted_trust(samples, utilities, {0: 1}) == 0.75
    assert weighted_trust(samples, utilities, {0: 1, 1: 2}) == (3 + 2) / (4 + 4)
    # The paper's weights for N = 4 are 1/3, 1 and 3.
    assert weighted_trust(samples, utilities, {0: 1}, late=True) == pytest.approx(4 / 13)
