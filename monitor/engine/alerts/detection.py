"""The kernel: every detector in turn on each call, and now and then a sweep of the services.

A detector writes at most one event, into the record that it is given, and returns how many it did.
"""

import numpy as np

from monitor.engine.alerts import alternatives, blame, callers, drops, sampling, silence, watch
from monitor.engine.alerts.events import (
    CALLER_DEGRADED,
    CALLS_FAILING,
    FAILURES,
    FLOOR,
    SERVICE_SILENT,
    TRUST_DROP,
)
from monitor.engine.alerts.latency import judge_latency
from monitor.engine.alerts.records import keep_pace
from monitor.engine.alerts.refusals import judge_refusals
from monitor.engine.kernel import Record, kernel, record, step

EVENTS_PER_CALL = 10
"""More than a call can cause, counting the one silence that may follow it."""
# A sweep waits for as many calls as there are services, so it adds a constant to each call's cost.
SWEEP_SECONDS, SLOWEST_SWEEP = 2.0, 300.0

RULES = record(threshold="f8", floor="f8", statuses="u4")


@step
def _count_witnesses(call: Record, service: Record, user: Record, pair: Record) -> bool:
    """Count the pair in each open episode, and say whether the service is in trouble itself."""
    bad, failed = (2 * pair.bad + (not call.good)) & 3, (2 * pair.failed + call.failed) & 3
    blame.count_witness(service.drop.episode, pair.number, pair.bad > 0, bad > 0)
    blame.count_witness(service.failing.episode, pair.number, pair.failed > 0, failed > 0)
    blamed = (
        drops.has_dropped(service)
        or not watch.is_ready(service.drop)
        or blame.is_widespread(service.drop.episode, blame.SEVERAL)
    )
    charged = bad > 0 and not blamed
    blame.count_witness(user.watch.episode, pair.number, pair.charged, charged)
    pair.bad, pair.failed, pair.charged = bad, failed, charged
    return blamed


@step
def _begin(call: Record, service: Record, user: Record, number: int, gap: float) -> float:
    """Open new episodes where the last came to nothing, and return the user's usual gap."""
    user_gap = keep_pace(user.pace, call.time)
    if not user.firing[CALLER_DEGRADED]:
        watch.begin(user.watch, call.time, number, user_gap)
    if service.firing[CALLS_FAILING] != FAILURES:
        watch.begin(service.failing, call.time, number, gap)
    if not drops.has_dropped(service) and watch.begin(service.drop, call.time, number, gap):
        service.rival.odds *= service.rival.excused
    return user_gap


@kernel
def detect(
    calls: np.ndarray,
    services: np.ndarray,
    users: np.ndarray,
    pairs: np.ndarray,
    groups: np.ndarray,
    streams: np.ndarray,
    changed_services: np.ndarray,
    changed_groups: np.ndarray,
    rules: np.ndarray,
    events: np.ndarray,
) -> int:
    """Write what the calls cause into `events`, and return how many."""
    stream, threshold, floor = streams[0], rules[0].threshold, rules[0].floor
    count = 0
    for call in calls:
        service, user, pair = services[call.service], users[call.user], pairs[call.pair]
        stream.number += 1
        stream.time, stream.services = call.time, max(stream.services, call.service + 1)
        number, first = stream.number, count

        count += silence.hear(call, service, number, events[count])
        restated = service.statuses != rules[0].statuses
        if call.relabelled or restated:
            service.statuses = rules[0].statuses
            count += drops.relabel(service, restated, events[count])
        gap = keep_pace(service.pace, call.time)
        service.group, service.trust, service.low = call.group, call.trust, call.low
        service.retired = False
        count += judge_refusals(call, service, pair, gap, threshold, events[count])

        if (call.succeeded or call.failed) and sampling.passes_by_weight(service, call.weight):
            bad, main = not call.good, blame.is_main(service, call.user)
            user_gap = _begin(call, service, user, number, gap)
            exposure = blame.exposure(user, pair)
            usual = watch.chance(service.drop, exposure)
            calm = watch.is_calm(service.drop, gap) and not drops.has_dropped(service)
            typical = watch.is_calm(user.watch, user_gap) and not pair.degraded
            if calm and not pair.bad:
                blame.vote(service, call.user)

            blamed = _count_witnesses(call, service, user, pair)
            if not blamed:
                count += callers.judge_caller(call, user, usual, user_gap, threshold, events[count])
            count += callers.judge_reputation(call, user, number, pair.number, events[count])
            suspect = callers.is_suspect(user, user_gap)
            if watch.is_ready(service.drop):
                blame.weigh_pair(service, pair, bad, usual, suspect or drops.has_dropped(service))
                if typical and not drops.has_dropped(service):
                    blame.learn_leans(service, user, pair, bad, exposure, calm and not main)
            rival = blame.is_excused_rival(service, pair, call.user, main)

            if main and suspect:
                drops.acquit(service)
            elif (
                main or sampling.passes_by_credibility(service, call.credibility)
            ) and not blame.stays_excused(service, suspect, rival):
                count += drops.judge_drop(
                    call, service, user, exposure, gap, threshold, events[count]
                )
                count += drops.judge_failing(
                    call, service, user, main, gap, threshold, events[count]
                )
                if floor or service.firing[TRUST_DROP] == FLOOR:
                    count += drops.judge_floor(
                        call, service, number, pair.number, floor, events[count]
                    )
                if call.succeeded:
                    count += judge_latency(
                        call, service, pair, number, main, threshold, events[count]
                    )
            pair.number = number

        for index in range(first, count):
            event = events[index]
            event.subject = call.service if event.kind <= SERVICE_SILENT else call.user
            event.time, event.user = call.time, call.user
            if event.kind <= SERVICE_SILENT:
                alternatives.recommend(services, groups, event)

        waited = call.time - stream.swept_at
        if waited >= SLOWEST_SWEEP or (
            waited >= SWEEP_SECONDS and number >= stream.swept + stream.services
        ):
            count = _sweep(
                stream, services, groups, changed_services, changed_groups, threshold, events, count
            )
    return count


@step
def _sweep(
    stream: Record,
    services: np.ndarray,
    groups: np.ndarray,
    changed_services: np.ndarray,
    changed_groups: np.ndarray,
    threshold: float,
    events: np.ndarray,
    count: int,
) -> int:
    """Look for silent services, and renew each group's leaders."""
    stream.swept, stream.swept_at, first = stream.number, stream.time, count
    for row in range(stream.services):
        service, event = services[row], events[count]
        if silence.judge_silence(service, stream.time, stream.number, threshold, event):
            event.subject, event.time, changed_services[row] = row, stream.time, True
            count += 1
        elif alternatives.nominate(services, groups, row, stream.number):
            changed_groups[service.group] = True
    for index in range(first, count):
        alternatives.recommend(services, groups, events[index])
    return count
