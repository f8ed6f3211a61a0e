"""The monitor without one of its parts, to show what the part is worth.

Enter one with `--model replay.evaluations.scores.ablations:NoBlend`. The engine has no switches for
this: a part is taken out by wiping what it has learned, or by overriding what its pass hands on.
"""

from typing import Any

import numpy as np

from monitor import TrustMonitor
from monitor.engine.evidence.reputation import Reputation
from monitor.engine.model import Model
from monitor.engine.scores.neighbours import Neighbours
from monitor.inputs.call_columns import CallColumns
from monitor.inputs.calls import Receipt, Rejection

_FORECASTERS = ("response_time", "throughput", "classifier")


class _Wiped(TrustMonitor):
    def _learn(self, calls: CallColumns, rejections: list[Rejection]) -> Receipt:
        receipt = super()._learn(calls, rejections)
        for forecaster in _FORECASTERS:
            self.wipe(forecaster)
        return receipt

    def wipe(self, forecaster: str) -> None:
        raise NotImplementedError


class NoFactors(_Wiped):
    """Factors that are zero on both sides have no gradient, so they stay zero."""

    def wipe(self, forecaster: str) -> None:
        for table in (self.engine.state.users, self.engine.state.services):
            table[forecaster]["factors"] = 0


class NoBlend(_Wiped):
    """A network with no weights learns none."""

    def wipe(self, forecaster: str) -> None:
        blend = self.engine.state.stream[forecaster]["blend"]
        blend["inputs"] = blend["outputs"] = 0


class NoPairHistory(_Wiped):
    def wipe(self, forecaster: str) -> None:
        self.engine.state.pairs[forecaster][:] = 0


class _Overridden(TrustMonitor):
    model: type[Model]
    values: dict[str, Any]

    def __init__(self) -> None:
        super().__init__()
        learn = self.engine[self.model].learn

        def learn_and_override(calls: np.ndarray, source: CallColumns) -> None:
            learn(calls, source)
            for field, value in self.values.items():
                calls[field] = value

        vars(self.engine[self.model])["learn"] = learn_and_override


class NoReputation(_Overridden):
    model, values = Reputation, {"belief": 1, "conformity": 1, "influence": 1}


class NoNeighbours(_Overridden):
    model, values = Neighbours, {"neighbour": -1}
