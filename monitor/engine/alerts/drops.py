"""`TrustDrop`, and `CallsFailing` for a service whose trust has no room left to drop."""

from monitor.engine.alerts import blame, watch
from monitor.engine.alerts.events import (
    CALLS_FAILING,
    FAILURES,
    FLOOR,
    RECONFIGURED,
    RECOVERED,
    SLOWNESS,
    TRUST_DROP,
    end,
    fire,
)
from monitor.engine.alerts.records import has_lasted
from monitor.engine.alerts.recovery import RECOVERY_SECONDS, has_healed
from monitor.engine.alerts.watch import ONE
from monitor.engine.kernel import Record, step

SMALLEST_DROP, SMALLEST_FAILING = 0.3, 0.5
# A blip shorter than this is over before anyone could act on it.
LASTING_SECONDS = 3.0
# The fewest bad calls: from several callers, from one, and from one that may be the fault itself.
LEAST_HITS, LONE_HITS, DOUBTFUL_HITS = 4, 5, 12
FLOOR_CALLS, FLOOR_SECONDS = 30, 60.0


@step
def has_dropped(service: Record) -> bool:
    """Whether the change detector's `TrustDrop` is firing, as against the floor's."""
    return service.firing[TRUST_DROP] == FAILURES or service.firing[TRUST_DROP] == SLOWNESS


@step
def relabel(service: Record, rare: Record, statuses_changed: bool, event: Record) -> int:
    """Forget the habits that new settings have made void. An outage is one under any objective."""
    service.level = 0
    if statuses_changed and service.firing[CALLS_FAILING] != FAILURES:
        watch.forget(rare.failing)
    if service.firing[TRUST_DROP] == FAILURES:
        rare.outdated = True
        return 0
    watch.forget(service.drop)
    return end(event, service, TRUST_DROP, RECONFIGURED) if service.firing[TRUST_DROP] else 0


@step
def acquit(service: Record, rare: Record) -> None:
    """Drop the evidence against a service whose main caller turns out to be the broken one."""
    if not has_dropped(service):
        watch.discard(service.drop)
    if service.firing[CALLS_FAILING] != FAILURES:
        watch.discard(rare.failing)


@step
def _is_proven(watched: Record, user: Record, time: float, threshold: float) -> bool:
    if not watch.is_convinced(watched, time, threshold, LASTING_SECONDS):
        return False
    if watched.ailing > 1:
        return watched.episode.hits >= LEAST_HITS
    doubtful = blame.is_widespread(user.watch, 2)
    return watched.episode.hits >= (DOUBTFUL_HITS if doubtful else LONE_HITS)


@step
def judge_drop(
    call: Record,
    service: Record,
    rare: Record,
    user: Record,
    exposure: float,
    gap: float,
    threshold: float,
    event: Record,
) -> int:
    drop, bad = service.drop, not call.good
    if has_dropped(service):
        if not has_healed(drop, call.failed if rare.outdated else bad, exposure, call.time):
            return 0
        if rare.outdated:
            watch.forget(drop)
        service.level, rare.outdated = 0, False
        return end(event, service, TRUST_DROP, RECOVERED)
    watch.weigh(drop, call, bad, exposure, SMALLEST_DROP, gap)
    if not (_is_proven(drop, user, call.time, threshold) and bad):
        return 0
    if service.firing[TRUST_DROP] or not blame.beats_rival(service, gap):
        return 0
    fire(event, service, TRUST_DROP, FAILURES if watch.is_mostly_failures(drop) else SLOWNESS)
    watch.report(drop, event)
    event.callers = drop.witnesses
    return 1


@step
def needs_failing_watch(service: Record) -> bool:
    """Whether `TrustDrop` could not tell of failures now."""
    cause = service.firing[TRUST_DROP]
    if service.firing[CALLS_FAILING]:
        return service.firing[CALLS_FAILING] == FAILURES
    return cause != FAILURES if cause else watch.is_blind(service.drop)


@step
def judge_failing(
    call: Record,
    service: Record,
    failing: Record,
    user: Record,
    main: bool,
    gap: float,
    threshold: float,
    event: Record,
) -> int:
    if service.firing[CALLS_FAILING]:
        healed = has_healed(failing, call.failed, ONE, call.time)
        return end(event, service, CALLS_FAILING, RECOVERED) if healed else 0
    watch.weigh(failing, call, call.failed, ONE, SMALLEST_FAILING, gap)
    if not (_is_proven(failing, user, call.time, threshold) and call.failed):
        return 0
    if not (main or blame.is_widespread(failing, 2)):
        return 0
    fire(event, service, CALLS_FAILING, FAILURES)
    watch.report(failing, event)
    event.callers = failing.witnesses
    return 1


@step
def judge_floor(
    call: Record,
    service: Record,
    spell: Record,
    number: int,
    previous: int,
    floor: float,
    event: Record,
) -> int:
    """Fire under the floor by the interval's width, and end above it, each after a while."""
    firing = service.firing[TRUST_DROP] == FLOOR
    if firing and not floor:
        return end(event, service, TRUST_DROP, RECONFIGURED)
    turning = call.trust >= floor if firing else 2 * call.trust - call.low < floor
    if not turning or has_dropped(service):
        spell.calls = 0
        return 0
    wait = RECOVERY_SECONDS if firing else FLOOR_SECONDS
    if not has_lasted(spell, call.time, number, previous, FLOOR_CALLS, wait):
        return 0
    calls, spell.calls = spell.calls, 0
    if firing:
        watch.discard(service.drop)
        return end(event, service, TRUST_DROP, RECOVERED)
    fire(event, service, TRUST_DROP, FLOOR)
    event.onset, event.before, event.after = spell.since, floor, call.trust
    event.calls, event.callers = calls, spell.witnesses
    return 1
