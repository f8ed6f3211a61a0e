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
from monitor.engine.kernel import Record, step

SMALLEST = 0.4
LEAST_HITS, LASTING_SECONDS = 8, 3.0
# A reputation has dropped under the first share of its peak, and is back over the second.
DROPPED, RESTORED = 0.5, 0.75
REPUTATION_CALLS, REPUTATION_SECONDS = 30, 120.0


@step
def is_suspect(user: Record, gap: float) -> bool:
    return not watch.is_calm(user.watch, gap) and blame.is_widespread(
        user.watch.episode, blame.SEVERAL
    )


@step
def judge_caller(
    call: Record, user: Record, usual: float, gap: float, threshold: float, event: Record
) -> int:
    """Take a call to a service that is not itself in trouble, with its usual chance to be bad."""
    changed, bad = user.watch, not call.good
    # Scaled so that a user with no habit yet is expected to see just that chance.
    exposure = usual / max(1 - usual, 0.01) * (watch.PRIOR_MISSES / watch.PRIOR_HITS)
    if user.firing[CALLER_DEGRADED]:
        healed = watch.has_healed(changed, bad, exposure, call.time)
        return end(event, user, CALLER_DEGRADED, RECOVERED) if healed else 0
    watch.weigh(changed, bad, exposure, SMALLEST, gap, threshold)
    episode = changed.episode
    episode.failures += call.failed
    if not (bad and changed.evidence >= threshold and episode.hits >= LEAST_HITS):
        return 0
    if not (is_suspect(user, gap) and watch.has_lasted(changed, call.time, LASTING_SECONDS)):
        return 0
    cause = FAILURES if 2 * episode.failures >= episode.hits - episode.expected else SLOWNESS
    fire(event, user, CALLER_DEGRADED, cause, episode.onset)
    watch.report(changed, event)
    event.services = episode.ailing
    return 1


@step
def judge_reputation(call: Record, user: Record, number: int, previous: int, event: Record) -> int:
    spell, firing = user.reputation, user.firing[REPUTATION_DROP]
    if firing:
        turning = call.credibility >= RESTORED * spell.peak
    else:
        # A broken network costs reputation too, and has its own alert.
        kept = 0.0 if user.firing[CALLER_DEGRADED] else spell.peak
        spell.peak = max(call.credibility, kept)
        turning = call.credibility < DROPPED * spell.peak
    if not turning:
        spell.calls = 0
        return 0
    if not spell.calls:
        spell.since, spell.first, spell.services = call.time, number, 0
    spell.calls += 1
    spell.services += previous < spell.first
    if spell.calls < REPUTATION_CALLS or call.time < spell.since + REPUTATION_SECONDS:
        return 0
    calls, spell.calls = spell.calls, 0
    if firing:
        return end(event, user, REPUTATION_DROP, RECOVERED)
    fire(event, user, REPUTATION_DROP, DISAGREEMENT, spell.since)
    event.before, event.after = spell.peak, call.credibility
    event.calls, event.services = calls, spell.services
    return 1
