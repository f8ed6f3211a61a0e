"""The shape of a pass."""

from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np
import pyarrow as pa

from monitor.engine.state import State
from monitor.settings import Settings


class Model(ABC):
    """Learns from each call in order, so that where batches are cut changes nothing.

    All that it remembers is in the state's tables, as the records that `fields` declares.
    """

    fields: ClassVar[dict[str, dict[str, np.dtype]]]
    """For each table, the records that this model adds to its rows."""

    texts: ClassVar[dict[str, tuple[str, ...]]] = {}
    """For each table, the columns of text that this model adds."""

    def __init__(self, state: State, settings: Settings) -> None:
        self.state = state
        self.settings = settings

    @abstractmethod
    def learn(self, calls: np.ndarray, source: pa.RecordBatch) -> None:
        """Take `CALL` records, and the same calls as they came, for their text."""
