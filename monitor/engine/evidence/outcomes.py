"""Hold a judged call against its caller and, unless that excuses it, against its service.

A service has one detector for bad calls, and one for failures alone, so that calls that are often
slow do not hide a few of those.
"""

from typing import NamedTuple

from monitor.engine.core.kernel import Record, f32, step
from monitor.engine.evidence import baseline, blame, detector, focus, incident
from monitor.engine.evidence.baseline import ONE, STEADY
from monitor.engine.evidence.detector import WARM_UP
from monitor.engine.evidence.incident import DETECTED, LASTING, in_trouble
from monitor.engine.evidence.rate import usual_gap
from monitor.engine.evidence.sampling import heaviest_after
from monitor.engine.evidence.trial import Rule, Trial

# The least share of calls that is worth an alert: failing, bad, or bad for one caller everywhere.
SMALLEST_FAILING, SMALLEST_BAD, SMALLEST_FOR_CALLER = f32(0.015), f32(0.05), f32(0.3)
# While under this share of calls is bad, as in many a deploy, a page for slowness
# waits this many times longer.
MILD, MILD_WAIT = f32(0.5), f32(3)
# An alert takes this many bad calls, and more from a caller that may be the fault itself.
LEAST_HITS, DOUBTFUL_HITS = f32(4), f32(12)
# However long a service has failed, it is never usual to fail this share of calls, or this much
# more than the best of its group.
NEVER_USUAL, PEER_MARGIN = f32(0.5), f32(0.1)
# Such a service is held to its best peer's share of failures, plus this much of its excess.
EXCESS_KEPT = f32(1 / 8)
# A baseline surely differs from a share at this many squared standard errors.
SURELY = f32(9)
# The usual share of calls that find no upstream. A detector needs it above zero.
NEVER = f32(1e-4)


class _Chances(NamedTuple):
    """The usual chance of a hit: at a service, and on a caller's path to it."""

    service: float
    path: float


@step
def is_troubled(service: Record) -> bool:
    return in_trouble(service.failed) or in_trouble(service.bad)


@step
def is_flapping(service: Record) -> bool:
    return incident.is_flapping(service.failed) or incident.is_flapping(service.bad)


@step
def usual_good(service: Record) -> float:
    """The service's chance of a good call outside incidents."""
    usual = service.bad.baseline.usual
    return ONE - usual.hits / max(usual.calls, service.scale, ONE)


@step
def most_usual(group: Record, call: Record, service: Record) -> float:
    """The most failures that can be usual for this service. It also enters for its group's best."""
    if not call.group:
        return NEVER_USUAL
    usual = service.failed.baseline.usual
    # Allow for a short record being a lucky one.
    limit = (usual.hits + 2 * service.scale) / (usual.calls + service.scale) + PEER_MARGIN
    if group.best == call.service or not 0 < group.most_usual <= limit:
        group.best, group.most_usual = call.service, limit
    return NEVER_USUAL if group.best == call.service else min(group.most_usual, NEVER_USUAL)


@step
def judge(
    call: Record, service: Record, user: Record, pair: Record, group: Record, stream: Record
) -> tuple[bool, bool, bool]:
    """Say whether the service's and the user's evidence has turned, and if the call is excused."""
    callers, path, troubled = service.callers, pair.path, is_troubled(service)
    control = blame.control_of(callers, call.user)
    company = blame.has_company(control, call.time + call.lead, service.rate.gap)
    teaches = is_teaching(service, user, group)
    most = most_usual(group, call, service)
    if call.failed and service.failed.level < DETECTED and _is_unacceptable(service, most):
        usual = service.failed.baseline.usual
        detector.dismiss(service.failed)
        _borrow_baseline(service, usual.hits / usual.calls, most)
    failing = _chances(service, service.failed, user.failed, pair.failed, most)
    bad = _chances(service, service.bad, user.bad, pair.bad, ONE)

    # What is held against whom is settled before the outcome is read, so that it biases nothing.
    worst = company and blame.is_worst(callers, path, call.user)
    degraded = blame.is_degraded(callers, path)
    its_own_fault = troubled and (
        max(service.failed.level, service.bad.level) == LASTING
        or blame.is_widespread(callers, min(_first(service.failed), _first(service.bad)))
    )
    user_turned = _judge_user(
        call, user, path, control, bad.path, not its_own_fault, teaches, stream
    )
    at_fault = user.breadth.at_fault

    if call.representative:
        if company and teaches and not (troubled or at_fault or degraded or service.borrowed):
            _learn_ratios(service.failed, user.failed, pair.failed, call.failed, service.scale)
            _learn_ratios(service.bad, user.bad, pair.bad, not call.good, service.scale)
        blame.weigh_path(callers, path, call, bad.path, troubled)

    turned = False
    if at_fault:
        if callers.latest_bad.user == call.user:
            turned = _acquit(service.failed, callers) | _acquit(service.bad, callers)
            service.acquitted = stream.number if turned else service.acquitted
    elif its_own_fault or not worst:
        # A dissenter still has its one vote a round, or a failing region would be outvoted.
        voice = ONE if its_own_fault or blame.is_main(path) else max(call.conformity, call.turn)
        turned = _judge_service(call, service, user, voice, failing, bad, most, teaches, stream)
    if call.route >= 0 and (troubled or not (service.failed.level or service.bad.level)):
        focus.follow_operation(service.operation, call)
    blame.remember(callers, path, call, stream.number)
    if turned and is_troubled(service) != troubled:
        if troubled:
            callers.healed = stream.number
        else:
            callers.opened = stream.number
    if call.failed or service.cut.open:
        call.review |= focus.follow_path(service, path, call, failing.path, user.breadth)
    excused = (
        blame.is_cut_off(user.breadth) if at_fault else worst and degraded and not its_own_fault
    )
    return turned, user_turned, excused


@step
def judge_group(call: Record, group: Record, stream: Record) -> bool:
    """Follow the calls that found no service in their group, and say whether that has turned."""
    watched = group.unserved
    if not (call.no_upstream or watched.active or watched.level):
        return False
    scale = group.scale = heaviest_after(group.scale, call.weight)
    watched.baseline.usual.calls = scale / NEVER  # it is never usual, and needs no warm-up
    hit, number = call.no_upstream, stream.number
    trial = Trial(
        call.time, number, hit, call.weight, scale, group.gap, NEVER, NEVER, f32(0), False
    )
    rule = Rule(
        SMALLEST_FAILING, f32(0), LEAST_HITS, f32(0), stream.page_after, ONE, stream.quiet, False
    )
    return detector.observe(watched, trial, rule)


@step
def is_teaching(service: Record, user: Record, group: Record) -> bool:
    """Whether a call may join the baselines."""
    return not (service.silenced or user.silenced or group.silenced)


@step
def _chances(service: Record, watched: Record, user: Record, pair: Record, most: float) -> _Chances:
    usual = min(baseline.share(watched.baseline.usual, service.scale), most)
    return _Chances(usual, min(baseline.shifted(baseline.shifted(usual, user), pair), most))


@step
def _best_peer(most: float) -> float:
    return most - PEER_MARGIN if most < NEVER_USUAL else f32(0)


@step
def _is_unacceptable(service: Record, most: float) -> bool:
    """Whether the baseline is surely over what can be usual."""
    usual = service.failed.baseline.usual
    excess = usual.hits - most * usual.calls
    return excess > 0 and excess * excess > SURELY * usual.hits * service.scale


@step
def _was_better(usual: Record, current: Record, scale: float, most: float) -> bool:
    """Whether a baseline has too few failures to be a lucky start of the trouble."""
    due = usual.calls * current.hits / current.calls
    spared = max(due - usual.hits, f32(0))
    is_clear = spared * spared > SURELY * due * scale
    return usual.calls >= WARM_UP * scale and usual.hits <= most * usual.calls and is_clear


@step
def _borrow_baseline(service: Record, share: float, most: float) -> None:
    """Give a service that has only ever failed this `share` a level to recover to."""
    peer, bad, scale = min(_best_peer(most), share), service.bad.baseline.usual, service.scale
    fair = peer + (share - peer) * EXCESS_KEPT
    failed = service.failed.baseline.usual
    failures = bad.calls * (failed.hits / failed.calls if service.borrowed else share)
    slow = max(bad.hits - failures, f32(0)) / max(bad.calls - failures, WARM_UP * scale)
    for watched, usual in ((service.failed, fair), (service.bad, fair + (ONE - fair) * slow)):
        before, watched.incident.borrowed = watched.incident.before, True
        before.hits = baseline.RECENT_HITS * scale  # so that it moves slowly
        before.calls = before.hits / usual
        baseline.rewind(watched.baseline, before)
    service.borrowed = True


@step
def _learn_ratios(watched: Record, user: Record, pair: Record, hit: bool, scale: float) -> None:
    """Against a steady service's recent share, or a slow decline would pass for its callers'."""
    usual = baseline.share(watched.baseline.usual, scale)
    lately = usual if usual > STEADY else baseline.recent_share(watched.baseline, usual)
    baseline.learn_ratio(pair, hit, baseline.shifted(lately, user))
    baseline.learn_ratio(user, hit, lately)


@step
def _judge_service(
    call: Record,
    service: Record,
    user: Record,
    voice: float,
    failing: _Chances,
    bad: _Chances,
    most: float,
    teaches: bool,
    stream: Record,
) -> bool:
    time, number, blip, quiet = call.time, stream.number, stream.page_after, stream.quiet
    weight, scale, gap = call.weight * call.belief * voice, service.scale, usual_gap(service.rate)
    swing = max(bad.service - STEADY, f32(0))
    hits = DOUBTFUL_HITS if user.detector.active and user.breadth.bad_services > 1 else LEAST_HITS
    held = focus.is_route_broken(service.broken, call)
    turned = detector.observe(
        service.failed,
        Trial(
            time,
            number,
            call.failed,
            weight,
            scale,
            gap,
            failing.service,
            failing.path,
            swing,
            teaches,
        ),
        Rule(SMALLEST_FAILING, f32(0), hits, f32(0), blip, ONE, quiet, held),
    )
    if in_trouble(service.failed) and service.failed.level >= DETECTED:
        teaches = False
        usual, current = service.failed.baseline.usual, service.failed.incident.current
        if service.borrowed or (turned and not _was_better(usual, current, scale, most)):
            _borrow_baseline(service, current.hits / current.calls, most)
    elif turned and service.borrowed and service.failed.recovered_at == time:
        service.borrowed = False
        detector.forget(service.bad)  # how slow it usually is, it has yet to show
    current = service.bad.incident.current
    wait = MILD_WAIT if service.bad.level and current.hits < MILD * current.calls else ONE
    return turned | detector.observe(
        service.bad,
        Trial(
            time, number, not call.good, weight, scale, gap, bad.service, bad.path, swing, teaches
        ),
        Rule(SMALLEST_BAD, WARM_UP, hits, f32(0), blip, wait, quiet, False),
    )


@step
def _first(watched: Record) -> int:
    return watched.incident.first if in_trouble(watched) else 1 << 62


@step
def _acquit(watched: Record, callers: Record) -> bool:
    """Drop young evidence that came from one caller alone. Say whether an incident went with it."""
    level = watched.level
    first = watched.incident.first if level else watched.large.first
    if level == LASTING or blame.is_widespread(callers, first):
        return False
    detector.dismiss(watched)
    return level > 0


@step
def _judge_user(
    call: Record,
    user: Record,
    path: Record,
    control: Record,
    chance: float,
    counts: bool,
    teaches: bool,
    stream: Record,
) -> bool:
    """`counts` is false for a service that is at fault itself, which says nothing of its caller."""
    watched, bad, turned = user.detector, not call.good, False
    level, path.last_two = watched.level, (2 * path.last_two + bad) & 3
    user.scale = heaviest_after(user.scale, call.weight)
    if bad and not (watched.active or watched.level):
        blame.begin_breadth(user.breadth, stream.number)
    if bad or watched.active or watched.level:
        blame.weigh_breadth(user, path, call, control, counts)
    if counts:
        usual, gap = baseline.share(watched.baseline.usual, user.scale), usual_gap(user.rate)
        chance = max(chance, usual)
        turned = detector.observe(
            watched,
            Trial(
                call.time,
                stream.number,
                bad,
                call.weight,
                user.scale,
                gap,
                usual,
                chance,
                max(usual - STEADY, f32(0)),
                teaches,
            ),
            Rule(
                SMALLEST_FOR_CALLER,
                WARM_UP,
                LEAST_HITS,
                f32(0),
                stream.page_after,
                ONE,
                stream.quiet,
                False,
            ),
        )
    breadth, proof = user.breadth, user.breadth.proof
    breadth.at_fault = blame.is_at_fault(user)
    spreads = bad and counts and call.service != breadth.latest_bad
    breadth.latest_bad = call.service if spreads else breadth.latest_bad
    breadth.proof = min(proof + spreads, blame.PROOF) * breadth.at_fault
    turned |= (proof == blame.PROOF) != (breadth.proof == blame.PROOF)
    return turned and max(level, watched.level) >= DETECTED
