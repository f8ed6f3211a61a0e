import numpy as np
import pytest

from monitor.methods.networks.discretization import equal_frequency_cuts, mdl_cuts


def sizes(values, cuts):
    return np.bincount(np.searchsorted(cuts, values)).tolist()


def test_equal_frequency_bins_hold_equal_counts():
    values = np.random.default_rng(0).lognormal(size=1000)
    assert sizes(values, equal_frequency_cuts(values, 20)) == [50] * 20


def test_one_common_value_takes_only_one_bin():
    values = np.append(np.zeros(910), np.arange(1, 91))
    assert sizes(values, equal_frequency_cuts(values, 10)) == [910] + [10] * 9


@pytest.mark.parametrize("values", [[], [np.nan], [3.0, 3.0]])
def test_there_is_no_cut_without_two_values(values):
    assert equal_frequency_cuts(np.array(values), 10).size == 0
    assert mdl_cuts(np.array(values), np.arange(len(values))).size == 0


def test_mdl_finds_where_the_classes_change():
    rng = np.random.default_rng(0)
    values = rng.random(3000)
    classes = (rng.random(3000) < np.where((values > 0.3) & (values < 0.7), 0.9, 0.1)).astype(int)
    assert mdl_cuts(values, classes) == pytest.approx([0.3, 0.7], abs=0.01)
    assert mdl_cuts(values, rng.permutation(classes)).size == 0
