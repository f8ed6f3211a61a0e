"""The shape of a pass."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, NamedTuple

import numpy as np

from monitor.engine.core.binding import Binding
from monitor.engine.core.state import State
from monitor.inputs.call_columns import CallColumns
from monitor.settings import Settings

Columns = dict[str, Any]


class Metric(NamedTuple):
    """A column of the services, as a Prometheus metric. A name ending in `_total` is a counter."""

    name: str
    column: str
    meaning: str


class Model(ABC):
    """Learns from each call in order, so that where batches are cut changes nothing.

    All that it remembers is in the state's tables, as the records that `fields` declares.
    """

    fields: ClassVar[dict[str, dict[str, Any]]]
    """For each table, the records that this model adds to its rows."""

    texts: ClassVar[dict[str, tuple[str, ...]]] = {}
    """For each table, the columns of text that this model adds."""

    metrics: ClassVar[tuple[Metric, ...]] = ()

    def __init__(self, state: State, settings: Settings) -> None:
        self.state = state
        self.settings = settings

    @abstractmethod
    def learn(self, calls: np.ndarray, source: CallColumns) -> None:
        """Take `CALL` records, and the same calls as they came, for their text."""

    def service_columns(self, rows: np.ndarray) -> Columns:
        """What this model adds to the table of services."""
        return {}

    def user_columns(self, rows: np.ndarray) -> Columns:
        """What this model adds to the table of users."""
        return {}


class KernelModel(Model):
    """A model whose whole pass is one kernel, which takes its tables and then the calls."""

    def __init__(self, state: State, settings: Settings) -> None:
        super().__init__(state, settings)
        self._pass = self.bind(state)

    @abstractmethod
    def bind(self, state: State) -> Binding:
        """Give the kernel its tables, with `state.bind`."""

    def learn(self, calls: np.ndarray, source: CallColumns) -> None:
        self._pass.run(calls)


def columns_of(records: np.ndarray, rows: np.ndarray) -> Columns:
    """Each field of some records as a column."""
    return {name: records[name][rows] for name in records.dtype.names or ()}
