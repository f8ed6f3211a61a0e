"""A service's usual response time for each caller, and whether it has lastingly risen.

Response times have heavy tails and come in correlated bursts. So a detector counts only whether a
call is slower than a limit, and takes at most one call a second. A low limit finds a small shift
among many calls, and a high one a large shift among few.
"""

import math

from monitor.engine.core.kernel import Record, clip, f32, record, step
from monitor.engine.evidence import baseline, blame, detector
from monitor.engine.evidence.baseline import ONE
from monitor.engine.evidence.detector import DETECTOR, WARM_UP
from monitor.engine.evidence.incident import DETECTED
from monitor.engine.evidence.rate import usual_gap
from monitor.engine.evidence.trial import Rule, Trial

SPACING = 1.0
# The usual time spans this many samples, and the current one that many.
MEMORY, CURRENT_MEMORY = f32(1800), f32(60)
# In log time, the low limit is half of the ratio, and the high one this many mean deviations.
DEVIATIONS = f32(4)
# The ratio counts as reached at this much of its logarithm, since a mean is never exact.
NEARLY = f32(0.85)
# The share of calls that must pass a limit, and the fewest that must pass the low and the high.
SMALLEST, LOW_HITS, HIGH_HITS = f32(0.3), f32(30), f32(4)
# A stall of a few seconds is no shift. One that a deploy causes is a shift, but does not last.
LEAST_SECONDS, LASTING_SECONDS = f32(20), f32(300)
# A service that stays slower for a day has a new usual time.
ACCEPTED_AFTER = 86_400.0
# Logs count whole milliseconds, so such a time may be this much too long.
ROUNDING = 0.001

_TEST = record(
    samples="f4",
    shift="f4",  # their mean
    bounded_shift="f4",  # the same, but no minority of very slow calls can carry it
    last_slow="i4",  # a user
    detector=DETECTOR,
)
LATENCY = record(
    last="f8",
    samples="f4",
    usual="f4",  # in log time, as are the rest
    offset="f4",  # the mean of its callers' offsets
    deviation="f4",
    lately="f4",
    mix="f4",
    low=_TEST,
    high=_TEST,
)
PATH_LATENCY = record(samples="f4", offset="f4", slow_number="i8")


@step
def has_shifted(latency: Record) -> bool:
    return max(latency.low.detector.level, latency.high.detector.level) >= DETECTED


@step
def judge(call: Record, service: Record, pair: Record, teaches: bool, stream: Record) -> bool:
    """Take a representative success, and say whether the evidence has turned."""
    latency, path = service.latency, pair.latency
    if latency.last <= call.time < latency.last + SPACING:
        return False
    latency.last, latency.mix, turned = call.time, call.mix, False
    shift = call.own_pace - latency.usual - path.offset
    low = f32(0.5) * stream.log_ratio
    high = max(low, DEVIATIONS * latency.deviation)
    if path.samples:
        least, company = _least_shift(call, shift), False
        if least > low:
            path.slow_number = stream.number
        if not blame.is_main(pair.path):
            control = blame.control_of(service.callers, call.user)
            company = blame.has_company(control, call.time, service.rate.gap)
        # A third of all calls pass the low limit, so that test rests until their mean does too.
        latency.lately += (clip(least, -high, high) - latency.lately) / WARM_UP
        resting = f32(math.inf) if latency.lately < low else WARM_UP
        tests = (latency.low, low, LOW_HITS, resting), (latency.high, high, HIGH_HITS, WARM_UP)
        for test, limit, hits, warm_up in tests:
            # One slow caller among several counts only when another has been slow since.
            if not (company and test.detector.active and call.user == test.last_slow):
                test.last_slow = call.user if least > limit else test.last_slow
                turned |= _weigh(test, service, least, limit, high, hits, warm_up, teaches, stream)
            onset = test.detector.incident.onset
            if test.detector.level >= DETECTED and call.time > onset + ACCEPTED_AFTER:
                latency.samples = 0
                detector.forget(latency.low.detector)
                detector.forget(latency.high.detector)
                return True
    if teaches and not has_shifted(latency):
        _learn(latency, path, shift, high)
    return turned


@step
def _least_shift(call: Record, shift: float) -> float:
    milliseconds = call.response_time / ROUNDING
    if shift <= 0 or abs(milliseconds - round(milliseconds)) > 1e-6:
        return shift
    return max(shift + f32(math.log(max(1 - 1 / max(milliseconds, 1), 1e-6))), f32(0))


@step
def _weigh(
    test: Record,
    service: Record,
    shift: float,
    limit: float,
    bound: float,
    hits: float,
    warm_up: float,
    teaches: bool,
    stream: Record,
) -> bool:
    watched = test.detector
    if not (watched.level or (watched.active and watched.large.score)):
        test.samples = 0
    if not watched.recovering:
        test.samples = min(test.samples + ONE, CURRENT_MEMORY)
        bounded = min(shift, max(f32(1.5) * stream.log_ratio, bound))
        test.shift += (shift - test.shift) / test.samples
        test.bounded_shift += (bounded - test.bounded_shift) / test.samples
    if test.samples < HIGH_HITS or test.bounded_shift < NEARLY * stream.log_ratio:
        hits = f32(math.inf)
    usual, gap = baseline.share(watched.baseline.usual, ONE), max(usual_gap(service.rate), ONE)
    trial = Trial(
        stream.time, stream.number, shift > limit, ONE, ONE, gap, usual, usual, f32(0), teaches
    )
    rule = Rule(SMALLEST, warm_up, hits, LEAST_SECONDS, LASTING_SECONDS, ONE, stream.quiet, False)
    return detector.observe(watched, trial, rule)


@step
def _learn(latency: Record, path: Record, shift: float, limit: float) -> None:
    """Move the service's usual log time, and then the path's offset by what is left."""
    latency.samples = min(latency.samples + ONE, MEMORY)
    if path.samples or latency.samples == 1:
        if latency.samples > WARM_UP:
            shift = clip(shift, -limit, limit)
        if latency.samples > 1:
            latency.deviation += (abs(shift) - latency.deviation) / (latency.samples - ONE)
        latency.usual += shift / latency.samples
        shift -= shift / latency.samples
    path.samples = min(path.samples + ONE, MEMORY)
    path.offset += shift / (path.samples + f32(0.5))
    latency.offset += (path.offset - latency.offset) / min(latency.samples, 4 * CURRENT_MEMORY)
