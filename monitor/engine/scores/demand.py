"""How many calls a second each service has had lately.

The rate is that of a sliding window, estimated from the counts of two fixed ones. The usual gap
between calls will not do, as it spans a few dozen calls and reporters send theirs in batches.
"""

import numpy as np

from monitor.engine.core.binding import Binding
from monitor.engine.core.kernel import f32, loop, record
from monitor.engine.core.prefetch import prefetch, upcoming
from monitor.engine.core.state import State
from monitor.engine.model import KernelModel

# Long beside a client's batches, and short beside a rush.
WINDOW = 5.0


class Demand(KernelModel):
    """Counts live calls by their weight, whatever their outcome."""

    fields = {"services": {"demand": record(window="i8", current="f4", previous="f4")}}

    def bind(self, state: State) -> Binding:
        return state.bind(_count, lambda: (state.services["demand"],))

    def rates(self, rows: np.ndarray) -> np.ndarray:
        counts = self.state.services["demand"][rows]
        age = self.state.now / WINDOW - counts["window"]
        previous, current = np.clip(1 - age, 0, 1), np.clip(2 - age, 0, 1)
        return (previous * counts["previous"] + current * counts["current"]) / WINDOW


@loop
def _count(services: np.ndarray, calls: np.ndarray) -> None:
    for position, call in enumerate(calls):
        prefetch(services, upcoming(calls, position).service)
        counts, window = services[call.service], int(call.time / WINDOW)
        # Without branches: where calls are sparse, no processor could predict them.
        stays, follows = window == counts.window, window == counts.window + 1
        counts.previous = counts.previous * f32(stays) + counts.current * f32(follows)
        counts.current = counts.current * f32(stays) + call.weight * f32(not call.age)
        counts.window = window
