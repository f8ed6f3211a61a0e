"""When each call happened, by one clock that wrong stamps and backlogs cannot move.

A call is live if its stamp is near the clock, or if its user's stamps are off by a steady amount.
Any other call is old, and keeps its own time. The clock follows a leap forward only when the
stream bears the leap out, so one caller whose clock runs ahead ages no one's evidence.
"""

import numpy as np

from monitor.engine.core.binding import Binding
from monitor.engine.core.kernel import Record, loop, record, step
from monitor.engine.core.prefetch import prefetch, upcoming
from monitor.engine.core.state import State
from monitor.engine.model import Columns, KernelModel

# Reporters send in batches, so a service's live calls come up to this many seconds out of order.
JITTER = 60.0
# The least lag of one minute may lie this far under that of the last, and still be steady.
DRIFT = 5.0
# Beyond this many seconds a call is late, a leap needs bearing out, and a clock is called wrong.
TOLERANCE = 300.0
# A leap that only one of several users reports needs this many calls with no others in between,
# or enough to span the tolerance.
LONE_LEAP_CALLS = 100
# A first time or a leap that fewer calls have borne out gives way to more calls that disagree.
PROVISIONAL_CALLS = 20
# Zero means that there has been no call.
FIRST_TIME = 1e-6

_LAG = record(candidate="f8", least="f8", since="f8", steady="f8", confirmed_at="f8")


class Clock(KernelModel):
    """Replaces each call's time with the engine's, and sets how old the call is."""

    fields = {
        "stream": {
            "clock": record(
                now="f8",
                late="i8",
                delay="f8",  # from the stamps that last moved the clock to their arrival
                first_user="i4",
                several_users="?",
                leap_to="f8",
                leap_user="i4",
                leap_calls="i4",
                leapt_from="f8",
                provisional="i4",  # the calls that the latest leap still needs
                against="i4",  # the late calls in a row
            )
        },
        "users": {"clock": record(behind_engine=_LAG, behind_wall=_LAG, backlog_until="f8")},
        "services": {"clock": record(latest="f8")},
    }

    def bind(self, state: State) -> Binding:
        return state.bind(
            _advance, lambda: tuple(state.tables[table]["clock"] for table in self.fields)
        )

    def user_columns(self, rows: np.ndarray) -> Columns:
        clocks = self.state.users["clock"]
        wall, engine = clocks["behind_wall"], clocks["behind_engine"]
        lag = np.where(wall["confirmed_at"][rows], wall["steady"][rows], engine["steady"][rows])
        return {"clock_offset": np.where(abs(lag) > TOLERANCE, -lag, np.nan)}


@step
def _follow(lag: Record, seconds: float, time: float) -> None:
    """Confirm a lag that has stood while time passed. A backlog's shrinks as it drains."""
    is_young = time < lag.since + JITTER
    shrinks = not is_young and seconds < lag.least - DRIFT
    if not lag.since or shrinks or abs(seconds - lag.candidate) > JITTER:
        lag.candidate, lag.least, lag.since = seconds, seconds, time
    elif is_young:
        lag.least = min(lag.least, seconds)
    elif time >= lag.since + 2 * JITTER:
        lag.steady, lag.confirmed_at = lag.candidate, time


@step
def _is_punctual(lag: Record, call: Record) -> bool:
    """Whether the wall clock has long borne out a user's stamps, which no majority outweighs."""
    is_steady = call.arrival > 0 and lag.confirmed_at == call.arrival
    return is_steady and abs(lag.steady) <= TOLERANCE and call.time <= call.horizon


@step
def _move(clock: Record, time: float, arrival: float) -> None:
    if time > clock.now + TOLERANCE:
        clock.leapt_from, clock.provisional = clock.now, PROVISIONAL_CALLS
    if time >= clock.now:
        clock.now, clock.delay = time, arrival - time
    clock.leap_calls = 0


@step
def _leap(clock: Record, call: Record, time: float) -> None:
    """Take a call that is far ahead of the clock, from one of several users."""
    if clock.leap_calls and call.user == clock.leap_user:
        clock.leap_calls += 1
        if clock.leap_calls >= LONE_LEAP_CALLS or time > clock.leap_to + TOLERANCE:
            _move(clock, time, call.arrival)
    elif clock.leap_calls and time <= clock.leap_to + TOLERANCE:
        _move(clock, time, call.arrival)
    else:
        if clock.leap_calls:  # go as far as both agree; this call is the first of another leap
            _move(clock, clock.leap_to, call.arrival)
        clock.leap_to, clock.leap_user, clock.leap_calls = time, call.user, 1


@step
def _place_early_stamp(clock: Record, lag: Record, call: Record, time: float) -> float:
    """When a call happened whose stamp is well behind the clock."""
    # The wall clock carries the present on while only late reporters call.
    present = max(clock.now, call.arrival - clock.delay)
    _follow(lag, present - time, present)
    if lag.steady and abs(present - time - lag.steady) <= JITTER:
        clock.now = max(clock.now, min(time + lag.steady, present))
        return clock.now
    if clock.provisional and clock.leapt_from - TOLERANCE <= time < clock.now - TOLERANCE:
        clock.against += 1
        if clock.against > PROVISIONAL_CALLS - clock.provisional:
            clock.now = max(time, clock.leapt_from, FIRST_TIME)
            clock.delay = call.arrival - clock.now
            return clock.now
    return time


@loop
def _advance(
    streams: np.ndarray, users: np.ndarray, services: np.ndarray, calls: np.ndarray
) -> None:
    clock = streams[0]
    if clock.now == 0:
        clock.now, clock.first_user = FIRST_TIME, calls[0].user
    for position, call in enumerate(calls):
        prefetch(services, upcoming(calls, position).service)
        user, service = users[call.user], services[call.service]
        if call.arrival:
            _follow(user.behind_wall, call.arrival - call.time - call.ahead, call.arrival)
        time = max(min(call.time, call.horizon), FIRST_TIME)
        clock.several_users |= call.user != clock.first_user
        if time < clock.now - JITTER:
            time = _place_early_stamp(clock, user.behind_engine, call, time)
        elif time > clock.now + TOLERANCE and _is_punctual(user.behind_wall, call):
            _move(clock, time, call.arrival)
            clock.provisional = 0
        elif time > clock.now + TOLERANCE and clock.several_users:
            _leap(clock, call, time)
            call.lead, time = max(time - clock.now, 0), clock.now
        else:
            _move(clock, time, call.arrival)
            clock.provisional, clock.against = max(clock.provisional - 1, 0), 0

        # The end of a backlog is as old as the rest, though it comes within the jitter.
        latest, late = min(service.latest, clock.now), time < clock.now - TOLERANCE
        if time < latest - JITTER:
            user.backlog_until = clock.now
        call.superseded = time < min(latest, user.backlog_until)
        call.age = clock.now - time if late or call.superseded else 0.0
        call.time, service.latest = clock.now, max(latest, time)
        clock.late += late
