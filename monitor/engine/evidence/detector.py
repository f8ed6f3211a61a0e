"""The change detector: has the share of hits risen, has that lasted, and is it over?

It is Page's CUSUM ("Continuous inspection schemes", 1954), for three sizes of change. Each weighs
"a share d of the other calls have turned into hits" against "a tolerated share m have":

    score <- max(0, score + weight * log(P(outcome | d) / P(outcome | m)))

A high score opens an incident. The incident has lasted once the score is high even without its
worst stretch of time, so a blip is no evidence of that however dense it is, and a thin rise is.
"""

import math

from monitor.engine.core.kernel import Record, f32, record, step, subroutine
from monitor.engine.evidence import baseline, incident
from monitor.engine.evidence.baseline import BASELINE, ONE, TALLY
from monitor.engine.evidence.incident import (
    CALM,
    DETECTED,
    INCIDENT,
    LASTING,
    SUSPECTED,
    in_trouble,
    is_flapping,
)
from monitor.engine.evidence.trial import (
    LARGEST,
    Rule,
    Trial,
    log_ratio,
    smallest_change,
    tolerated_share,
)

# Suspicion takes this much less evidence than detection, and this many hits.
SUSPICION_DISCOUNT, SUSPICIOUS_HITS = f32(2), 3
# Given an incident, its lasting takes this much evidence: about one blip in 500 passes.
LASTING_EVIDENCE = f32(4)
# Sparse calls get no further discount than at this gap, as their baselines are also less sure.
LONGEST_GAP = f32(5)
WARM_UP = f32(20)
SLOTS = 9

_CUSUM = record(
    score="f4",
    size="f4",
    tolerance="f4",
    per_miss="f4",
    onset="f8",
    first="i8",  # the number of its first call in the stream
    calls="f4",
    hits="f4",
    expected="f4",
    squares="f4",  # of the hits' weights
    gain="f4",  # what the hits added to the score
    burst="f4",  # the most hits in one stretch of time
    before=TALLY,  # the baseline at its onset
)
DETECTOR = record(
    baseline=BASELINE,
    level="u1",
    recovering="?",
    active="?",  # a score is above zero
    small=_CUSUM,
    medium=_CUSUM,
    large=_CUSUM,
    incident=INCIDENT,
    recovered_at="f8",
    slot="i8",
    slots=("f4", SLOTS),  # the hits of the latest stretch of time
)


@step
def observe(detector: Record, trial: Trial, rule: Rule) -> bool:
    """Take a call, and say whether the level has changed, or the trouble has ended or returned."""
    changed = False
    is_ready = detector.baseline.usual.calls >= rule.warm_up * trial.scale
    if (trial.hit and is_ready) or detector.active or detector.level:
        changed = _weigh(detector, trial, rule)
    if trial.teaches and (detector.level < DETECTED or detector.recovering):
        hits = trial.weight * f32(trial.hit)
        baseline.learn(detector.baseline, trial.weight, hits, trial.scale, trial.gap, trial.swing)
    return changed


@step
def dismiss(detector: Record) -> None:
    """Drop the incident and all evidence of one, and keep the baseline."""
    _restart(detector)
    detector.level, detector.recovering = CALM, False


@step
def forget(detector: Record) -> None:
    """Start again from no baseline."""
    dismiss(detector)
    usual, recent = detector.baseline.usual, detector.baseline.recent
    usual.calls = usual.hits = recent.calls = recent.hits = 0


@step
def _restart(detector: Record) -> None:
    detector.small.score = detector.medium.score = detector.large.score = 0
    detector.active = False


@subroutine
def _weigh(detector: Record, trial: Trial, rule: Rule) -> bool:
    level, recovering = detector.level, detector.recovering
    if level and incident.follow(detector, trial, rule):
        _restart(detector)
    if detector.level < LASTING or detector.recovering:
        if trial.hit:
            _weigh_hit(detector, trial, rule)
        else:
            detector.active = False
            for cusum in (detector.small, detector.medium, detector.large):
                cusum.score = max(cusum.score + trial.weight * cusum.per_miss, f32(0))
                cusum.calls += trial.weight
                cusum.expected += trial.weight * trial.chance
                detector.active |= cusum.score > 0
    return detector.level != level or detector.recovering != recovering


@step
def _count_in_slots(detector: Record, trial: Trial, rule: Rule) -> float:
    """Count a hit, and return the hits of the last `blip` seconds or a little more."""
    slot, slots = int(trial.time * (SLOTS - 1) / max(rule.blip, 1e-3)), detector.slots
    passed, here, total = slot - detector.slot, slot % SLOTS, f32(0)
    detector.slot = slot
    for index in range(SLOTS):
        age = here - index + SLOTS * (index > here)
        slots[index] = slots[index] * f32(age >= passed) + trial.weight * f32(age == 0)
        total += slots[index]
    return total


@step
def _begin(cusum: Record, detector: Record, trial: Trial, size: float) -> None:
    cusum.size, cusum.tolerance = size, min(tolerated_share(trial), size / 2)
    cusum.per_miss = math.log((ONE - size) / (ONE - cusum.tolerance))
    cusum.onset, cusum.first, cusum.before = trial.time, trial.number, detector.baseline.usual
    cusum.calls = cusum.hits = cusum.expected = cusum.squares = cusum.gain = cusum.burst = 0


@step
def _dispersion(cusum: Record, trial: Trial) -> float:
    """How many times the score overstates the evidence, where calls were sampled."""
    share = trial.usual + (ONE - trial.usual) * cusum.size
    return max((ONE - share) * cusum.squares / cusum.hits + share * trial.scale, ONE)


@step
def _weigh_hit(detector: Record, trial: Trial, rule: Rule) -> None:
    burst, size = _count_in_slots(detector, trial, rule), smallest_change(trial, rule)
    stride = math.sqrt(LARGEST / size)
    best, most, lasting = detector.small, f32(-1), f32(0)
    for cusum in (detector.small, detector.medium, detector.large):
        if not cusum.score:
            _begin(cusum, detector, trial, size)
        size *= stride
        gain = trial.weight * log_ratio(trial, cusum.size, cusum.tolerance)
        cusum.score += gain
        cusum.gain += gain
        cusum.calls += trial.weight
        cusum.hits += trial.weight
        cusum.expected += trial.weight * trial.chance
        cusum.squares += trial.weight * trial.weight
        cusum.burst = max(cusum.burst, min(burst, cusum.hits))
        dispersion = _dispersion(cusum, trial)
        cut = rule.blips * cusum.burst
        if cusum.hits - cut > trial.weight:  # one stray beside a blip proves nothing
            lasting = max(lasting, (cusum.score - cusum.gain * cut / cusum.hits) / dispersion)
        if cusum.score / dispersion > most:
            best, most = cusum, cusum.score / dispersion
    detector.active = True
    if rule.held:
        _hold(detector, best, trial, rule)
        return
    hits = best.hits / max(best.squares / best.hits, ONE)
    if (hits < SUSPICIOUS_HITS or most < LASTING_EVIDENCE) and not in_trouble(detector):
        return

    # Each usual hit is one chance of a false alarm.
    threshold = math.log(
        f32(rule.quiet) * (trial.usual + best.tolerance) / min(trial.gap, LONGEST_GAP)
    )
    if not in_trouble(detector):
        if most < threshold - SUSPICION_DISCOUNT:
            return
        incident.begin(detector, best, trial)
    proven = hits >= rule.least_hits and trial.time >= best.onset + rule.least_seconds
    if detector.level == SUSPECTED and most >= threshold and proven:
        _detect(detector)
    outlasts = trial.time >= detector.incident.onset + rule.blips * rule.blip
    if (
        detector.level == DETECTED
        and outlasts
        and (lasting >= LASTING_EVIDENCE or is_flapping(detector) or not rule.blip)
    ):
        detector.level = LASTING


@step
def _detect(detector: Record) -> None:
    detector.level = DETECTED
    baseline.rewind(detector.baseline, detector.incident.before)


@step
def _hold(detector: Record, cusum: Record, trial: Trial, rule: Rule) -> None:
    """Take a hit of trouble that needs no further evidence."""
    if not in_trouble(detector):
        incident.begin(detector, cusum, trial)
    if detector.level == SUSPECTED:
        _detect(detector)
    if trial.time >= detector.incident.onset + rule.blip:
        detector.level = LASTING
