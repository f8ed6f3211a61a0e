"""Routes that stop working while the rest of their service works.

Too few of a service's calls may take such a route for its detector to notice. And refusals there,
such as 404 for one operation or 403 for most calls, are the service's own doing if its peers accept
the same operation and it accepts the same callers. They then count as failures.
"""

import math

from monitor.engine.core.kernel import Record, record, step
from monitor.engine.evidence import baseline
from monitor.engine.evidence.baseline import ONE, TALLY
from monitor.engine.evidence.incident import RECOVERY_SECONDS
from monitor.engine.evidence.refusals import MEMORY

# Errors come in streaks, so none is taken for rarer than this. A run must be unlikelier than that.
LEAST_CHANCE, LOG_CHANCE = 0.1, -15.0
# Peers accept an operation while they refuse under this share of its calls.
ACCEPTING = 0.2

ANSWERS = record(calls="i8", served="i8")
"""Of an operation, at all of a group's services."""
RUN = record(usual=TALLY, length="i4", apart="i4", before=ANSWERS, doubted_until="f8")
"""Of a route's calls without a success. `apart` of them came after a success on another route."""
SERVICE = record(working="?", doubted_since="i8", doubted_until="f8")
PAIR = record(served="i8")  # the number of its latest success while its service was doubted


@step
def follow(
    call: Record, run: Record, answers: Record, service: Record, pair: Record, number: int
) -> None:
    """Take a call that succeeded, failed or was refused, and mark it if it is `outlying`."""
    if not run.length:
        run.before = answers
    answers.calls += 1
    was_working, service.working = service.working, call.succeeded
    if call.succeeded:
        if run.length and not _is_unlikely(run.length, _own_chance(run)):
            run.usual.calls += run.length
            run.usual.hits += run.length
        baseline.add(run.usual, False, ONE, MEMORY)
        answers.served, run.length, run.apart = answers.served + 1, 0, 0
        if call.time < service.doubted_until:
            pair.served = number
        return

    run.length, run.apart = min(run.length + 1, 1 << 30), min(run.apart + was_working, 1 << 30)
    others = answers.calls - run.before.calls - run.length
    peers_chance = 1 - (answers.served - run.before.served + 1) / (others + 2)
    if call.refused and peers_chance < ACCEPTING and _is_unlikely(run.length, peers_chance):
        if call.time >= service.doubted_until:
            service.doubted_since = number
        service.doubted_until = run.doubted_until = call.time + RECOVERY_SECONDS
    if call.refused and call.time < run.doubted_until and pair.served > service.doubted_since:
        call.failed, call.refused, call.turned_away = True, False, True
    chance = min(_own_chance(run), peers_chance if peers_chance < ACCEPTING else 1.0)
    call.outlying = call.failed and _is_unlikely(run.apart, chance)


@step
def _own_chance(run: Record) -> float:
    return (run.usual.hits + 1) / (run.usual.calls + 1)


@step
def _is_unlikely(length: int, chance: float) -> bool:
    return length * math.log(max(chance, LEAST_CHANCE)) < LOG_CHANCE
