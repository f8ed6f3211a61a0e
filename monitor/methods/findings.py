"""Find the circumstances that go with a service's bad calls."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.stats import fisher_exact

from monitor.methods.networks.dependency import LEAF, DependencyNetwork
from monitor.methods.networks.levels import Column
from monitor.methods.networks.variables import Variable, sizes_of

FALSE_FINDINGS = 0.01
"""The chance of a finding where nothing is there."""
MOST_NAMED = 4  # values in a finding's text

Path = list[tuple[int, int, bool]]
"""The tests on the way to a leaf: a variable, a state, and whether the calls are in it."""


def find_circumstances(
    circumstances: list[Column], good: np.ndarray, ok: np.ndarray
) -> list[dict[str, Any]]:
    """Describe each leaf of the dependency network's tree for `good` where calls fare worse.

    The tree tries every state of every variable, so a split must also pay for that search, and a
    leaf must pass Fisher's exact test with Bonferroni's correction. The gravest comes first.
    """
    variables = [column.variable for column in circumstances]
    codes = np.column_stack([*(column.codes for column in circumstances), good])
    sizes = np.append(sizes_of(variables), 2)
    tried, varied = sizes[:-1].sum(), float((sizes[:-1] > 1).sum())
    tree = DependencyNetwork(codes, sizes, caution=np.log(tried)).trees[-1]
    leaves = [(path, _follow(codes, path)) for path in _paths(tree, 0, [])]
    leaves.sort(key=lambda leaf: good[leaf[1]].mean())
    findings, unexplained = [], np.ones(len(good), bool)
    # From the worst leaf up, each is held against the better ones, so that a grave fault does
    # not hide a milder one.
    for path, inside in leaves[:-1]:
        unexplained &= ~inside
        table = [np.bincount(good[rows], minlength=2) for rows in (inside, unexplained)]
        p_value = fisher_exact(table, alternative="greater").pvalue
        # Each variable has an equal part of the risk, so many users do not drown two versions.
        if p_value * np.prod(varied * sizes[list({index for index, *_ in path})]) > FALSE_FINDINGS:
            continue
        where = {
            variables[index].name: (variables[index], np.unique(codes[inside, index]))
            for index, *_ in path
        }
        findings.append(
            {
                "where": {name: [v.states[s] for s in held] for name, (v, held) in where.items()},
                "text": " and ".join(_describe(*condition) for condition in where.values()),
                "calls": int(inside.sum()),
                "bad_calls": int((~good[inside]).sum()),
                "failed_calls": int((~ok[inside]).sum()),
                "bad_share": float(1 - good[inside].mean()),
                "bad_share_elsewhere": float(1 - good[unexplained].mean()),
                "p_value": float(p_value),
            }
        )
    return sorted(findings, key=lambda finding: finding["p_value"])


def find_newcomers(
    circumstances: list[Column], good: np.ndarray, ok: np.ndarray, during: np.ndarray
) -> list[dict[str, Any]]:
    """Describe what the bad calls `during` an incident have that the calls before it had not.

    A release that has taken all the traffic leaves nothing to compare within the incident.
    """
    findings = []
    for finding in find_circumstances(circumstances, good | ~during, ok | ~during):
        inside = np.ones(len(good), bool)
        for variable, codes in circumstances:
            held = finding["where"].get(variable.name, variable.states)
            inside &= np.isin(variable.states, held)[codes]
        own, others = good[inside & during], good[~inside & during]
        # When everything fails, a caller that has only just started is not the reason.
        if 2 * (~others).sum() * len(own) <= (~own).sum() * len(others):
            elsewhere = float(1 - good[~inside].mean())
            shares = {"bad_share": float(1 - own.mean()), "bad_share_elsewhere": elsewhere}
            findings.append(finding | shares | {"calls": len(own)})
    return findings


def _paths(tree: np.ndarray, index: int, path: Path) -> Iterator[Path]:
    variable, state, child = tree[index].tolist()
    if variable == LEAF:
        yield path
    else:
        yield from _paths(tree, child, [*path, (variable, state, True)])
        yield from _paths(tree, child + 1, [*path, (variable, state, False)])


def _follow(codes: np.ndarray, path: Path) -> np.ndarray:
    inside = np.ones(len(codes), bool)
    for variable, state, holds in path:
        inside &= (codes[:, variable] == state) == holds
    return inside


def _describe(variable: Variable, held: np.ndarray) -> str:
    values = [variable.states[state] for state in held]
    others = [state for state in variable.states if state not in values]
    if len(values) > MOST_NAMED >= len(others):
        return f"{variable.name} is not {' or '.join(others)}"
    more = [f"{len(values) - MOST_NAMED} more"] * (len(values) > MOST_NAMED)
    return f"{variable.name} = {' or '.join(values[:MOST_NAMED] + more)}"
