"""Whose fault a bad call is: the service's, the caller's, or only that of the path between them.

A caller is a suspect while most of the services that it calls go bad for it at once, and its calls
are then not held against any service. Of a service's other callers, the one with the strongest
evidence is its rival: the service is blamed only if it explains the calls far better than the
rival alone does. A rival that has clearly gone bad is excused. No one is excused once the excused
make up much of the traffic, and a service's main caller is never a rival.
"""

import math

from monitor.engine.alerts import watch
from monitor.engine.alerts.watch import ONE
from monitor.engine.kernel import Record, clip, f32, step

# A majority vote over the latest calls: the lead that makes a main caller, and its limit.
MAIN_LEAD, LONGEST_LEAD = 16, 64
# A pair's CUSUM looks for this share of its calls going bad.
PAIR_SIZE = f32(0.6)
DEGRADED, PAIR_CEILING = f32(math.exp(12)), f32(math.exp(14))
RIVAL_MARGIN = 10.0
RIVAL_ABSENCE = 1000
# The share of a service's traffic past which a rival, and then suspects, count after all.
RIVAL_SHARE, SUSPECTS_SHARE, SHARE_STEP = 0.4, 0.75, f32(1 / 32)
SEVERAL = 3


@step
def vote(service: Record, user: int) -> None:
    main = service.main
    main.user = main.user if main.lead else user
    main.lead = min(main.lead + (1 if main.user == user else -1), LONGEST_LEAD)


@step
def is_main(service: Record, user: int) -> bool:
    return service.main.lead >= MAIN_LEAD and service.main.user == user


@step
def is_widespread(watched: Record, least: int) -> bool:
    """Whether so many of an episode's witnesses are ailing, and most of them."""
    return watched.ailing >= least and 2 * watched.ailing > watched.witnesses


@step
def is_suspect(user: Record, gap: float) -> bool:
    return not watch.is_calm(user.watch, gap) and is_widespread(user.watch, SEVERAL)


@step
def weigh_pair(service: Record, pair: Record, bad: bool, usual: float) -> None:
    """Keep the evidence that this pair alone has gone bad."""
    unchanged = watch.likelihood(bad, usual, watch.allowance(service.drop))
    ratio = watch.likelihood(bad, usual, PAIR_SIZE) / unchanged
    pair.odds = clip(max(pair.odds, ONE) * ratio, ONE, PAIR_CEILING)
    pair.degraded = (pair.odds >= DEGRADED) | (pair.degraded & (pair.odds > ONE))


@step
def is_excused_rival(service: Record, pair: Record, user: int, main: bool) -> bool:
    """Let this caller stand as the service's rival, and say whether it is an excused one."""
    rival = service.rival
    if rival.user == user:
        if pair.degraded and not (rival.excused or main):
            watch.discount(service.drop, ONE / max(rival.odds, ONE))  # take back what it added
    elif rival.excused and rival.absent < RIVAL_ABSENCE:
        rival.absent += 1
        return False
    elif main or not (rival.excused or pair.odds > rival.odds):
        return False
    rival.user, rival.absent = user, 0
    rival.odds, rival.excused = f32(0) if main else pair.odds, pair.degraded and not main
    return rival.excused


@step
def beats_rival(service: Record, gap: float) -> bool:
    rival = service.rival
    return rival.excused or service.drop.evidence > RIVAL_MARGIN * gap * rival.odds


@step
def stays_excused(service: Record, suspect: bool, rival: bool) -> bool:
    """Track the share of calls that have an excuse, and say whether this one's holds."""
    share = service.excused_share + (f32(suspect or rival) - service.excused_share) * SHARE_STEP
    service.excused_share = max(share, f32(1e-6))  # a denormal number is slow
    return share < SUSPECTS_SHARE if suspect else rival and share < RIVAL_SHARE
