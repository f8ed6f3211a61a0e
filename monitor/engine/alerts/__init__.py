"""Alerts: the last pass over each call."""

import numpy as np
import pyarrow as pa

from monitor.engine.model import Model


class Alerts(Model):
    """Raises and resolves alerts."""

    fields = {}

    def learn(self, calls: np.ndarray, source: pa.RecordBatch) -> None:
        """Nothing is detected yet."""

    def table(self) -> pa.Table:
        """Firing and past alerts."""
        text, time = pa.string(), pa.float64()
        return pa.schema(
            {"kind": text, "subject": text, "started": time, "ended": time}
        ).empty_table()
