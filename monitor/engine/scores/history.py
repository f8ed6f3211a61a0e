"""A short history of each service's trust, for sparklines and for what moved."""

import numpy as np
import pyarrow as pa

from monitor.engine.core.binding import Binding
from monitor.engine.core.kernel import Record, clip, loop, record, step
from monitor.engine.core.prefetch import prefetch, upcoming
from monitor.engine.core.state import State
from monitor.engine.model import Columns, KernelModel

POINTS = 64
# Points start a second apart and spread out with the service's age, to cover about two hours.
FIRST_SPACING, LAST_SPACING = 1.0, 128.0
# A point is one byte: 0 where there was no call, else 1 + trust in these steps.
LEVELS = 250


class History(KernelModel):
    """Keeps the trust after the last call of each interval."""

    fields = {"services": {"history": record(start="f8", spacing="f4", points=("u1", POINTS))}}

    def bind(self, state: State) -> Binding:
        return state.bind(_learn, lambda: (state.services["history"],))

    def service_columns(self, rows: np.ndarray) -> Columns:
        history = self.state.services["history"]
        points = history["points"][rows]
        positions, numbers = np.nonzero(points)
        offsets = pa.array(np.searchsorted(positions, np.arange(len(rows) + 1)), pa.int32())
        trust, owners = (points[positions, numbers] - 1) / LEVELS, rows[positions]
        times = history["start"][owners] + history["spacing"][owners] * (numbers + 1)
        times = np.minimum(times, self.state.services["activity"]["last_seen"][owners])
        return {
            "history": pa.ListArray.from_arrays(offsets, trust),
            "history_times": pa.ListArray.from_arrays(offsets, times),
        }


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


@loop
def _learn(services: np.ndarray, calls: np.ndarray) -> None:
    for position, call in enumerate(calls):
        prefetch(services, upcoming(calls, position).service)
        if call.superseded:
            continue
        history, time = services[call.service], call.time - call.age
        if history.spacing == 0 or call.time < history.start:
            history.start, history.spacing, history.points[:] = time, FIRST_SPACING, 0
        if time >= history.start + POINTS * history.spacing:
            _make_room(history, time)
        number = int(clip((time - history.start) / history.spacing, 0, POINTS - 1))
        history.points[number] = 1.5 + LEVELS * call.trust
