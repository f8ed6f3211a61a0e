"""The kernel: every detector in turn on each call, and now and then a sweep of the services.

A detector writes at most one event, into the record that it is given, and returns how many it did.
"""

import numpy as np

from monitor.engine.alerts import (
    alternatives,
    blame,
    callers,
    drops,
    leans,
    refusals,
    sampling,
    silence,
    watch,
)
from monitor.engine.alerts.events import FLOOR, SERVICE_SILENT, TRUST_DROP
from monitor.engine.alerts.latency import judge_latency
from monitor.engine.alerts.records import keep_pace
from monitor.engine.kernel import Record, kernel, record, step
from monitor.engine.prefetch import prefetch, upcoming

EVENTS_PER_CALL = 10
"""More than a call can cause, counting the one silence that may follow it."""
# A sweep waits for several calls a service, so it adds a small constant to each call's cost.
SWEEP_CALLS, SWEEP_SECONDS, SLOWEST_SWEEP = 8, 2.0, 300.0

RULES = record(threshold="f4", floor="f8", statuses="u4")


@kernel
def detect(
    calls: np.ndarray,
    services: np.ndarray,
    rares: np.ndarray,
    users: np.ndarray,
    pairs: np.ndarray,
    groups: np.ndarray,
    streams: np.ndarray,
    changed_services: np.ndarray,
    changed_groups: np.ndarray,
    settings: np.ndarray,
    events: np.ndarray,
) -> int:
    """Write what the calls cause into `events`, and return how many."""
    stream, rules, count = streams[0], settings[0], 0
    for position, call in enumerate(calls):
        later = upcoming(calls, position)
        prefetch(services, later.service)
        prefetch(pairs, later.pair)
        service, rare, pair = services[call.service], rares[call.service], pairs[call.pair]
        stream.number += 1
        stream.services = max(stream.services, call.service + 1)
        number, first = stream.number, count

        count += silence.hear(call, service, number, events[count])
        restated = service.statuses != rules.statuses
        if call.relabelled or restated:
            service.statuses = rules.statuses
            count += drops.relabel(service, rare, restated, events[count])
        gap = keep_pace(service.pace, call.time)
        service.group, service.trust, service.low = call.group, call.trust, call.low
        service.retired = False
        if call.succeeded:
            count += refusals.judge_success(call, service, pair, events[count])
        elif refusals.UNAUTHORIZED <= call.status <= refusals.NOT_FOUND:
            count += refusals.judge_refusal(
                call, service, pair, gap, rules.threshold, events[count]
            )
        if (call.succeeded or call.failed) and sampling.passes_by_weight(service, call.weight):
            user = users[call.user]
            count = _judge(call, service, rare, user, pair, number, gap, rules, events, count)

        for index in range(first, count):
            event = events[index]
            event.time, event.subject, event.user = call.time, call.user, call.user
            if event.kind <= SERVICE_SILENT:
                event.subject = call.service
                alternatives.recommend(services, groups, event)

        waited = call.time - stream.swept_at
        enough = number >= stream.swept + SWEEP_CALLS * stream.services
        if waited >= (SWEEP_SECONDS if enough else SLOWEST_SWEEP):
            stream.swept, stream.swept_at = number, call.time
            count = _sweep(
                stream, services, groups, changed_services, changed_groups, rules, events, count
            )
    return count


@step
def _judge(
    call: Record,
    service: Record,
    rare: Record,
    user: Record,
    pair: Record,
    number: int,
    gap: float,
    rules: Record,
    events: np.ndarray,
    count: int,
) -> int:
    """Hold a good or bad call against its caller, and unless that excuses it, its service."""
    drop, threshold, bad = service.drop, rules.threshold, not call.good
    user_gap, main = keep_pace(user.pace, call.time), blame.is_main(service, call.user)
    exposure = leans.exposure(user, pair)
    ready, dropped = watch.is_ready(drop), drops.has_dropped(service)
    calm = watch.is_calm(drop, gap) and not dropped
    elsewhere = max(user.watch.usual_share, watch.LEAST_CHANCE)
    drop.surroundings += (elsewhere - drop.surroundings) * blame.SHARE_STEP
    if calm and not pair.bad:
        blame.vote(service, call.user)
    if ready and not (dropped or pair.degraded) and watch.is_calm(user.watch, user_gap):
        leans.learn(service, user, pair, bad, exposure, calm and not main)

    previous, were_bad, were_failed = pair.number, pair.bad, pair.failed
    pair.number = number
    pair.bad, pair.failed = (2 * were_bad + bad) & 3, (2 * were_failed + call.failed) & 3
    if watch.opens(drop, bad, call.time, number, gap) and not service.rival.excused:
        service.rival.odds = 0
    if watch.is_open(drop):
        watch.count_witness(drop, previous >= drop.first, were_bad > 0, pair.bad > 0)

    # A call to a service that is in trouble itself says nothing of its caller.
    telling = not (dropped or watch.is_blind(drop) or blame.is_widespread(drop, blame.SEVERAL))
    was_charged, pair.charged = pair.charged, telling and pair.bad > 0
    telling &= not pair.degraded  # nor does a path that was bad on its own
    watch.opens(user.watch, bad and telling, call.time, number, user_gap)
    if watch.is_open(user.watch):
        watch.count_witness(user.watch, previous >= user.watch.first, was_charged, pair.charged)
    if telling:
        odds = drop.usual_odds * exposure
        count += callers.judge_caller(call, user, odds, user_gap, threshold, events[count])
    count += callers.judge_reputation(call, user, number, previous, events[count])

    suspect = blame.is_suspect(user, user_gap)
    if (ready and not (suspect or dropped)) if bad else pair.odds > 1:
        blame.weigh_pair(service, pair, bad, watch.chance(drop, exposure))
    rival = blame.is_excused_rival(service, pair, call.user, main)
    watches_failing = drops.needs_failing_watch(service)
    if watches_failing:
        failing = rare.failing
        watch.opens(failing, call.failed, call.time, number, gap)
        if watch.is_open(failing):
            watch.count_witness(
                failing, previous >= failing.first, were_failed > 0, pair.failed > 0
            )
    if main and suspect:
        drops.acquit(service, rare)
        return count
    if not (main or sampling.passes_by_credibility(service, call.credibility)):
        return count
    if blame.stays_excused(service, suspect, rival):
        return count

    count += drops.judge_drop(call, service, rare, user, exposure, gap, threshold, events[count])
    if watches_failing:
        count += drops.judge_failing(
            call, service, rare.failing, user, main, gap, threshold, events[count]
        )
    if rules.floor or service.firing[TRUST_DROP] == FLOOR:
        count += drops.judge_floor(
            call, service, rare.floor, number, previous, rules.floor, events[count]
        )
    if call.succeeded:
        count += judge_latency(call, service, pair, number, main, threshold, events[count])
    return count


@step
def _sweep(
    stream: Record,
    services: np.ndarray,
    groups: np.ndarray,
    changed_services: np.ndarray,
    changed_groups: np.ndarray,
    rules: Record,
    events: np.ndarray,
    count: int,
) -> int:
    """Look for silent services, and renew each group's leaders."""
    first, time, number = count, stream.swept_at, stream.swept
    for row in range(stream.services):
        service, event = services[row], events[count]
        if silence.judge_silence(service, time, number, rules.threshold, event):
            event.subject, event.time, changed_services[row] = row, time, True
            count += 1
        elif alternatives.nominate(services, groups, row, number):
            changed_groups[service.group] = True
    for index in range(first, count):
        alternatives.recommend(services, groups, events[index])
    return count
