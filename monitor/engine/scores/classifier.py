"""Personal trust: an online logistic classifier with latent factors.

    logit = biases + user factors . service factors + pair residual + blend(recent results,
            the expected response time against the objective, noise)

A choice made now is used for a while. So the blend is trained on the service's state as it was a
few calls ago, and learns how much of a passing spell to believe. A run of results that chance
cannot explain multiplies the steps, so an outage or a recovery shows within a few calls.
"""

import math

import numpy as np

from monitor.engine.core.kernel import Record, clip, f32, loop, record, sigmoid, step
from monitor.engine.core.prefetch import prefetch, upcoming
from monitor.engine.core.simd import Lanes
from monitor.engine.core.state import State
from monitor.engine.model import Model
from monitor.engine.scores.blend import backward, blend_record, forward, is_due
from monitor.engine.scores.factors import descend, place_user, score, side_record, stand_in
from monitor.inputs.call_columns import CallColumns
from monitor.settings import Settings

LARGEST_LOGIT = f32(8)
USER_BIAS_STEP, SERVICE_BIAS_STEP, PAIR_STEP = f32(0.012), f32(0.16), f32(0.1)
USER_FACTOR_STEP, SERVICE_FACTOR_STEP, BLEND_STEP = f32(0.03), f32(0.15), f32(0.003)
PAIR_SHARE_STEP, FAST_STEP, SLOW_STEP, PRIOR_STEP = f32(0.12), f32(0.1), f32(0.03), f32(0.001)
# A new service's bias, or one whose trust has shifted, takes this step over its calls since.
FRESH_STEP = f32(3)
# The most evidence, in log likelihood, that the classifier beats shared trust or the reverse: at
# one service, and over all of them. Both are bounded so that a change of fortune soon shows.
MOST_ADVANTAGE, MOST_FLEET_ADVANTAGE = f32(10), f32(3)
FLEET_SHARE = f32(0.1)
# It must gain this much a call to be worth its noise.
LEAST_GAIN = f32(0.02)
# The state that the blend trains on is up to this many of the service's calls old.
LAG_CALLS = 32
# A run's length is the sum of its squared errors. Each unit past the free length adds to a step.
FREE_RUN, RUN_STEP = f32(3), f32(1.5)
PAIR_FREE_RUN = f32(2.7)
# After a run, a pair keeps a larger step for a while, to take back what was only chance.
UNSETTLED_STEP, UNSETTLED_CALLS = f32(0.7), 60
# A residual leaks, so that what all of a service's pairs share ends up in its bias.
PAIR_LEAK = f32(0.03)

_ONE = f32(1)
_TREND = record(error="f4", good="f4", failed_lately="f4", failed="f4")
_USER = side_record()


class Classifier(Model):
    """Sets the chance that a call would be good, for the calls that the blend learns from."""

    fields = {
        "users": {"classifier": _USER},
        "services": {
            "classifier": side_record(
                now=_TREND,
                lagged=_TREND,
                lagged_bias="f4",
                settled="f4",
                run="f4",
                advantage="f4",
                until_lag="i2",
                epoch="u2",
            )
        },
        "pairs": {
            "classifier": record(
                calls="u1", unsettled="u1", epoch="u2", good="f4", residual="f4", run="f4"
            )
        },
        "stream": {
            "classifier": record(
                blend=blend_record(14), typical_user=_USER, calls="f4", prior="f4", advantage="f4"
            )
        },
    }

    def __init__(self, state: State, settings: Settings) -> None:
        super().__init__(state, settings)
        self._pass = state.bind(
            _pass, lambda: tuple(state.tables[table]["classifier"] for table in self.fields)
        )

    def learn(self, calls: np.ndarray, source: CallColumns) -> None:
        self._pass.run(True, calls)

    def predict(self, calls: np.ndarray) -> None:
        """Set the calls' chances without learning, given the factorization's forecasts."""
        self._pass.run(False, calls)


@step
def _blended(
    blend: Record, call: Record, logit: float, pair: Record, trend: Record, youth: float
) -> tuple[float, tuple, Lanes]:
    logit = clip(logit, -LARGEST_LOGIT, LARGEST_LOGIT)
    margin = call.log_objective - call.expected_log_response_time
    margin = f32(0) if math.isnan(margin) else clip(margin, f32(-2), f32(2))
    known = f32(pair.calls) / (f32(pair.calls) + f32(2))
    features = (
        _ONE,
        margin,
        clip(f32(4) * margin, -_ONE, _ONE),
        f32(0.3) * logit,
        known,
        f32(2) * known * pair.good,
        f32(3) * pair.residual / (_ONE + abs(pair.residual)),
        f32(4) * trend.error,
        f32(2) * trend.good,
        f32(3) * trend.failed_lately,
        f32(3) * trend.failed,
        f32(3) * call.user_noise,
        f32(3) * call.service_noise,
        youth,
    )
    correction, hidden = forward(blend, features)
    return sigmoid(clip(logit + correction, -LARGEST_LOGIT, LARGEST_LOGIT)), features, hidden


@step
def _compare(service: Record, stream: Record, call: Record, chance: float) -> None:
    """Weigh the classifier's forecast against shared trust."""
    own, shared = (
        (chance, call.prior_trust) if call.good else (_ONE - chance, _ONE - call.prior_trust)
    )
    gain = math.log(own / max(shared, f32(1e-6)))
    gain = call.influence * (gain - LEAST_GAIN)
    service.advantage = clip(service.advantage + gain, -MOST_ADVANTAGE, MOST_ADVANTAGE)
    fleet = stream.advantage + FLEET_SHARE * gain
    stream.advantage = clip(fleet, -MOST_FLEET_ADVANTAGE, MOST_FLEET_ADVANTAGE)


@step
def _hurry(side: Record, error: float, free: float) -> float:
    """Extend or restart the run, and return what it adds to the step."""
    side.run = error * abs(error) + (side.run if side.run * error > 0 else f32(0))
    return RUN_STEP * max(abs(side.run) - free, f32(0))


@step
def _forget(service: Record) -> None:
    """What was learned about another objective no longer applies. Pairs notice the new epoch."""
    service.epoch += 1
    service.calls = service.settled = service.bias = service.run = service.until_lag = 0
    service.factors[:] = 0


@step
def _learn_service(service: Record, call: Record, error: float) -> None:
    weight, trend = call.belief * call.conformity, service.now
    service.calls += _ONE
    service.settled = f32(1) if call.shifted else service.settled + _ONE
    rate = SERVICE_BIAS_STEP * call.step_scale + FRESH_STEP / (service.settled + _ONE)
    service.bias += weight * error * (rate + _hurry(service, weight * error, FREE_RUN))
    trend.error += weight * FAST_STEP * (error - trend.error)
    trend.good += (
        weight * max(SLOW_STEP, _ONE / service.calls) * (f32(2 * call.good - 1) - trend.good)
    )
    trend.failed_lately += weight * FAST_STEP * (f32(call.failed) - trend.failed_lately)
    trend.failed += weight * SLOW_STEP * (f32(call.failed) - trend.failed)
    service.until_lag -= 1
    if service.until_lag <= 0:
        service.until_lag = min(LAG_CALLS, service.calls / 2)
        service.lagged, service.lagged_bias = trend, service.bias


@step
def _learn_pair(pair: Record, call: Record, error: float) -> None:
    pair.calls = min(pair.calls + 1, 255)
    rate = max(PAIR_SHARE_STEP * call.step_scale, _ONE / f32(pair.calls))
    pair.good += rate * (f32(2 * call.good - 1) - pair.good)
    hurry = _hurry(pair, error, PAIR_FREE_RUN)
    pair.unsettled = UNSETTLED_CALLS if hurry else max(pair.unsettled - 1, 0)
    rate = hurry + UNSETTLED_STEP * (f32(pair.unsettled) / f32(UNSETTLED_CALLS)) ** 2
    pair.residual += rate * error + PAIR_STEP * call.step_scale * (
        error - PAIR_LEAK * pair.residual
    )


@loop
def _pass(
    users: np.ndarray,
    services: np.ndarray,
    pairs: np.ndarray,
    streams: np.ndarray,
    learning: bool,
    calls: np.ndarray,
) -> None:
    stream = streams[0]
    for position, call in enumerate(calls):
        later = upcoming(calls, position)
        prefetch(services, later.service)
        prefetch(pairs, later.pair)
        service, pair = services[call.service], pairs[call.pair]
        if call.relabelled or call.reclassified:
            _forget(service)
        if pair.epoch != service.epoch:
            if learning:
                pair.calls = pair.good = pair.residual = pair.run = 0
                pair.epoch = service.epoch
            else:
                pair = pairs[-1]
        call.expected_good, call.pair_calls = np.nan, pair.calls
        if learning and not (call.representative and (call.succeeded or call.failed)):
            continue
        logit = score(stand_in(users, call, stream.typical_user), service) + pair.residual
        youth, good = f32(10) / (service.calls + f32(10)), f32(call.good)
        due = learning and is_due(stream.blend)
        if due or not learning:
            chance, _, _ = _blended(stream.blend, call, logit, pair, service.now, youth)
            personal = call.shared and users[call.user].calls > 0
            if not math.isnan(call.own_trust):
                cut_off = call.own_trust <= call.prior_trust
                call.expected_good = min(call.own_trust, chance) if cut_off else call.own_trust
            elif service.calls:
                share = sigmoid(service.advantage + stream.advantage) * f32(personal)
                call.expected_good = call.prior_trust + share * (chance - call.prior_trust)
            else:
                call.expected_good = f32(0.5) + stream.prior
            if due and personal and service.calls and not call.troubled:
                _compare(service, stream, call, chance)
        if not learning:
            continue

        if due and service.calls:
            lagged = logit - service.bias + service.lagged_bias
            chance, features, hidden = _blended(
                stream.blend, call, lagged, pair, service.lagged, youth
            )
            nudge = BLEND_STEP * call.step_scale * call.influence * (good - chance)
            backward(stream.blend, features, hidden, nudge)
        error = good - sigmoid(logit)
        place_user(users, call, stream.typical_user)
        user = users[call.user]
        user.bias += USER_BIAS_STEP * call.step_scale * error
        step_scale = max(call.step_scale, youth)
        descend(
            user,
            service,
            error,
            USER_FACTOR_STEP * step_scale,
            SERVICE_FACTOR_STEP * step_scale * call.influence,
        )
        _learn_service(service, call, error)
        _learn_pair(pair, call, error)
        stream.calls += _ONE
        rate = max(PRIOR_STEP, _ONE / (stream.calls + f32(2)))
        stream.prior += rate * (good - f32(0.5) - stream.prior)
