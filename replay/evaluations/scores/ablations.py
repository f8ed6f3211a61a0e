"""The monitor without one of its parts, to show what the part is worth.

Enter one with `--model replay.evaluations.scores.ablations:NoBlend`. The engine has no switches for
this: a part is taken out by wiping what it has learned after each batch, or by overriding its pass.
"""

from typing import Any

import numpy as np

from monitor import TrustMonitor
from monitor.engine.core.state import State
from monitor.engine.evidence.reputation import Reputation
from monitor.engine.model import Model
from monitor.engine.scores.context import Context
from monitor.engine.scores.neighbours import Neighbours
from monitor.inputs.call_columns import CallColumns
from monitor.inputs.calls import Receipt, Rejection
from monitor.settings import Settings

_FORECASTERS = ("response_time", "throughput", "classifier")
_BIAS_LANES = 2
"""The context model's vectors begin with the user's bias and the service's."""


class _Wiped(TrustMonitor):
    def _learn(self, calls: CallColumns, rejections: list[Rejection]) -> Receipt:
        receipt = super()._learn(calls, rejections)
        self.wipe(self.engine.state)
        return receipt

    def wipe(self, state: State) -> None:
        raise NotImplementedError


class NoFactors(_Wiped):
    """Factors that are zero on both sides have no gradient, so they stay zero."""

    def wipe(self, state: State) -> None:
        for name in _FORECASTERS:
            state.users[name]["factors"] = state.services[name]["factors"] = 0
        state.traits["gaussians"]["mean"][..., _BIAS_LANES:] = 0


class NoBlend(_Wiped):
    """A network with no weights learns none."""

    def wipe(self, state: State) -> None:
        for name in (*_FORECASTERS, "measures"):  # the last are the context model's
            blend = state.stream[name]["blend"]
            blend["inputs"] = blend["outputs"] = 0


class NoPairHistory(_Wiped):
    def wipe(self, state: State) -> None:
        for name in _FORECASTERS:
            state.pairs[name][:] = 0


class NoContext(TrustMonitor):
    """A context model that has learned no trait corrects no forecast."""

    def __init__(self, settings: Settings | None = None) -> None:
        super().__init__(settings)
        vars(self.engine[Context])["learn"] = lambda calls, source: None


class _Overridden(TrustMonitor):
    model: type[Model]
    values: dict[str, Any]

    def __init__(self, settings: Settings | None = None) -> None:
        super().__init__(settings)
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
