"""Hold a call's duration against what its operation and its size normally need.

That settles its objective where none is configured, whether a caller that gave up had waited long
enough, and two measures of speed that do not move with the mix of calls: `pace`, to compare
services, and `own_pace`, to compare a service with its own past.
"""

import math

import numpy as np

from monitor.engine.admission import UNGROUPED_ROW
from monitor.engine.core.kernel import Record, f32, step, subroutine
from monitor.engine.evidence import durations, norms, tokens
from monitor.engine.evidence.detector import WARM_UP
from monitor.engine.evidence.durations import DEFAULT_OBJECTIVE, HEADROOM, TAIL_SHARE, WARM_UP_CALLS

# Stands in for zero, which has no logarithm.
SMALLEST = 1e-4
# Services in no group are taken for one slow group if this share of their first successes is slow.
NEARLY_ALL = 0.8
# Otherwise their durations only judge cancelled calls, and a sample of them does.
ALL_CALLS, ONE_IN = 256, 16
# When others' votes move an objective by this factor, the calls before no longer compare.
LEAP = 1.5
TYPICAL_CALLS = f32(1000)


@step
def learns_plain(group: Record, row: int) -> bool:
    """Whether a group's calls with no route may learn an objective."""
    is_slow = group.first_misses > NEARLY_ALL * WARM_UP_CALLS
    return row != UNGROUPED_ROW or (is_slow and group.first_successes >= WARM_UP_CALLS)


@step
def judge_plain(
    call: Record, service: Record, group: Record, key: np.uint64, configured: float, number: int
) -> float:
    """Take a call that has no route, and return its objective."""
    plain, limit, seconds = service.plain, DEFAULT_OBJECTIVE, max(call.response_time, SMALLEST)
    call.pace = call.own_pace = call.log_response_time
    if learns_plain(group, call.group):
        if call.group == UNGROUPED_ROW and plain.calls and not plain.vote and _teaches(call):
            call.relabelled |= not configured  # its first calls were held to the default
        limit = _objective(call, service, plain, group.plain, key, seconds, 1.0, 1.0, True)
        if call.timed:
            _anchor(group.anchor, call.log_response_time)
    else:
        if call.timed and group.first_successes < WARM_UP_CALLS:
            group.first_successes += 1
            group.first_misses += seconds > DEFAULT_OBJECTIVE
        is_sampled = number % ONE_IN == 0 or plain.calls < ALL_CALLS or service.routed
        if is_sampled and _teaches(call) and durations.is_normal(plain, call, seconds, 1.0):
            durations.learn(plain, call, seconds)
    if service.routed and call.timed:
        _count_from_base(call, service, call.log_response_time - plain.usual, plain.usual)
    if call.succeeded:
        plain.explained = 0
    elif call.cancelled:
        _judge_cancelled(call, plain, group.plain, 1.0, configured or limit)
    return configured or limit


@subroutine
def judge_routed(
    call: Record, service: Record, group: Record, operation: Record, route: Record, key: np.uint64
) -> tuple[float, float]:
    """Take a call, and return its objectives for the whole answer and for the first token."""
    seconds, whole = max(call.response_time, SMALLEST), route.whole
    limit = _objective(call, service, whole, operation.whole, key, seconds, 1.0, 1.0, False)
    first_limit = math.inf
    if call.first_token >= 0:
        waited, first = max(call.first_token, SMALLEST), route.first
        first_limit = _objective(
            call, service, first, operation.first, key, waited, 1.0, 1.0, False
        )
    is_sized = call.output_tokens >= 0 and (route.fit.calls > 0 or _teaches(call))
    if is_sized:
        need, typical = _fit(call, operation, route, seconds)
        sized, share = route.sized, seconds / need
        limit = _objective(call, service, sized, operation.sized, key, share, need, typical, False)
    if call.timed:
        log_time, shift = call.log_response_time, call.log_response_time - whole.usual
        anchor = operation.anchor
        if is_sized:
            log_time, anchor = f32(math.log(share * typical)), operation.sized_anchor
            shift = f32(math.log(share)) - route.sized.usual
        call.pace = log_time - _anchor(anchor, log_time) + _anchor(group.anchor, log_time)
        _count_from_base(call, service, shift, whole.usual)
    if call.succeeded:
        whole.explained = route.sized.explained = 0
    elif call.cancelled and is_sized:
        _judge_cancelled(call, route.sized, operation.whole, need, route.configured or limit)
    elif call.cancelled and not call.first_token >= 0:  # an answer may be left at any length
        _judge_cancelled(call, whole, operation.whole, 1.0, route.configured or limit)
    return route.configured or limit, route.configured_first or first_limit


@step
def learned_objective(
    measured: Record, norm: Record, is_grouped: bool, typical: float, keeps_default: bool
) -> float:
    """For a call that needs `typical` times what was measured."""
    tail = measured.tail * typical
    return norms.objective(tail, norm.middle if is_grouped and norm.middle else tail, keeps_default)


@step
def typical_tokens(operation: Record) -> float:
    return math.exp(operation.typical_size.log_time) - 1


@step
def _teaches(call: Record) -> bool:
    return call.timed and not call.superseded


@step
def _objective(
    call: Record,
    service: Record,
    measured: Record,
    norm: Record,
    key: np.uint64,
    value: float,
    need: float,
    typical: float,
    keeps_default: bool,
) -> float:
    """Learn `value`, a multiple of this call's `need`. Votes are for a need that is `typical`."""
    is_grouped = call.group != UNGROUPED_ROW or keeps_default
    if _teaches(call):
        before = learned_objective(measured, norm, is_grouped, typical, keeps_default)
        low, high = min(before, measured.limit), max(before, measured.limit)
        if 0 < LEAP * low < high and low < measured.tail * typical and measured.calls >= WARM_UP:
            call.relabelled |= call.group == service.group and not service.configured
        if durations.is_normal(measured, call, value, need):
            durations.learn(measured, call, value)
        if is_grouped:
            norms.vote(norm, measured, key, measured.tail * typical, call.time)
        measured.limit = learned_objective(measured, norm, is_grouped, typical, keeps_default)
    middle = norm.middle * need / typical if is_grouped and norm.middle else measured.tail * need
    return norms.objective(measured.tail * need, middle, keeps_default)


@step
def _fit(call: Record, operation: Record, route: Record, seconds: float) -> tuple[float, float]:
    """Learn the size of a normal call. Return the seconds that it needs, and a typical one."""
    fit, sized, size = route.fit, route.sized, call.output_tokens
    is_novel = _teaches(call) and sized.calls >= WARM_UP_CALLS and tokens.is_novel(fit, size)
    if _teaches(call):
        _anchor(operation.typical_size, f32(math.log(size + 1)))
        if (
            sized.calls < WARM_UP_CALLS
            or is_novel
            or (
                durations.is_steady(sized)
                and durations.is_within(sized, seconds, tokens.need(fit, size))
            )
        ):
            tokens.learn(fit, size, seconds, call.weight)
            if 0 <= call.first_token < seconds:
                tokens.learn(fit, 0.0, max(call.first_token, SMALLEST), call.weight)
    return max(tokens.need(fit, size), seconds * is_novel), tokens.need(
        fit, typical_tokens(operation)
    )


@step
def _anchor(anchor: Record, log_time: float) -> float:
    if anchor.calls < WARM_UP_CALLS:
        anchor.calls += 1
        anchor.log_time += (log_time - anchor.log_time) / anchor.calls
    return anchor.log_time


@step
def _count_from_base(call: Record, service: Record, shift: float, usual: float) -> None:
    """`shift` is how much slower the call was than usual for its kind."""
    if not service.timed:
        service.base = service.plain.usual if service.plain.calls else call.log_response_time
        service.typical = service.base
    service.timed = min(service.timed + f32(1), TYPICAL_CALLS)
    service.typical += (usual - service.typical) / service.timed
    call.own_pace = service.base + shift


@step
def _judge_cancelled(
    call: Record, measured: Record, norm: Record, need: float, objective: float
) -> None:
    """It fails if a normal call would have answered: this one, or one of a run of them."""
    waited = max(call.response_time, SMALLEST) / need
    if call.response_time > objective:
        call.failed = True
    elif measured.calls >= WARM_UP:
        measured.explained += math.log(max(durations.share_beyond(measured, waited), SMALLEST))
        is_unexplained = measured.explained < math.log(TAIL_SHARE)
        call.failed = waited > measured.tail or (
            is_unexplained and waited > math.exp(measured.usual)
        )
    elif call.group != UNGROUPED_ROW:  # only its peers show what is normal
        is_late = call.response_time > norm.middle > 0
        measured.explained += is_late * math.log(0.5)  # it may well be slower than they are
        is_unexplained = measured.explained < math.log(TAIL_SHARE)
        call.failed = is_late and (is_unexplained or call.response_time > HEADROOM * norm.middle)
