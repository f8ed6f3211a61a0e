"""The passes, in the order in which every call goes through them."""

from collections.abc import Iterable
from functools import partial
from typing import TypeVar, cast

import numpy as np

from monitor.engine.admission import RUN_LENGTH, Admission
from monitor.engine.alerts import Alerts
from monitor.engine.core.pipeline import Pipeline
from monitor.engine.core.state import State
from monitor.engine.evidence.clock import Clock
from monitor.engine.evidence.labeller import Labeller
from monitor.engine.evidence.reputation import Reputation
from monitor.engine.evidence.sampling import Sampling
from monitor.engine.forecasts import Forecaster
from monitor.engine.history import PeriodTotals
from monitor.engine.model import Model
from monitor.engine.scores.activity import Activity
from monitor.engine.scores.classifier import Classifier
from monitor.engine.scores.context import Context
from monitor.engine.scores.demand import Demand
from monitor.engine.scores.factorization import Factorization
from monitor.engine.scores.history import History
from monitor.engine.scores.neighbours import Neighbours
from monitor.engine.scores.pauses import Pauses
from monitor.engine.scores.samples import Samples
from monitor.engine.scores.scorecard import Scorecard
from monitor.inputs.call_columns import CallColumns
from monitor.settings import Settings

M = TypeVar("M", bound=Model)

LABELS: list[type[Model]] = [Clock, Labeller, Sampling, Reputation]
PASSES: list[type[Model]] = [
    *LABELS,
    Alerts,  # it tracks the rest of the evidence, and trust
    Activity,
    Demand,
    Pauses,
    History,
    PeriodTotals,
    Neighbours,
    Factorization,
    Classifier,
    Context,
    Scorecard,
    Samples,
]


class Engine:
    """The state and the models over it. `engine[Clock]` is the model of that class."""

    def __init__(self, settings: Settings) -> None:
        self.state = State(settings.limits, (Admission, *PASSES))
        self.models = {model: model(self.state, settings) for model in PASSES}
        self._admission = Admission(self.state, self._settle)
        self.forecaster = Forecaster(
            self.state, self[Alerts].tracker, self[Factorization], self[Classifier], self[Context]
        )
        self._pipeline: Pipeline | None = None

    def __getitem__(self, model: type[M]) -> M:
        return cast(M, self.models[model])

    def learn(self, calls: CallColumns) -> list[int]:
        """Learn from valid calls, and return the positions of those that were repeats."""
        calls, repeats = self._admission.drop_repeats(calls)
        if calls.count <= RUN_LENGTH:
            for run in self._admission.runs(calls):
                _learn(self.models.values(), *run)
            return repeats
        models, middle = list(self.models.values()), len(LABELS)
        stages = models[:middle], [models[middle]], models[middle + 1 :]
        with Pipeline(*(partial(_learn, stage) for stage in stages)) as self._pipeline:
            for run in self._admission.runs(calls):
                self._pipeline.feed(*run)
        return repeats

    def _settle(self) -> None:
        if self._pipeline:
            self._pipeline.drain()


def _learn(models: Iterable[Model], calls: np.ndarray, source: CallColumns) -> None:
    for model in models:
        model.learn(calls, source)
