"""Exact inference by junction tree (Lauritzen and Spiegelhalter, 1988), for many rows at once.

pgmpy's own belief propagation rebuilds its tree for each query, at about 10 ms a row. Here, rows
that lack the same variables share one tree, which spans only those variables, and every table
has a leading axis of rows.
"""

from math import prod

import networkx as nx
import numpy as np
from networkx.algorithms.approximation import treewidth_min_fill_in
from pgmpy.factors.discrete import TabularCPD
from pgmpy.models import DiscreteBayesianNetwork

from monitor.errors import TooLargeError
from monitor.methods.networks.variables import UNKNOWN

MOST_CELLS = 2**25
CELLS_AT_ONCE = 2**21

Factor = tuple[np.ndarray, list[int]]
"""A table with one axis of rows and then one for each listed variable."""


def posterior(model: DiscreteBayesianNetwork, target: int, evidence: np.ndarray) -> np.ndarray:
    """The target's distribution given each row of codes. The model's nodes are column numbers."""
    hidden = evidence == UNKNOWN
    hidden[:, target] = True
    patterns, pattern_of = np.unique(hidden, axis=0, return_inverse=True)
    sizes = {cpd.variable: cpd.variable_card for cpd in model.get_cpds()}
    result = np.empty((len(evidence), sizes[target]))
    for index, pattern in enumerate(patterns):
        tree, families = _plan(model, target, pattern)
        widest = max(prod(sizes[variable] for variable in clique) for clique in tree)
        if widest > MOST_CELLS:
            raise TooLargeError("too many linked values are missing at once: use fewer bins")
        rows, step = np.flatnonzero(pattern_of == index), max(1, CELLS_AT_ONCE // widest)
        for start in range(0, len(rows), step):
            chunk = rows[start : start + step]
            factors = [_observe(cpd, evidence[chunk], pattern) for cpd in families]
            result[chunk] = _collect(tree, factors, target)
    return result


def _plan(model: DiscreteBayesianNetwork, target: int, hidden: np.ndarray) -> tuple[nx.Graph, list]:
    """Build the tree of the hidden variables that bear on the target, and list their tables."""
    relevant = model.get_ancestral_graph([target, *np.flatnonzero(~hidden).tolist()])
    moral = relevant.moralize()
    unobserved = nx.Graph(moral.edges()).subgraph(np.flatnonzero(hidden).tolist()).copy()
    unobserved.add_node(target)
    linked = nx.node_connected_component(unobserved, target)
    _, tree = treewidth_min_fill_in(unobserved.subgraph(linked))
    cpds = [cpd for cpd in model.get_cpds() if cpd.variable in relevant]
    return tree, [cpd for cpd in cpds if linked.intersection(cpd.variables)]


def _observe(cpd: TabularCPD, evidence: np.ndarray, hidden: np.ndarray) -> Factor:
    """Keep, for each row, the part of a table that agrees with what the row shows."""
    seen = [axis for axis, variable in enumerate(cpd.variables) if not hidden[variable]]
    table = np.moveaxis(cpd.values, seen, range(len(seen)))
    table = table[tuple(evidence[:, cpd.variables[a]] for a in seen)] if seen else table[None]
    return table, [variable for variable in cpd.variables if hidden[variable]]


def _collect(tree: nx.Graph, factors: list[Factor], target: int) -> np.ndarray:
    """Pass messages from the leaves to a clique that holds the target."""
    root = next(clique for clique in tree if target in clique)
    inbox: dict[frozenset, list[Factor]] = {clique: [] for clique in tree}
    for factor in factors:
        inbox[next(clique for clique in tree if clique.issuperset(factor[1]))].append(factor)
    for receiver, sender in reversed(list(nx.bfs_edges(tree, root))):
        if inbox[sender]:
            inbox[receiver].append(_marginal(inbox[sender], receiver))
    return _marginal(inbox[root], frozenset([target]))[0]


def _marginal(factors: list[Factor], keep: frozenset) -> Factor:
    """Multiply factors and sum out all but `keep`, rescaling so that nothing underflows."""
    scope = sorted({variable for _, variables in factors for variable in variables})
    product = np.ones([1] * (len(scope) + 1))
    for table, variables in factors:
        absent = [axis for axis, variable in enumerate(scope, 1) if variable not in variables]
        product = product * np.expand_dims(table.transpose(0, *np.argsort(variables) + 1), absent)
        product /= product.sum(axis=tuple(range(1, product.ndim)), keepdims=True)
    dropped = tuple(axis for axis, variable in enumerate(scope, 1) if variable not in keep)
    return product.sum(axis=dropped), [variable for variable in scope if variable in keep]
