"""Whose fault a bad call is: the service's, the caller's, or only that of the path between them.

A caller is at fault while most of the services that it calls are bad for it, and the other callers
do well on the same services at the same time. Its calls are then held against no service. Nor are
those of a service's worst caller, unless that is a main one, so one bad path is not its fault.
"""

import math

from monitor.engine.core.kernel import Record, clip, f32, record, step
from monitor.engine.evidence import baseline
from monitor.engine.evidence.baseline import ONE, TALLY
from monitor.engine.evidence.incident import in_trouble
from monitor.engine.evidence.rate import GONE_AFTER

# A caller with this much of a service's traffic speaks for it. The share spans this many calls.
MAIN_SHARE, SHARE_CALLS = f32(0.4), f32(100)
# A path's CUSUM looks for this share of its calls turning bad. It is degraded after three bad calls
# at least, and mended by five good ones.
PATH_SIZE, MOST_A_CALL, DEGRADED, CEILING = f32(0.6), f32(4), f32(10), f32(14)
PATH_MEMORY = f32(200)
# Others do well if they fail half as often, over this many calls at least.
FEWEST_CONTROLS = 2
# An older call says nothing of the present.
CONTROL_SECONDS = 300.0
# It takes this many signs to blame a caller: its bad services, and that others reach them.
SIGNS = 3
# Stray failures beside one bad path can look like that, but do not change service this often.
PROOF = 5
# Bad calls are widespread while over this share of the last few change callers.
MIXING = f32(0.25)
# A caller is spared an incident that should have cost it this many calls, and cost it so many
# times fewer.
SPARED_CALLS, CONTRAST = 3, 3
# Other callers count as present for this many seconds after their last call, or usual gaps.
PRESENT_SECONDS, PRESENT_GAPS = 60.0, 10.0

_CALL = record(time="f8", number="i8", user="i4", bad="?")
CALLERS = record(
    latest=_CALL,
    other=_CALL,  # the latest from another user
    latest_bad=_CALL,
    several_since="i8",  # two users have had bad calls from this number on
    mixing="f4",  # the recent share of bad calls whose user was not that of the one before
    worst="i4",
    worst_score="f4",
    calls="i8",
    opened="i8",  # the numbers of the calls at which the latest trouble was noticed, and ended
    healed="i8",
)
"""Of a service."""
BREADTH = record(
    first="i8",
    services="i4",
    bad_services="i4",
    widest="i4",
    failures=TALLY,
    answered=TALLY,  # failures with a status, and slow answers from one group alone
    group="i4",  # of its bad calls, or -1 if they had several
    controls=TALLY,
    controlled_at="f8",
    at_fault="?",
    proof="u1",  # how often its bad calls have changed service while it has been at fault
    latest_bad="i4",  # a service
)
"""Of a user's trouble. Its controls are the calls that others made just before its bad ones."""
PATH = record(
    number="i8",  # of its latest judged call in the stream
    bad_number="i8",
    position="i8",  # of that call among its service's
    share="f4",
    score="f4",
    tally=TALLY,  # since its own trouble began, or its service's was noticed
    last_two="u1",  # a bit for each bad one
    counted="?",  # among its user's bad services
    alone="?",  # another caller has done well between two of its bad calls
)


@step
def control_of(callers: Record, user: int) -> Record:
    """The service's latest call from another user."""
    return callers.other if callers.latest.user == user else callers.latest


@step
def has_company(control: Record, time: float, gap: float) -> bool:
    return control.number > 0 and time < control.time + max(PRESENT_SECONDS, PRESENT_GAPS * gap)


@step
def is_widespread(callers: Record, first: int) -> bool:
    """Whether a service's bad calls, from a number on, are several callers' and not just strays."""
    return callers.several_since >= first and callers.mixing > MIXING


@step
def is_main(path: Record) -> bool:
    return path.share >= MAIN_SHARE


@step
def _score(callers: Record, path: Record) -> float:
    """Bad calls that the others had too are void once the service has healed."""
    return path.score if path.alone or path.bad_number > callers.healed else f32(0)


@step
def is_degraded(callers: Record, path: Record) -> bool:
    return _score(callers, path) >= DEGRADED and callers.other.number > 0


@step
def is_spared(callers: Record, path: Record, share: float) -> bool:
    """Whether a caller has clearly had less of the service's trouble than its `share` of calls."""
    due = path.tally.calls * share
    return path.number > callers.opened and due >= SPARED_CALLS and CONTRAST * path.tally.hits < due


@step
def is_worst(callers: Record, path: Record, user: int) -> bool:
    return callers.worst == user and _score(callers, path) > 0 and not is_main(path)


@step
def path_evidence(bad: bool, chance: float) -> float:
    """What one call says for its path having turned bad."""
    if not bad:
        return math.log(ONE - PATH_SIZE)
    return min(math.log(ONE + PATH_SIZE * (ONE - chance) / chance), MOST_A_CALL)


@step
def weigh_path(callers: Record, path: Record, call: Record, chance: float, troubled: bool) -> None:
    """Take a representative call, whose usual chance of being bad is `chance`."""
    bad, score, control = not call.good, _score(callers, path), control_of(callers, call.user)
    callers.calls += 1
    if not score:  # a flood must not make its sender the main caller
        memory = min(f32(callers.calls - 1), SHARE_CALLS)
        waited = min(f32(callers.calls - path.position), SHARE_CALLS)
        path.share = (path.share * memory + ONE) / (memory + waited)
    path.position = callers.calls
    if bad and (not score or control.number > path.number):
        path.alone = score > 0 and not control.bad
    if path.number <= callers.opened if troubled else not score:
        path.tally.calls = path.tally.hits = 0
    baseline.add(path.tally, bad, ONE, PATH_MEMORY)
    path.score = clip(score + path_evidence(bad, chance), f32(0), CEILING)
    if callers.worst == call.user or (bad and path.score >= callers.worst_score):
        callers.worst, callers.worst_score = call.user, path.score


@step
def weigh_breadth(user: Record, path: Record, call: Record, control: Record, counts: bool) -> None:
    """Follow how many services a user's trouble reaches, and how the others fare on them."""
    breadth, bad = user.breadth, not call.good
    known = path.number >= breadth.first
    was_counted, path.counted = known and path.counted, counts and path.last_two > 0
    breadth.services += not known
    breadth.bad_services += int(path.counted) - int(was_counted)
    breadth.widest = max(breadth.widest, breadth.bad_services)
    if bad and counts:
        baseline.add(breadth.failures, call.failed, ONE, PATH_MEMORY)
        breadth.group = (
            call.group if not breadth.answered.calls or breadth.group == call.group else -1
        )
        answered = call.status > 0 if call.failed else breadth.group > 0
        baseline.add(breadth.answered, answered, ONE, PATH_MEMORY)
        is_recent = call.time + call.lead < control.time + CONTROL_SECONDS
        if control.number > path.number and is_recent:
            baseline.add(breadth.controls, control.bad, ONE, PATH_MEMORY)
            breadth.controlled_at = call.time
        elif call.time > breadth.controlled_at + GONE_AFTER:
            breadth.controls.calls = breadth.controls.hits = 0


@step
def begin_breadth(breadth: Record, number: int) -> None:
    breadth.first, breadth.services, breadth.bad_services, breadth.widest = number, 0, 0, 0
    for tally in (breadth.failures, breadth.answered, breadth.controls):
        tally.calls = tally.hits = 0


@step
def is_controlled(breadth: Record) -> bool:
    return breadth.controls.calls >= FEWEST_CONTROLS


@step
def is_cut_off(breadth: Record) -> bool:
    """Whether a user at fault says nothing of its services. One that is only slow still does."""
    return is_controlled(breadth) and 2 * breadth.failures.hits > breadth.failures.calls


@step
def is_at_fault(user: Record) -> bool:
    breadth, controls, current = user.breadth, user.breadth.controls, user.detector.incident.current
    if not in_trouble(user.detector) or 2 * breadth.bad_services <= breadth.services:
        return False
    if is_controlled(breadth):
        others_do_well = 2 * controls.hits * current.calls < controls.calls * current.hits
        return others_do_well and breadth.bad_services + 1 >= SIGNS
    # With no one to compare with: a caller that gets answers has not lost its network.
    return 2 * breadth.answered.hits < breadth.answered.calls and breadth.bad_services >= SIGNS


@step
def _note(noted: Record, call: Record, number: int) -> None:
    noted.time, noted.number = call.time + call.lead, number
    noted.user, noted.bad = call.user, not call.good


@step
def remember(callers: Record, path: Record, call: Record, number: int) -> None:
    """Keep a judged call, for the next ones to be compared with."""
    if not call.good:
        path.bad_number = number
        other = callers.latest_bad.user != call.user
        callers.mixing = max(callers.mixing + (f32(other) - callers.mixing) * MIXING, f32(1e-6))
        if other:
            callers.several_since = callers.latest_bad.number
        _note(callers.latest_bad, call, number)
    if callers.latest.user != call.user:
        callers.other = callers.latest
    _note(callers.latest, call, number)
    path.number = number
