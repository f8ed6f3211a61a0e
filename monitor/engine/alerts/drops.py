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
from monitor.engine.kernel import Record, step

SMALLEST_DROP, SMALLEST_FAILING = 0.3, 0.5
# With a usual good share under this, there is no large drop left to see.
LEAST_GOOD_SHARE = 0.33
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
def relabel(service: Record, statuses_changed: bool, event: Record) -> int:
    """Forget the habits that new settings have made void. An outage is one under any objective."""
    service.level = 0
    if statuses_changed and service.firing[CALLS_FAILING] != FAILURES:
        watch.forget(service.failing)
    if service.firing[TRUST_DROP] == FAILURES:
        service.outdated = True
        return 0
    watch.forget(service.drop)
    return end(event, service, TRUST_DROP, RECONFIGURED) if service.firing[TRUST_DROP] else 0


@step
def acquit(service: Record) -> None:
    """Drop the evidence against a service whose main caller turns out to be the broken one."""
    if not has_dropped(service):
        watch.discard(service.drop)
    if service.firing[CALLS_FAILING] != FAILURES:
        watch.discard(service.failing)


@step
def _is_convincing(changed: Record, user: Record, time: float, threshold: float) -> bool:
    if changed.evidence < threshold or not watch.has_lasted(changed, time, LASTING_SECONDS):
        return False
    if changed.episode.ailing > 1:
        return changed.episode.hits >= LEAST_HITS
    doubtful = blame.is_widespread(user.watch.episode, 2)
    return changed.episode.hits >= (DOUBTFUL_HITS if doubtful else LONE_HITS)


@step
def judge_drop(
    call: Record,
    service: Record,
    user: Record,
    exposure: float,
    gap: float,
    threshold: float,
    event: Record,
) -> int:
    drop, bad = service.drop, not call.good
    if has_dropped(service):
        if not watch.has_healed(
            drop, call.failed if service.outdated else bad, exposure, call.time
        ):
            return 0
        if service.outdated:
            watch.forget(drop)
            service.outdated = False
        service.level = 0
        return end(event, service, TRUST_DROP, RECOVERED)
    watch.weigh(drop, bad, exposure, SMALLEST_DROP, gap, threshold)
    drop.episode.failures += call.failed
    if drop.usual_share > 1 - LEAST_GOOD_SHARE:
        watch.discount(drop, 0.0)
    if not (bad and _is_convincing(drop, user, call.time, threshold)):
        return 0
    if service.firing[TRUST_DROP] or not blame.beats_rival(service, gap):
        return 0
    # The cause is whichever rose more: a service may be often slow, or often fail, as it is.
    episode = drop.episode
    failures = episode.failures - service.failing.usual_share * episode.calls
    cause = FAILURES if 2 * failures >= episode.hits - episode.expected else SLOWNESS
    fire(event, service, TRUST_DROP, cause, episode.onset)
    watch.report(drop, event)
    event.callers = episode.witnesses
    return 1


@step
def judge_failing(
    call: Record,
    service: Record,
    user: Record,
    main: bool,
    gap: float,
    threshold: float,
    event: Record,
) -> int:
    failing, drop = service.failing, service.drop
    if service.firing[CALLS_FAILING] == FAILURES:
        healed = watch.has_healed(failing, call.failed, 1.0, call.time)
        return end(event, service, CALLS_FAILING, RECOVERED) if healed else 0
    watch.weigh(failing, call.failed, 1.0, SMALLEST_FAILING, gap, threshold)
    if not (call.failed and _is_convincing(failing, user, call.time, threshold)):
        return 0
    cause = service.firing[TRUST_DROP]
    blind = not watch.is_ready(drop) or drop.usual_share > 1 - LEAST_GOOD_SHARE
    if cause == FAILURES or not (blind or cause) or service.firing[CALLS_FAILING]:
        return 0
    if not (main or blame.is_widespread(failing.episode, 2)):
        return 0
    fire(event, service, CALLS_FAILING, FAILURES, failing.episode.onset)
    watch.report(failing, event)
    event.callers = failing.episode.witnesses
    return 1


@step
def judge_floor(
    call: Record, service: Record, number: int, previous: int, floor: float, event: Record
) -> int:
    """Fire under the floor by the interval's width, and end above it, each after a while."""
    firing, spell = service.firing[TRUST_DROP], service.floor
    if firing == FLOOR and not floor:
        return end(event, service, TRUST_DROP, RECONFIGURED)
    turning = call.trust >= floor if firing == FLOOR else 2 * call.trust - call.low < floor
    if not turning or has_dropped(service):
        spell.calls = 0
        return 0
    if not spell.calls:
        spell.since, spell.first, spell.callers = call.time, number, 0
    spell.calls += 1
    spell.callers += previous < spell.first
    wait = watch.RECOVERY_SECONDS if firing else FLOOR_SECONDS
    if spell.calls < FLOOR_CALLS or call.time < spell.since + wait:
        return 0
    calls, spell.calls = spell.calls, 0
    if firing:
        watch.discard(service.drop)
        return end(event, service, TRUST_DROP, RECOVERED)
    fire(event, service, TRUST_DROP, FLOOR, spell.since)
    event.before, event.after, event.calls, event.callers = floor, call.trust, calls, spell.callers
    return 1
