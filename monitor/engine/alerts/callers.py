"""`CallerDegraded` and `ReputationDrop`: the alerts whose subject is a user."""

from monitor.engine.alerts import blame, watch
from monitor.engine.alerts.events import (
    CALLER_DEGRADED,
    DISAGREEMENT,
    FAILURES,
    RECOVERED,
    REPUTATION_DROP,
    SLOWNESS,
    end,
    fire,
)
from monitor.engine.alerts.records import has_lasted
from monitor.engine.alerts.recovery import has_healed
from monitor.engine.kernel import Record, f32, step

SMALLEST = 0.4
LASTING_SECONDS = 3.0
# Bad calls must move from service to service so often: one bad path and bad luck seldom do that.
LEAST_SWITCHES = 7
# With no habit of its own yet, a user is expected to see just the odds that it is given.
PRIOR_ODDS = f32(watch.PRIOR_HITS / watch.PRIOR_MISSES)
# A reputation has dropped under the first share of its peak, and is back over the second.
DROPPED, RESTORED = f32(0.5), f32(0.75)
REPUTATION_CALLS, REPUTATION_SECONDS = 30, 120.0


@step
def judge_caller(
    call: Record, user: Record, odds: float, gap: float, threshold: float, event: Record
) -> int:
    """Take a call to a service that is not itself in trouble, with its usual odds of being bad."""
    watched, bad, exposure = user.watch, not call.good, odds / PRIOR_ODDS
    if user.firing[CALLER_DEGRADED]:
        healed = has_healed(watched, bad, exposure, call.time)
        return end(event, user, CALLER_DEGRADED, RECOVERED) if healed else 0
    watch.weigh(watched, call, bad, exposure, SMALLEST, gap)
    if bad:
        user.switches = user.switches + (call.service != user.last_bad) if watched.seen > 1 else 0
        user.last_bad = call.service
    if not (watch.is_convinced(watched, call.time, threshold, LASTING_SECONDS) and bad):
        return 0
    if user.switches < LEAST_SWITCHES or not blame.is_suspect(user, gap):
        return 0
    fire(event, user, CALLER_DEGRADED, FAILURES if watch.is_mostly_failures(watched) else SLOWNESS)
    watch.report(watched, event)
    event.services = watched.ailing
    return 1


@step
def judge_reputation(call: Record, user: Record, number: int, previous: int, event: Record) -> int:
    spell, firing = user.spell, user.firing[REPUTATION_DROP]
    if firing:
        turning = call.reputation >= RESTORED * user.peak
    else:
        # A broken network costs reputation too, and has its own alert.
        user.peak = max(call.reputation, f32(0) if user.firing[CALLER_DEGRADED] else user.peak)
        turning = call.reputation < DROPPED * user.peak
    if not turning:
        spell.calls = 0
        return 0
    if not has_lasted(spell, call.time, number, previous, REPUTATION_CALLS, REPUTATION_SECONDS):
        return 0
    calls, spell.calls = spell.calls, 0
    if firing:
        return end(event, user, REPUTATION_DROP, RECOVERED)
    fire(event, user, REPUTATION_DROP, DISAGREEMENT)
    event.onset, event.before, event.after = spell.since, user.peak, call.reputation
    event.calls, event.services = calls, spell.witnesses
    return 1
