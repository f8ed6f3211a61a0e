"""Whose fault a bad call is: the service's, the caller's, or only that of the path between them.

A caller is a suspect while most of the services that it calls go bad for it at once, and its calls
are then not held against any service. Of a service's other callers, the one with the strongest
evidence is its rival: the service is blamed only if it explains the calls far better than the
rival alone does. A rival that has clearly gone bad is excused. No one is excused once the excused
make up much of the traffic, and a service's main caller is never a rival.
"""

import math

import numpy as np

from monitor.engine.alerts import watch
from monitor.engine.kernel import Record, clip, step

# A majority vote over the latest calls: the lead that makes a main caller, and its limit.
MAIN_LEAD, LONGEST_LEAD = 16, 64
# A pair's CUSUM looks for this share of its calls going bad.
PAIR_SIZE = 0.6
DEGRADED, PAIR_CEILING = math.exp(12), math.exp(14)
RIVAL_MARGIN = 30.0
RIVAL_ABSENCE = 1000
# The share of a service's traffic past which a rival, and then suspects, count after all.
RIVAL_SHARE, SUSPECTS_SHARE, SHARE_CALLS = 0.4, 0.75, 32.0
SEVERAL = 3
# A service's level follows its calls quickly, so that the leans learn only who differs.
LEVEL_STEP = 0.3
USER_INFORMATION, PAIR_INFORMATION, LONGEST_LEAN = 200.0, 20.0, 5.0


@step
def exposure(user: Record, pair: Record) -> float:
    """This caller's usual odds of a bad call here, as a multiple of the service's."""
    return math.exp(user.lean + pair.lean)


@step
def learn_leans(
    service: Record, user: Record, pair: Record, bad: bool, exposed: float, settled: bool
) -> None:
    """A step of logistic regression. Leans move only while `settled`, or they would hide faults."""
    odds = service.drop.usual_odds * exposed * math.exp(service.level)
    expected = odds / (1 + odds)
    error, information = bad - expected, expected * (1 - expected)
    service.level = clip(service.level + LEVEL_STEP * error, -LONGEST_LEAN, LONGEST_LEAN)
    if settled:
        user.information = min(user.information + information, USER_INFORMATION)
        pair.information = min(pair.information + information, PAIR_INFORMATION)
        user.lean = clip(user.lean + error / (user.information + 2), -LONGEST_LEAN, LONGEST_LEAN)
        pair.lean = clip(pair.lean + error / (pair.information + 1.5), -LONGEST_LEAN, LONGEST_LEAN)


@step
def vote(service: Record, user: int) -> None:
    main = service.main
    if main.lead == 0:
        main.user = user
    main.lead = min(main.lead + 1, LONGEST_LEAD) if main.user == user else main.lead - 1


@step
def is_main(service: Record, user: int) -> bool:
    return service.main.user == user and service.main.lead >= MAIN_LEAD


@step
def count_witness(episode: Record, previous: int, was_ailing: bool, ailing: bool) -> None:
    """Count a pair once in an episode, given the number of its previous call."""
    known = previous >= episode.first
    episode.witnesses += not known
    episode.ailing += np.int32(ailing) - np.int32(known and was_ailing)


@step
def is_widespread(episode: Record, least: int) -> bool:
    return episode.ailing >= least and 2 * episode.ailing > episode.witnesses


@step
def weigh_pair(service: Record, pair: Record, bad: bool, usual: float, explained: bool) -> None:
    """Keep the evidence that this pair alone has gone bad, unless another fault explains it."""
    if bad and explained:
        return
    base, slope = (usual, 1 - usual) if bad else (1.0, -1.0)
    ratio = (base + slope * PAIR_SIZE) / (base + slope * watch.allowance(service.drop))
    pair.odds = clip(max(pair.odds, 1.0) * ratio, 1.0, PAIR_CEILING)
    pair.degraded = pair.odds >= DEGRADED or (pair.degraded and pair.odds > 1)


@step
def is_excused_rival(service: Record, pair: Record, user: int, main: bool) -> bool:
    """Let this caller stand as the service's rival, and say whether it is an excused one."""
    rival = service.rival
    rival.absent += 1
    if rival.absent > RIVAL_ABSENCE or (main and rival.user == user):
        rival.odds, rival.excused = 0, False
    if main or not (rival.user == user or (pair.odds > rival.odds and not rival.excused)):
        return False
    if pair.degraded and not rival.excused and rival.user == user:
        watch.discount(service.drop, 1 / max(rival.odds, 1.0))  # take back what it contributed
    rival.user, rival.odds, rival.excused, rival.absent = user, pair.odds, pair.degraded, 0
    return rival.excused


@step
def beats_rival(service: Record, gap: float) -> bool:
    rival = service.rival
    return rival.excused or service.drop.evidence > RIVAL_MARGIN * gap * rival.odds


@step
def stays_excused(service: Record, suspect: bool, rival: bool) -> bool:
    """Track the share of calls that have an excuse, and say whether this one's holds."""
    service.excused_share += ((suspect or rival) - service.excused_share) / SHARE_CALLS
    if suspect:
        return service.excused_share < SUSPECTS_SHARE
    return rival and service.excused_share < RIVAL_SHARE
