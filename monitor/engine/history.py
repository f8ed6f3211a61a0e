"""A short history of each service's trust, for sparklines and for what moved."""

import numpy as np
import pyarrow as pa

from monitor.engine.kernel import Record, kernel, record, step
from monitor.engine.model import Model

POINTS = 64
# Points start a second apart and spread out with the service's age, to cover about two hours.
FIRST_SPACING, LAST_SPACING = 1.0, 128.0
# A point is one byte: 0 where there was no call, else 1 + trust in these steps.
LEVELS = 250


class History(Model):
    """Keeps the trust after the last call of each interval."""

    fields = {"services": {"history": record(start="f8", spacing="f4", points=("u1", POINTS))}}

    def learn(self, calls: np.ndarray, source: pa.RecordBatch) -> None:
        _learn(calls, self.state.services["history"])

    def of(self, services: np.ndarray) -> tuple[pa.Array, pa.Array]:
        """For each of these rows, a list of trust values and a list of their times."""
        history = self.state.services["history"]
        points = history["points"][services]
        rows, numbers = np.nonzero(points)
        offsets = pa.array(np.searchsorted(rows, np.arange(len(services) + 1)), pa.int32())
        trust = (points[rows, numbers] - 1) / LEVELS
        times = history["start"][services][rows] + history["spacing"][services][rows] * (
            numbers + 1
        )
        times = np.minimum(times, self.state.services["activity"]["last_seen"][services][rows])
        return pa.ListArray.from_arrays(offsets, trust), pa.ListArray.from_arrays(offsets, times)


@step
def _make_room(history: Record, time: float) -> None:
    points = history.points
    while time >= history.start + POINTS * history.spacing and history.spacing < LAST_SPACING:
        history.spacing *= 2
        for i in range(POINTS):
            points[i] = (points[2 * i + 1] or points[2 * i]) if i < POINTS // 2 else 0
    beyond = int((time - history.start) / history.spacing) - POINTS
    if beyond >= 0:
        dropped = beyond + POINTS // 8
        history.start += dropped * np.float64(history.spacing)
        for i in range(POINTS):
            points[i] = points[i + dropped] if i + dropped < POINTS else 0


@kernel
def _learn(calls: np.ndarray, services: np.ndarray) -> None:
    for call in calls:
        history = services[call.service]
        if history.spacing == 0:
            history.start, history.spacing = call.time, FIRST_SPACING
        if call.time >= history.start + POINTS * history.spacing:
            _make_room(history, call.time)
        number = min(int((call.time - history.start) / history.spacing), POINTS - 1)
        history.points[number] = 1.5 + LEVELS * call.trust
