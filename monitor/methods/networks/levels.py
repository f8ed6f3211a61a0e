"""A call's QoS and context as variables of three levels, and what each level is worth."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from monitor.methods.networks.discretization import equal_frequency_cuts
from monitor.methods.networks.variables import Variable
from monitor.methods.sample import Sample

LEVELS = ("low", "medium", "high")
SLOWNESS_CUTS = np.array([0.5, 1.0])
"""Response time is low up to half of its objective, and medium up to the objective."""
FEW_NUMBERS = 12
"""A context key with no more values than this, such as a version, keeps them apart."""


class Column(NamedTuple):
    """A variable and each call's state."""

    variable: Variable
    codes: np.ndarray

    @classmethod
    def of(cls, variable: Variable, values: np.ndarray) -> "Column":
        return cls(variable, variable.encode(values))


def qos_columns(sample: Sample) -> list[Column]:
    """Response time, availability and, if any call has it, throughput.

    A failed call has the worst level of each. Throughput is cut into thirds of the whole sample.
    """
    slowness = np.where(sample.ok, sample.slowness, np.inf)
    speed = Variable.of_numbers("response_time", slowness, SLOWNESS_CUTS, LEVELS)
    columns = [
        Column.of(speed, slowness),
        Column(Variable("availability", ("low", "high"), np.array([0.5])), sample.ok.astype(int)),
    ]
    if not np.isnan(sample.throughput).all():
        cuts = equal_frequency_cuts(sample.throughput, 3)
        throughput = np.where(sample.ok, sample.throughput, -np.inf)
        names = (("high",), ("low", "high"), LEVELS)[len(cuts)]
        variable = Variable.of_numbers("throughput", throughput, cuts, names)
        columns.append(Column.of(variable, throughput))
    return columns


def context_column(name: str, texts: np.ndarray, keep: str | None = None) -> Column:
    """Labels as they are, a few numbers each by itself as written, and other numbers in thirds."""
    codes, written = pd.factorize(texts)
    numbers = pd.to_numeric(written, errors="coerce").astype(float)
    few = len(numbers) <= FEW_NUMBERS
    alike = few and len(set(numbers)) < len(numbers)  # as the versions 1.1 and 1.10 are
    if name in ("user", "operation") or alike or not np.isfinite(numbers).all():
        return Column.of(Variable.of_labels(name, texts, keep), texts)
    values = np.append(numbers, np.nan)[codes]
    cuts = equal_frequency_cuts(values, FEW_NUMBERS if few else 3)
    names = written[numbers.argsort()].tolist() if few else ()
    return Column.of(Variable.of_numbers(name, values, cuts, names), values)


def preferred(
    variables: list[Variable], preferences: dict[str, float]
) -> tuple[dict[int, np.ndarray], dict[int, float]]:
    """The utility of each state, from 0 to 1, and the weight, of each preferred number."""
    utilities, weights = {}, {}
    for index, variable in enumerate(variables):
        if variable.cuts is not None and (weight := preferences.get(variable.name)):
            levels = len(variable.cuts) + 1
            more_is_better = weight > 0 and variable.name != "response_time"
            worth = np.linspace(1, 0, levels)
            utilities[index] = np.full(len(variable.states), np.nan)
            utilities[index][:levels] = worth[::-1] if more_is_better else worth
            weights[index] = abs(weight)
    return utilities, weights
