"""The engine's time: the calls' own, made safe from late calls and wrong clocks.

It never goes back, and a late call counts as happening now. It follows a leap forward only when
the stream bears the leap out, so one caller whose clock runs ahead ages no one's evidence.
"""

import numpy as np
import pyarrow as pa

from monitor.engine.kernel import kernel, record
from monitor.engine.model import Model

# Batching and ordinary skew stay under this many seconds. Beyond it a call is late, or a leap.
TOLERANCE = 300.0
# A leap that only one of several users reports needs calls with no others in between: this many,
# or enough to span the tolerance.
LONE_LEAP_CALLS = 100
# Zero means that there has been no call.
FIRST_TIME = 1e-6


class Clock(Model):
    """Replaces each call's time with the engine's."""

    fields = {
        "stream": {
            "clock": record(
                now="f8",
                late="i8",
                first_user="i4",
                several_users="?",
                leap_to="f8",
                leap_user="i4",
                leap_calls="i4",
            )
        }
    }

    def learn(self, calls: np.ndarray, source: pa.RecordBatch) -> None:
        _advance(calls, self.state.stream["clock"])


@kernel
def _advance(calls: np.ndarray, stream: np.ndarray) -> None:
    clock = stream[0]
    if clock.now == 0:
        clock.now, clock.first_user = (
            max(min(calls[0].time, calls[0].horizon), FIRST_TIME),
            calls[0].user,
        )
    for call in calls:
        time = min(call.time, call.horizon)
        clock.several_users |= call.user != clock.first_user
        if time <= clock.now + TOLERANCE or not clock.several_users:
            clock.late += time < clock.now - TOLERANCE
            clock.now = max(clock.now, time)
            clock.leap_calls = 0
        elif not clock.leap_calls:
            clock.leap_to, clock.leap_user, clock.leap_calls = time, call.user, 1
        elif call.user == clock.leap_user:
            clock.leap_calls += 1
            if clock.leap_calls >= LONE_LEAP_CALLS or time > clock.leap_to + TOLERANCE:
                clock.now, clock.leap_calls = time, 0
        elif time <= clock.leap_to + TOLERANCE:
            clock.now, clock.leap_calls = time, 0
        else:  # go as far as both agree; this call is the first of another leap
            clock.now = clock.leap_to
            clock.leap_to, clock.leap_user, clock.leap_calls = time, call.user, 1
        call.time = clock.now
