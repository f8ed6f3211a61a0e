"""A detector's incident: its calls, and whether it is over.

Two CUSUMs run the other way from the detector's: a quick one says when the trouble ended, and a
thorough one that nothing of it is left.
"""

import math

from monitor.engine.core.kernel import Record, clip, f32, record, step
from monitor.engine.evidence import baseline
from monitor.engine.evidence.baseline import ONE, TALLY
from monitor.engine.evidence.rate import LONGEST_USUAL_GAP
from monitor.engine.evidence.trial import (
    LARGEST,
    Rule,
    Trial,
    log_ratio,
    smallest_change,
    tolerated_share,
)

CALM, SUSPECTED, DETECTED, LASTING = range(4)
"""An incident's level. Traffic leaves at the second, an alert fires at the third."""

# The trouble has ended when calls are far likelier to be usual than to be this much of it,
# or all of it if it was total.
HEALED_SHARE = f32(0.7)
# That takes this evidence, or odds that match the calls of so many seconds.
HEALING_EVIDENCE, HEALING_SECONDS = 3.0, 300.0
# Recovery takes this evidence against the smallest change that so many seconds can rule out.
RECOVERY_EVIDENCE, LONGEST_RECOVERY = f32(4), f32(900)
# It also takes this long without trouble, or that long if the trouble has come back within it.
RECOVERY_SECONDS, RELAPSE_SECONDS = 120.0, 600.0
# What is unsteady and has had trouble within the first time must stay well for the second.
UNSTEADY_RESPITE, UNSTEADY_RECOVERY = 4 * 3600.0, 3600.0
# Two blips may fall together by chance. This many relapses are one lasting trouble. A shorter
# respite than this was only luck.
FLAPPING, SHORTEST_RESPITE = 2, 10.0
# An incident's current share rests on about this many hits.
CURRENT_HITS = f32(100)

_SPAN = record(calls="f8", hits="f8", expected="f8")
INCIDENT = record(
    onset="f8",
    first="i8",
    trouble=_SPAN,  # from the onset to `last_hit`
    since=_SPAN,  # from then on
    last_hit="f8",  # the latest time at which the trouble clearly went on
    current=TALLY,
    before=TALLY,  # the baseline at its onset
    gap="f4",  # between calls, before traffic left
    healing="f4",
    recovery="f4",
    relapses="u1",
    borrowed="?",  # `before` is a level to recover to, and was never the subject's own
)


@step
def in_trouble(detector: Record) -> bool:
    return detector.level > CALM and not detector.recovering


@step
def is_flapping(detector: Record) -> bool:
    return detector.level > CALM and detector.incident.relapses >= FLAPPING


@step
def begin(detector: Record, cusum: Record, trial: Trial) -> None:
    """Begin an incident with a CUSUM's calls, or take up one that had seemed to be over."""
    incident = detector.incident
    if detector.level:
        respite = cusum.onset - incident.last_hit
        incident.relapses = min(incident.relapses + (respite > SHORTEST_RESPITE), 255)
        _extend_trouble(incident, trial.time)
        baseline.rewind(detector.baseline, cusum.before)
    else:
        detector.level, incident.gap = SUSPECTED, trial.gap
        incident.onset, incident.first, incident.relapses = cusum.onset, cusum.first, 0
        trouble, since, incident.before = incident.trouble, incident.since, cusum.before
        trouble.calls = trouble.hits = trouble.expected = incident.borrowed = 0
        since.calls, since.hits, since.expected = cusum.calls, cusum.hits, cusum.expected
        _extend_trouble(incident, trial.time)
    incident.current.calls, incident.current.hits = cusum.calls, cusum.hits
    incident.healing = incident.recovery = 0
    detector.recovering = False


@step
def _extend_trouble(incident: Record, time: float) -> None:
    trouble, since = incident.trouble, incident.since
    trouble.calls += since.calls
    trouble.hits += since.hits
    trouble.expected += since.expected
    since.calls = since.hits = since.expected = 0
    incident.last_hit = time


@step
def follow(detector: Record, trial: Trial, rule: Rule) -> bool:
    """Count a call in the incident, and say whether the trouble has just ended."""
    incident, current = detector.incident, detector.incident.current
    since, independent = incident.since, trial.weight / max(trial.scale, ONE)
    since.calls += trial.weight
    since.hits += trial.weight * trial.hit
    since.expected += trial.weight * trial.chance
    # A short baseline may have been a lucky one.
    doubt = 2 * trial.scale / (detector.baseline.usual.calls + 20 * trial.scale)
    smallest = min(smallest_change(trial, rule) + doubt, LARGEST)
    tolerated = min(tolerated_share(trial) + doubt, smallest / 2)
    if detector.level == LASTING:  # what goes on as thinly as it has is not over
        trouble = incident.trouble
        smallest = clip(
            f32((trouble.hits - trouble.expected) / trouble.calls), 2 * tolerated, smallest
        )

    if not detector.recovering:
        # The share is taken low while it rests on few hits, since those are what drew attention.
        share = current.hits / current.calls / (ONE + math.sqrt(trial.scale / current.hits))
        turned = (share - trial.usual) / (ONE - trial.usual)
        size = clip(turned * (HEALED_SHARE + (ONE - HEALED_SHARE) * turned), smallest, LARGEST)
        incident.healing -= independent * log_ratio(trial, size, tolerated)
        if incident.healing <= 0 or (rule.held and trial.hit):
            # Only now is it clear that the calls since the last hit belong to the trouble.
            kept = CURRENT_HITS * trial.scale / max(current.hits, CURRENT_HITS * trial.scale)
            current.calls = kept * current.calls + since.calls
            current.hits = kept * current.hits + since.hits
            incident.healing = 0
            _extend_trouble(incident, trial.time)
        elif not rule.held and incident.healing >= _evidence_to_heal(incident, trial):
            _heal(detector, trial)
            return True
        return False

    rulable = RECOVERY_EVIDENCE * trial.gap / LONGEST_RECOVERY
    size = min(max(smallest, rulable + tolerated), LARGEST)
    incident.recovery = max(incident.recovery - independent * log_ratio(trial, size, tolerated), 0)
    respite, wait = incident.onset - detector.recovered_at, RECOVERY_SECONDS
    if trial.swing and respite < UNSTEADY_RESPITE:
        wait = UNSTEADY_RECOVERY
    elif incident.relapses or respite < RELAPSE_SECONDS:
        wait = RELAPSE_SECONDS
    if incident.recovery >= RECOVERY_EVIDENCE and trial.time >= incident.last_hit + wait:
        detector.recovered_at = trial.time
        detector.level, detector.recovering = CALM, False
    return False


@step
def _evidence_to_heal(incident: Record, trial: Trial) -> float:
    """More where calls are frequent, and less once traffic has left and each probe counts."""
    waited = (trial.time - incident.last_hit) * trial.scale / incident.since.calls
    probing = min(waited, LONGEST_USUAL_GAP) / incident.gap  # else rare calls would pass for probes
    usual = max(math.log(HEALING_SECONDS / incident.gap), HEALING_EVIDENCE)
    return max(usual - 1.5 * math.log(max(probing, 1.0)), 1.0)


@step
def _heal(detector: Record, trial: Trial) -> None:
    if detector.level == SUSPECTED:  # it came to nothing
        detector.level = CALM
        return
    since, detector.recovering, detector.incident.recovery = detector.incident.since, True, 0
    if trial.teaches:
        calls, hits = f32(since.calls), f32(since.hits)
        baseline.learn(detector.baseline, calls, hits, trial.scale, trial.gap, trial.swing)
