"""Forecasts for pairs with little history, from those that share a provider, a place or a group.

    forecast = plain forecast + share * (hierarchy's score + blend - plain forecast)

The share halves with each call that the pair has had. It is large for a newcomer, and otherwise as
large as this model has proved better than the plain ones. It learns from a pair's first call and
ever fewer of the rest, called lessons. In between, a service's bias follows the plain forecasts,
which are quick to see a change.
"""

import math

import numpy as np

from monitor.engine.admission import UNGROUPED_ROW
from monitor.engine.core.directory import ROOM, SIZE, Directory
from monitor.engine.core.kernel import (
    Record,
    clip,
    f32,
    loop,
    record,
    sigmoid,
    step,
    subroutine,
    uniform,
)
from monitor.engine.core.state import State
from monitor.engine.model import Model
from monitor.engine.scores import hierarchy, members
from monitor.engine.scores.blend import backward, blend_record, forward, is_due
from monitor.engine.scores.classifier import LARGEST_LOGIT
from monitor.engine.scores.factorization import EXACT_ENOUGH, bounded
from monitor.engine.scores.packed_contexts import NO_CONTEXTS, Contexts, buffers, has_entries
from monitor.engine.scores.traits import GROUP, LEVELS, OWN, SERVICE, USER, read, trait_key
from monitor.inputs.call_columns import CallColumns
from monitor.settings import Settings

# A pair's nth call is a lesson with a chance of 1 in n, and at least 1 in this.
RAREST_LESSON = 32
# From so many calls on, a pair's own history is all that counts.
ENOUGH_CALLS = 8
# The variance of a typical logarithm about its score. An error counts in full up to two deviations.
NOISE = f32(0.12)
# Logits spread this many times as far as logarithms do.
LOGIT_SCALE = f32(2.5)
BLEND_STEP, FOLLOWING_STEP = f32(0.001), f32(0.1)
# The evidence that it beats the plain forecasts: its bound, and what a lesson's gain adds to it.
MOST_ADVANTAGE, ADVANTAGE_STEP = f32(4), f32(0.1)

_ONE = f32(1)
_TIME, _THROUGHPUT, _TRUST = range(_MEASURES := 3)


class Context(Model):
    """Corrects the forecasts of users and services whose calls have given a trait."""

    fields = {
        "users": {"context": members.MEMBER},
        "services": {"context": members.MEMBER},
        "traits": {
            "gaussians": (hierarchy.GAUSSIAN, _MEASURES),
            "trait": members.TRAIT,
        },
        "stream": {
            "context": record(teacher=members.TEACHER, calls="i8"),
            "measures": (
                record(
                    blend=blend_record(9),
                    lessons="f8",
                    mean="f4",
                    least="f4",
                    most="f4",
                    advantage="f4",
                ),
                _MEASURES,
            ),
        },
    }

    def __init__(self, state: State, settings: Settings) -> None:
        super().__init__(state, settings)
        self._pass = state.bind(
            _pass,
            lambda: (
                (state.users["context"], state.services["context"]),
                (state.users["key"], state.services["key"]),
                state.groups["key"],
                state.traits.directory,
                state.traits["trait"],
                state.traits["gaussians"],
                state.stream["context"],
                state.stream["measures"],
            ),
        )

    def learn(self, calls: np.ndarray, source: CallColumns) -> None:
        if "context" in source.columns:
            self._run(True, calls, buffers(source.columns["context"]))
        elif self.state.traits.size:
            self._run(True, calls, NO_CONTEXTS)

    def predict(self, calls: np.ndarray) -> None:
        """Correct the calls' forecasts without learning."""
        if self.state.traits.size:
            self._run(False, calls, NO_CONTEXTS)

    def _run(self, learning: bool, calls: np.ndarray, contexts: Contexts) -> None:
        scratch = [np.empty((2, LEVELS), kind) for kind in (np.uint64, np.int64, np.float32)]
        position = 0
        while (position := self._pass.run(learning, calls, contexts, position, *scratch)) >= 0:
            members.make_room(self.state.traits)


@step
def _logit(chance: float) -> float:
    return clip(math.log(chance / (_ONE - chance)), -LARGEST_LOGIT, LARGEST_LOGIT)


@subroutine
def _forecast(
    gaussians: np.ndarray,
    rows: np.ndarray,
    voices: np.ndarray,
    fleet: Record,
    measure: int,
    call: Record,
    plain: float,
    value: float,
    voice: float,
    newness: float,
    learning: bool,
) -> float:
    """Correct a plain forecast, which may be NaN. In a lesson, learn from the `value`."""
    is_trust, is_lesson = measure == _TRUST, voice > 0 and not math.isnan(value)
    if is_lesson and not fleet.lessons:
        fleet.mean, fleet.lessons = (f32(0.5) if is_trust else value), 1
        fleet.least = fleet.most = value
    if not fleet.lessons or (math.isnan(plain) and not is_lesson):
        return plain
    scale, centre = (LOGIT_SCALE, _logit(fleet.mean)) if is_trust else (_ONE, fleet.mean)
    score, variance, vectors = hierarchy.estimate(gaussians, rows, measure)
    base, service = centre + scale * score, gaussians[rows[SERVICE, OWN], measure]
    # An error matters in seconds, so more where calls are slow.
    weight = _ONE if is_trust else math.exp(bounded(score))
    novelty = f32(0.5) ** f32(call.pair_calls) * f32(call.pair_calls < ENOUGH_CALLS)
    forecast = plain
    if not math.isnan(plain):
        gap = ((_logit(plain) if is_trust else plain) - base) / scale
        margin = call.log_objective - call.expected_log_response_time
        features = (
            _ONE,
            f32(2) * call.user_noise,
            f32(2) * call.service_noise,
            min(variance, _ONE),
            bounded(f32(0.4) * score),
            bounded(f32(0.5) * hierarchy.bias(vectors, USER)),
            bounded(f32(0.5) * hierarchy.bias(vectors, SERVICE)),
            bounded(gap),
            bounded(margin) if is_trust and not math.isnan(margin) else f32(0),
        )
        correction, hidden = forward(fleet.blend, features)
        own = base + scale * bounded(correction)
        own = sigmoid(clip(own, -LARGEST_LOGIT, LARGEST_LOGIT)) if is_trust else own
        forecast += novelty * sigmoid(fleet.advantage + MOST_ADVANTAGE * newness) * (own - plain)
        if not is_trust:  # traits add up, even beyond all that calls have had
            forecast = clip(forecast, min(fleet.least, plain), max(fleet.most, plain))
        if is_lesson and novelty:
            error, plain_error, say = value - own, value - plain, voice * novelty * weight
            if is_trust:
                gain, pull = f32(4) * (plain_error * plain_error - error * error), scale * error
            else:
                gain, pull = abs(plain_error) - abs(error), clip(error / EXACT_ENOUGH, -_ONE, _ONE)
            advantage = fleet.advantage + ADVANTAGE_STEP * clip(say * gain, -_ONE, _ONE)
            fleet.advantage = clip(advantage, -MOST_ADVANTAGE, MOST_ADVANTAGE)
            if is_due(fleet.blend):
                backward(fleet.blend, features, hidden, BLEND_STEP * say * pull)
        if learning:
            rate = FOLLOWING_STEP * (_ONE - novelty) * call.turn * call.belief * call.conformity
            service.mean[SERVICE] += rate * clip(gap, -_ONE, _ONE)
    if is_lesson:
        if is_trust:
            chance = sigmoid(clip(base, -LARGEST_LOGIT, LARGEST_LOGIT))
            information = scale * scale * chance * (_ONE - chance)
            damping = _ONE / (_ONE + information * variance)
            pull, gain = scale * (value - chance) * damping, information * damping
        else:
            spread = variance + NOISE / weight
            gain = _ONE / max(spread, f32(0.5) * abs(value - base) * math.sqrt(spread))
            pull = (value - base) * gain
        hierarchy.update(gaussians, rows, voices, measure, vectors, pull, gain)
        hierarchy.pool(gaussians, rows, voices, measure, novelty)
        fleet.least, fleet.most = min(fleet.least, value), max(fleet.most, value)
        fleet.lessons += voice
        fleet.mean += voice * (value - fleet.mean) / fleet.lessons
    return forecast


@loop
def _pass(
    sides: tuple,
    names: tuple,
    groups: np.ndarray,
    directory: Directory,
    traits: np.ndarray,
    gaussians: np.ndarray,
    streams: np.ndarray,
    measures: np.ndarray,
    learning: bool,
    calls: np.ndarray,
    contexts: Contexts,
    start: int,
    given: np.ndarray,
    rows: np.ndarray,
    voices: np.ndarray,
) -> int:
    """Go on until a lesson might find no room, and return its position. -1 at the end."""
    stream = streams[0]
    for position in range(start, len(calls)):
        call, is_lesson, voice = calls[position], False, f32(0)
        pair = sides[USER][call.user], sides[SERVICE][call.service]
        if learning:
            if not (call.representative and (call.succeeded or call.failed)):
                continue
            if not (directory.counts[SIZE] or has_entries(contexts, position)):
                continue  # as it would be in a batch with no context
            odds = min(call.pair_calls + 1, RAREST_LESSON)
            is_lesson = uniform(stream.calls, 0) * odds < 1
            if is_lesson and directory.counts[ROOM] < members.ROWS_A_CALL:
                return position
            stream.calls += 1
            if not is_lesson and math.isnan(call.expected_good):
                continue
        elif call.pair_calls >= ENOUGH_CALLS:
            continue
        described = is_lesson and read(contexts, position, given)
        if not (described or pair[USER].has_traits or pair[SERVICE].has_traits):
            continue
        given[USER, OWN] = trait_key(USER, OWN, names[USER][call.user])
        given[SERVICE, OWN] = trait_key(SERVICE, OWN, names[SERVICE][call.service])
        if is_lesson:
            if call.group != UNGROUPED_ROW:
                given[SERVICE, GROUP] = trait_key(SERVICE, GROUP, groups[call.group])
            voice = f32(
                members.enrol(
                    pair, directory, traits, gaussians, stream.teacher, call, given, rows, voices
                )
            )
        elif not members.find(pair, directory, traits, given, rows):
            continue
        elif learning:
            directory.changed[rows[SERVICE, OWN]] = True

        newness = f32(members.newness(pair, traits, rows))
        for measure in range(_MEASURES):
            if measure == _TIME:
                plain, value = call.expected_log_response_time, call.log_response_time
            elif measure == _THROUGHPUT:
                plain, value = call.expected_log_throughput, call.log_throughput
                if learning and math.isnan(value):
                    continue  # its plain forecast may not have been made
            else:
                plain, value = call.expected_good, f32(call.good)
                if not math.isnan(call.own_trust):
                    continue  # trouble on its own path says nothing of others
            fleet = measures[0, measure]
            forecast = _forecast(
                gaussians,
                rows,
                voices,
                fleet,
                measure,
                call,
                plain,
                value,
                voice,
                newness,
                learning,
            )
            if measure == _TIME:
                call.expected_log_response_time = forecast
            elif measure == _THROUGHPUT:
                call.expected_log_throughput = forecast
            else:  # what others suggest is no reason to hope during an incident
                call.expected_good = min(forecast, plain) if call.troubled else forecast
    return -1
