"""Spells of trouble, which tell a router when to leave a service and when to come back.

Trust averages over an outage, so a router that left a service would wait long for its few probes
to repair the score. Here each grouped service, and each user's path to it, is a hidden Markov
model: it is its usual self, or in a spell that spoils some share of calls. What is usual is hardly
learned during a spell, so one or two good probes restore it. Each of the two models allows for
the other, so one user's bad network is not the service's spell.
"""

import math

import numpy as np
import pyarrow as pa

from monitor.engine.admission import UNGROUPED_ROW
from monitor.engine.kernel import Record, kernel, record, step
from monitor.engine.model import Model
from monitor.engine.prefetch import prefetch, upcoming

# The chances, from one call to the next, that a spell begins and that it ends.
# One user's run of failures is first of all its own, so a flood does not move the others.
SERVICE_ONSET, PAIR_ONSET, RECOVERY = 0.0005, 0.001, 0.15
# However clean a record, one stray failure is no spell.
BEST_USUAL = 0.97
# The share of calls that a new spell is expected to spoil, worth one call.
FIRST_SEVERITY = 0.35
SEVERITY_KEPT = 0.95
# Under this belief there is no spell, and a good call needs no inference.
CALM = 0.01
# A spell that spares fewer calls than this is an outage.
OUTAGE = 0.45
USUAL_CALLS = 120.0
# A service starts from this share of good calls, worth one; a pair from its service's.
FIRST_USUAL, SERVICE_PRIOR_CALLS = 0.9, 50.0

_SPELL = record(
    belief="f4",
    spoiled="f4",  # of `tried`, the calls in this spell
    tried="f4",
    since="u4",  # the last second of calm
    good="f4",  # of `calls`, those outside spells
    calls="f4",
    log_time="f4",  # summed over `good`
    epoch="u4",
)
OUTLOOK = record(
    usual="f8", log_time="f8", own_calls="f8", calls="f8", risk="f8", own_spell="?", since="f8"
)


class Spells(Model):
    """Follows the services that have alternatives. It sets nothing on the calls."""

    fields = {"services": {"spell": _SPELL}, "pairs": {"spell": _SPELL}}

    def learn(self, calls: np.ndarray, source: pa.RecordBatch) -> None:
        _learn(calls, self.state.services["spell"], self.state.pairs["spell"])

    def of(self, services: np.ndarray, pairs: np.ndarray) -> np.ndarray:
        """An `OUTLOOK` for each of these rows. `risk` is the chance that a spell spoils a call."""
        outlooks = np.zeros(len(pairs), OUTLOOK)
        _read(self.state.services["spell"][services], self.state.pairs["spell"][pairs], outlooks)
        return outlooks


@step
def _severity(spell: Record) -> float:
    return (spell.spoiled + FIRST_SEVERITY) / (spell.tried + 1)


@step
def _spared(spell: Record) -> float:
    return 1 - spell.belief * _severity(spell)


@step
def _usual(service: Record, pair: Record) -> float:
    shared = (service.good + FIRST_USUAL) / (service.calls + 1)
    return (pair.good + SERVICE_PRIOR_CALLS * shared) / (pair.calls + SERVICE_PRIOR_CALLS)


@step
def _infer(spell: Record, good: bool, otherwise: float, onset: float, weight: float) -> None:
    """Weigh three stories of a call whose chance without this spell was `otherwise`."""
    goes_on, begins = spell.belief * (1 - RECOVERY), (1 - spell.belief) * onset
    calm = (1 - goes_on - begins) * _likelihood(good, otherwise)
    goes_on *= _likelihood(good, otherwise * (1 - _severity(spell)))
    begins *= _likelihood(good, otherwise * (1 - FIRST_SEVERITY))
    spell.belief += weight * ((goes_on + begins) / (goes_on + begins + calm) - spell.belief)
    lost = 1 - SEVERITY_KEPT * goes_on / (goes_on + begins)
    spell.spoiled += weight * ((not good) - lost * spell.spoiled)
    spell.tried += weight * (1 - lost * spell.tried)


@step
def _likelihood(good: bool, chance: float) -> float:
    return max(chance if good else 1 - chance, 1e-6)


@step
def _remember(spell: Record, call: Record, weight: float) -> None:
    kept = 1 - weight / USUAL_CALLS
    spell.calls = kept * spell.calls + weight
    spell.good = kept * spell.good + weight * call.good
    spell.log_time = kept * spell.log_time + (weight * call.log_response_time if call.good else 0)
    if spell.belief < CALM or not spell.since:
        spell.since = call.time


@step
def _forget(spell: Record, epoch: int) -> None:
    """What was learned about another objective no longer applies."""
    spell.belief = spell.spoiled = spell.tried = spell.good = spell.calls = spell.log_time = 0
    spell.epoch = epoch


@kernel
def _learn(calls: np.ndarray, services: np.ndarray, pairs: np.ndarray) -> None:
    for position, call in enumerate(calls):
        if call.group == UNGROUPED_ROW:
            continue
        prefetch(pairs, upcoming(calls, position).pair)
        service, pair = services[call.service], pairs[call.pair]
        if call.relabelled:
            _forget(service, service.epoch + 1)
        if pair.epoch != service.epoch:
            _forget(pair, service.epoch)
        if not (call.succeeded or call.failed):
            continue
        usual = 1.0
        if not call.good or service.belief + pair.belief > CALM:
            chance, shared, own = (
                min(_usual(service, pair), BEST_USUAL),
                _spared(service),
                _spared(pair),
            )
            _infer(service, call.good, chance * own, SERVICE_ONSET, call.credibility)
            _infer(pair, call.good, chance * shared, PAIR_ONSET, 1.0)
            # A mild spell that never ends becomes what is usual. An outage never does.
            if _spared(service) * _spared(pair) < OUTAGE:
                usual = 0.0
            else:
                usual = math.sqrt(max((1 - service.belief) * (1 - pair.belief), 0))
        else:
            service.belief *= 0.5
            pair.belief *= 0.5
        _remember(service, call, usual * call.credibility)
        _remember(pair, call, usual)


@kernel
def _read(services: np.ndarray, pairs: np.ndarray, outlooks: np.ndarray) -> None:
    """The records are copies."""
    for index, outlook in enumerate(outlooks):
        service, pair = services[index], pairs[index]
        if pair.epoch != service.epoch:
            _forget(pair, service.epoch)
        outlook.usual = _usual(service, pair)
        outlook.log_time = pair.log_time / pair.good if pair.good > 0 else np.nan
        outlook.own_calls, outlook.calls = pair.calls, service.calls
        outlook.risk = 1 - _spared(service) * _spared(pair)
        outlook.own_spell = pair.belief > service.belief
        outlook.since = pair.since if outlook.own_spell else service.since
