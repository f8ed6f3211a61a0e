"""Fuzzy terms and rules, built with scikit-fuzzy and compiled to arrays for the kernels.

An input is a call's shortfall against its objective: response time over its objective, or the
throughput objective over throughput. So 1 is just good enough, and less is better. A call is
trusted when no output is stronger than `high`. After Hasnain et al., trust-based selection.
"""

from functools import cache
from itertools import product
from typing import Any

import numpy as np

from monitor.engine.kernel import Record, kernel, record, step

INPUTS = ("response_time", "throughput")
OUTPUTS = ("low", "medium", "high")
SPACING = 0.25
UNIVERSE = np.arange(0, 1.5, SPACING)
# The last two terms cross at 1, so the label turns exactly at the objective.
TERMS = {
    "amazing": (0, 0, 0.25, 0.75),
    "acceptable": (0.25, 0.75, 0.75, 1.25),
    "non_acceptable": (0.75, 1.25, 1.25, 1.25),
}
_POINTS, _TERMS = len(UNIVERSE), len(TERMS)
RULES = record(
    membership=("f8", (len(INPUTS), _TERMS, _POINTS)),
    trusts=("u1", (_TERMS, _TERMS)),
)


def build_rules() -> list[Any]:
    """One scikit-fuzzy rule for each pair of terms."""
    from skfuzzy import control, trapmf  # slow to import

    inputs = [control.Antecedent(UNIVERSE, name) for name in INPUTS]
    for variable, (term, corners) in product(inputs, TERMS.items()):
        variable[term] = trapmf(UNIVERSE, corners)
    trust = control.Consequent(np.arange(len(OUTPUTS)), "trust", defuzzify_method="lom")
    for singleton, output in zip(np.eye(len(OUTPUTS)), OUTPUTS, strict=True):
        trust[output] = singleton
    return [
        control.Rule(
            inputs[0][terms[0]] & inputs[1][terms[1]],
            trust[OUTPUTS[2 - terms.count("non_acceptable")]],
        )
        for terms in product(TERMS, TERMS)
    ]


@cache
def compile_rules() -> np.ndarray:
    """The rules and their terms as one `RULES` record."""
    compiled = np.zeros(1, RULES)
    for rule in build_rules():
        terms = sorted(rule.antecedent_terms, key=lambda term: INPUTS.index(term.parent.label))
        numbers = tuple(list(TERMS).index(term.label) for term in terms)
        for variable, term in enumerate(terms):
            compiled["membership"][0, variable, numbers[variable]] = term.mf
        compiled["trusts"][0][numbers] = rule.consequent[0].term.label == "high"
    return compiled


@step
def _strongest_term(rules: Record, variable: int, shortfall: float) -> int:
    position = min(shortfall / SPACING, _POINTS - 1.0)
    point = min(int(position), _POINTS - 2)
    strongest, strength = 0, -1.0
    for term in range(_TERMS):
        left = rules.membership[variable, term, point]
        degree = left + (position - point) * (rules.membership[variable, term, point + 1] - left)
        if degree > strength:
            strongest, strength = term, degree
    return strongest


@kernel
def trusted(compiled: np.ndarray, shortfalls: np.ndarray) -> np.ndarray:
    """Label rows of (response time, throughput) shortfalls.

    In a full table of AND rules, the strongest rule is the one of each input's strongest term.
    """
    rules = compiled[0]
    labels = np.empty(len(shortfalls), np.bool_)
    for i in range(len(labels)):
        labels[i] = rules.trusts[
            _strongest_term(rules, 0, shortfalls[i, 0]), _strongest_term(rules, 1, shortfalls[i, 1])
        ]
    return labels
