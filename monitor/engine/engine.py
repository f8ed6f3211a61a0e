"""The passes, in the order in which every call goes through them."""

from typing import TypeVar, cast

import pyarrow as pa

from monitor.engine.activity import Activity
from monitor.engine.admission import Admission
from monitor.engine.alerts import Alerts
from monitor.engine.classifier import Classifier
from monitor.engine.clock import Clock
from monitor.engine.factorization import Factorization
from monitor.engine.history import History
from monitor.engine.labeller import Labeller
from monitor.engine.model import Model
from monitor.engine.neighbours import Neighbours
from monitor.engine.ranking import Ranking
from monitor.engine.reputation import Reputation
from monitor.engine.samples import Samples
from monitor.engine.scorecard import Scorecard
from monitor.engine.spells import Spells
from monitor.engine.state import State
from monitor.engine.trust import Trust
from monitor.settings import Settings

M = TypeVar("M", bound=Model)

PASSES: tuple[type[Model], ...] = (
    Clock,
    Labeller,
    Reputation,
    Activity,
    Trust,
    Ranking,
    History,
    Neighbours,
    Factorization,
    Classifier,
    Spells,
    Scorecard,
    Samples,
    Alerts,
)


class Engine:
    """The state and the models over it. `engine[Trust]` is the model of that class."""

    def __init__(self, settings: Settings) -> None:
        self.state = State(settings.limits, (Admission, *PASSES))
        self._admission = Admission(self.state)
        self._models = {model: model(self.state, settings) for model in PASSES}

    def __getitem__(self, model: type[M]) -> M:
        return cast(M, self._models[model])

    def learn(self, calls: pa.RecordBatch) -> int:
        """Learn from valid calls, and return how many were not repeats."""
        calls = self._admission.drop_repeats(calls)
        for records, source in self._admission.runs(calls):
            for model in self._models.values():
                model.learn(records, source)
        return len(calls)
