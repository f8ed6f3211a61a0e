"""Until when a service has asked its callers to stay away.

A quota belongs to a key, so `retry_after` binds the user that was told, in all of its processes.
With a 503 it is about the service itself, and so is news to other users too.
"""

import numpy as np

from monitor.engine.core.kernel import record
from monitor.engine.model import Model
from monitor.inputs.call_columns import CallColumns
from monitor.inputs.values import spread

UNAVAILABLE = 503
# Nothing is learned during a pause, so one wrong figure must not last.
LONGEST = 300.0


class Pauses(Model):
    """Keeps the latest end of a pause, for each pair and each service."""

    fields = {table: {"pause": record(until="f8")} for table in ("pairs", "services")}

    def learn(self, calls: np.ndarray, source: CallColumns) -> None:
        if "retry_after" not in source.columns:
            return
        seconds = spread(source.columns["retry_after"], source.count)
        told = calls[seconds > 0]
        until = told["time"] - told["age"] + np.minimum(seconds[seconds > 0], LONGEST)
        np.maximum.at(self.state.pairs["pause"]["until"], told["pair"], until)
        shared = (told["status"] == UNAVAILABLE) & (told["belief"] > 0.5)
        np.maximum.at(self.state.services["pause"]["until"], told["service"][shared], until[shared])

    def left(self, table: str, rows: np.ndarray) -> np.ndarray:
        """The seconds that remain, for some rows of `pairs` or `services`."""
        return np.clip(
            self.state.tables[table]["pause"]["until"][rows] - self.state.now, 0, LONGEST
        )
