"""A service's trust: the chance that its next call is good, with a 90% interval.

It is the share of good calls, weighted by credibility, among evidence that fades with each new
call and with time. When the last few calls contradict the rest, the rest is dropped, so an outage
or a recovery shows at once. The interval is Wilson's, on the effective sample size.
"""

import math

import numpy as np
import pyarrow as pa

from monitor.engine.kernel import Record, clip, fade, kernel, record, step
from monitor.engine.model import Model
from monitor.engine.prefetch import prefetch, upcoming

PRIOR, PRIOR_CALLS = 0.5, 0.4
# Evidence lasts for this many seconds' worth of calls, within these bounds.
MEMORY_SECONDS, FEWEST_CALLS, MOST_CALLS = 30.0, 200.0, 2000.0
GAP_CALLS = 12.0
# Less changes between calls that come close together. At this gap models take their full steps.
FULL_PACE_GAP, LEAST_PACE = 60.0, 0.2
# Evidence halves in this many seconds or, for a service that is seldom called, usual gaps.
HALF_LIFE, HALF_LIFE_GAPS = 900.0, 10.0
# A spell lasts while its good share stays this far from the share before it. It is a change once
# the distance reaches this many squared standard errors: five failures in a row, from near 1.
SPELL_VARIANCES, LEAST_SHIFT, CHANGE = 0.2, 0.06, 18.0
Z_90 = 1.645

_EVIDENCE = record(good="f8", weight="f8", squares="f8")


class Trust(Model):
    """Sets the trust and its lower bound after each call."""

    fields = {
        "services": {
            "trust": record(
                whole=_EVIDENCE, spell=_EVIDENCE, before_spell="f8", last_call="f8", usual_gap="f8"
            )
        }
    }

    def learn(self, calls: np.ndarray, source: pa.RecordBatch) -> None:
        _learn(calls, self.state.services["trust"])

    def of(self, services: np.ndarray) -> np.ndarray:
        """Rows of trust, low and high for these services, as of the engine's time."""
        return _intervals(self.state.services["trust"], services, self.state.now)


@step
def _sample_size(evidence: Record) -> float:
    return evidence.weight * evidence.weight / max(evidence.squares, 1e-30)


@step
def _share(evidence: Record) -> float:
    return evidence.good / max(evidence.weight, 1e-30)


@step
def _keep(evidence: Record, kept: float) -> None:
    evidence.good *= kept
    evidence.weight *= kept
    evidence.squares *= kept * kept


@step
def _add(evidence: Record, call: Record) -> None:
    weight = call.credibility * call.weight
    evidence.good += weight * call.good
    evidence.weight += weight
    evidence.squares += weight * call.weight


@step
def _freshness(service: Record, now: float) -> float:
    return fade(now - service.last_call, max(HALF_LIFE, HALF_LIFE_GAPS * service.usual_gap))


@step
def _interval(evidence: Record, freshness: float) -> tuple[float, float, float]:
    size = _sample_size(evidence)
    trust = (size * _share(evidence) + PRIOR_CALLS * PRIOR) / (size + PRIOR_CALLS)
    spread = Z_90 * Z_90 / (size * freshness + 1e-9)
    centre = (trust + spread / 2) / (1 + spread)
    margin = math.sqrt(spread * (trust * (1 - trust) + spread / 4)) / (1 + spread)
    return trust, max(centre - margin, 0.0), min(centre + margin, 1.0)


@step
def _judge_spell(service: Record) -> bool:
    """End the spell if it has come to nothing, or to a change; return whether to a change."""
    spell, whole, before = service.spell, service.whole, service.before_spell
    shift = _share(spell) - before
    lasts = shift * shift > SPELL_VARIANCES * before * (1 - before) + LEAST_SHIFT * LEAST_SHIFT
    if lasts and spell.weight < whole.weight:
        # Where only successes are sampled, a run of failures says little: it weighs little.
        size = min(_sample_size(spell), spell.weight * whole.weight / whole.squares)
        middle = before + shift / 2
        if shift * shift * size <= CHANGE * middle * (1 - middle):
            return False
        service.whole = spell
        _keep(spell, 0.0)
        return True
    _keep(spell, 0.0)
    return False


@kernel
def _intervals(services: np.ndarray, rows: np.ndarray, now: float) -> np.ndarray:
    scores = np.empty((3, len(rows)))
    for i in range(len(rows)):
        service = services[rows[i]]
        scores[0, i], scores[1, i], scores[2, i] = _interval(
            service.whole, _freshness(service, now)
        )
    return scores


@kernel
def _learn(calls: np.ndarray, services: np.ndarray) -> None:
    for position, call in enumerate(calls):
        later = upcoming(calls, position)
        prefetch(services, later.service)
        service = services[call.service]
        whole = service.whole
        if call.relabelled:
            _keep(whole, 0.0)
            _keep(service.spell, 0.0)
        if call.succeeded or call.failed:
            freshness = _freshness(service, call.time)
            if service.last_call:
                # One long silence must not pass for the service's usual pace.
                gap = min(call.time - service.last_call, 4 * service.usual_gap + HALF_LIFE)
                service.usual_gap += (gap - service.usual_gap) / GAP_CALLS
            service.last_call = call.time
            forgetting = clip(service.usual_gap / MEMORY_SECONDS, 1 / MOST_CALLS, 1 / FEWEST_CALLS)
            _keep(whole, freshness * (1 - call.credibility * forgetting))
            if not service.spell.weight:
                service.before_spell = _share(whole)
            _add(whole, call)
            _add(service.spell, call)
            call.shifted = _judge_spell(service)
        call.pace = clip(math.sqrt(service.usual_gap / FULL_PACE_GAP), LEAST_PACE, 1.0)
        call.trust, call.low, _ = _interval(whole, 1.0)
