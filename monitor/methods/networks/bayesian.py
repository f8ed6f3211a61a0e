"""The Bayesian network trust model: trust, and any missing attribute, estimated from the rest.

Hosseinnezhad, Azgomi and Dishabi, "A probabilistic trust model for cloud services using Bayesian
networks", 2021.
"""

from collections.abc import Sequence
from typing import Literal

import numpy as np
import pandas as pd
from pgmpy.models import DiscreteBayesianNetwork
from pgmpy.parameter_estimator import DiscreteBayesianEstimator

from monitor.methods.networks import k2
from monitor.methods.networks.discretization import equal_frequency_cuts, mdl_cuts
from monitor.methods.networks.junction_tree import posterior
from monitor.methods.networks.variables import UNKNOWN, Variable, sizes_of

Discretization = Literal["equal_frequency", "mdl"]


def learn_network(
    codes: np.ndarray, sizes: np.ndarray, order: Sequence[int], most_parents: int = 2
) -> DiscreteBayesianNetwork:
    """Learn a pgmpy network, whose nodes are column numbers, by K2 and smoothed counts."""
    model = DiscreteBayesianNetwork()
    model.add_nodes_from(range(len(sizes)))
    model.add_edges_from(k2.search(codes, sizes, order, most_parents))
    estimator = DiscreteBayesianEstimator(
        state_names={column: list(range(size)) for column, size in enumerate(sizes)},
        prior_type="dirichlet",
        pseudo_counts=k2.PRIOR,
    )
    return model.fit(pd.DataFrame(codes), estimator)


class AttributeNetwork:
    """A network over a table of attributes, one of which is trust. Any cell may be missing.

    >>> speed = np.arange(200) % 2
    >>> network = AttributeNetwork(pd.DataFrame({"speed": speed, "trust": 1 + 4 * speed}))
    >>> network.estimate(pd.DataFrame({"speed": [0, 1, None]}), "trust").round(1)
    array([1., 5., 3.])
    """

    def __init__(
        self,
        table: pd.DataFrame,
        trust: str = "trust",
        bins: int = 20,
        discretization: Discretization = "equal_frequency",
        seed: int = 0,
    ) -> None:
        columns = {name: _values(table[name]) for name in table}
        # MDL needs classes: trust's own bins, which are therefore always of equal frequency.
        classes = np.searchsorted(equal_frequency_cuts(columns[trust], bins), columns[trust])
        self.variables: list[Variable] = []
        for name, values in columns.items():
            if values.dtype == object:
                self.variables.append(Variable.of_labels(name, values))
                continue
            supervised = discretization == "mdl" and name != trust
            cuts = mdl_cuts(values, classes) if supervised else equal_frequency_cuts(values, bins)
            self.variables.append(Variable.of_numbers(name, values, cuts))
        codes = np.column_stack([v.encode(columns[v.name]) for v in self.variables])
        order = np.random.default_rng(seed).permutation(len(columns)).tolist()
        self.model = learn_network(codes, sizes_of(self.variables), order)

    def estimate(self, table: pd.DataFrame, name: str) -> np.ndarray:
        """Estimate one numeric attribute for each row, from whatever else the row holds."""
        evidence = np.full((len(table), len(self.variables)), UNKNOWN)
        for column, variable in enumerate(self.variables):
            if variable.name in table:
                known = table[variable.name].notna().to_numpy()
                evidence[known, column] = variable.encode(_values(table[variable.name][known]))
        target = [variable.name for variable in self.variables].index(name)
        return self.variables[target].expect(posterior(self.model, target, evidence))


def _values(column: pd.Series) -> np.ndarray:
    return column.to_numpy(float if pd.api.types.is_numeric_dtype(column) else object)
