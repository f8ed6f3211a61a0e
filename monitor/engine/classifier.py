"""Personal trust: an online logistic classifier with latent factors.

    logit = biases + user factors . service factors + pair residual + blend(recent results,
            the expected response time against the objective, noise)

A choice made now is used for a while. So the blend is trained on the service's state as it was a
few calls ago, and learns how much of a passing spell to believe. A run of results that chance
cannot explain multiplies the steps, so an outage or a recovery shows within a few calls.
"""

import math

import numpy as np
import pyarrow as pa

from monitor.engine.blend import backward, blend_record, forward, is_due
from monitor.engine.factors import descend, place_user, score, side_record, stand_in
from monitor.engine.kernel import Record, clip, f32, kernel, record, sigmoid, step
from monitor.engine.lanes import Lanes
from monitor.engine.model import Model
from monitor.engine.prefetch import prefetch, upcoming

LARGEST_LOGIT = f32(8)
USER_BIAS_STEP, SERVICE_BIAS_STEP, PAIR_STEP = f32(0.012), f32(0.16), f32(0.1)
USER_FACTOR_STEP, SERVICE_FACTOR_STEP, BLEND_STEP = f32(0.03), f32(0.15), f32(0.003)
PAIR_SHARE_STEP, FAST_STEP, SLOW_STEP, PRIOR_STEP = f32(0.12), f32(0.1), f32(0.03), f32(0.001)
# The state that the blend trains on is up to this many of the service's calls old.
LAG_CALLS = 32
# A run's length is the sum of its errors. Past the free length, each unit adds this to a step.
FREE_RUN, RUN_STEP, LARGEST_STEP = f32(3.5), f32(1.0), f32(3)
PAIR_FREE_RUN = f32(2.5)

_ONE = f32(1)
_TREND = record(error="f4", good="f4", failed_lately="f4", failed="f4")
_USER = side_record()


class Classifier(Model):
    """Sets the chance, as it stood beforehand, that each call would be good."""

    fields = {
        "users": {"classifier": _USER},
        "services": {
            "classifier": side_record(
                now=_TREND, lagged=_TREND, lagged_bias="f4", run="f4", until_lag="i2", epoch="u2"
            )
        },
        "pairs": {"classifier": record(calls="u2", epoch="u2", good="f4", residual="f4", run="f4")},
        "stream": {
            "classifier": record(blend=blend_record(14), typical_user=_USER, calls="f4", prior="f4")
        },
    }

    def learn(self, calls: np.ndarray, source: pa.RecordBatch) -> None:
        _pass(calls, *self._parts(), True)

    def predict(self, calls: np.ndarray) -> None:
        """Set the calls' chances without learning, given the factorization's forecasts."""
        _pass(calls, *self._parts(), False)

    def _parts(self) -> list[np.ndarray]:
        return [self.state.tables[table]["classifier"] for table in self.fields]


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
    return sigmoid(logit + correction), features, hidden


@step
def _hurry(side: Record, error: float, free: float) -> float:
    """Extend or restart the run, and return what it adds to the step."""
    side.run = error + (side.run if side.run * error > 0 else f32(0))
    return clip(RUN_STEP * (abs(side.run) - free), f32(0), LARGEST_STEP)


@step
def _forget(service: Record) -> None:
    """What was learned about another objective no longer applies. Pairs notice the new epoch."""
    service.epoch += 1
    service.calls = service.bias = service.run = service.until_lag = 0
    service.factors[:] = 0


@step
def _learn_service(service: Record, call: Record, error: float) -> None:
    weight, trend = call.standing, service.now
    service.calls += _ONE
    rate = SERVICE_BIAS_STEP + f32(2) / service.calls + _hurry(service, weight * error, FREE_RUN)
    service.bias += weight * rate * error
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


@kernel
def _pass(
    calls: np.ndarray,
    users: np.ndarray,
    services: np.ndarray,
    pairs: np.ndarray,
    streams: np.ndarray,
    learning: bool,
) -> None:
    stream = streams[0]
    for position, call in enumerate(calls):
        later = upcoming(calls, position)
        prefetch(services, later.service)
        prefetch(pairs, later.pair)
        service, pair = services[call.service], pairs[call.pair]
        if call.relabelled:
            _forget(service)
        if pair.epoch != service.epoch:
            if learning:
                pair.calls, pair.epoch, pair.good, pair.residual, pair.run = (
                    0,
                    service.epoch,
                    0,
                    0,
                    0,
                )
            else:
                pair = pairs[-1]
        user = stand_in(users, call, stream.typical_user)
        logit = score(user, service) + pair.residual
        youth = f32(10) / (service.calls + f32(10))
        chance, _, _ = _blended(stream.blend, call, logit, pair, service.now, youth)
        call.expected_good = chance if service.calls else f32(0.5) + stream.prior
        if not (learning and (call.succeeded or call.failed)):
            continue

        good = f32(call.good)
        if is_due(stream.blend) and service.calls:
            lagged = logit - service.bias + service.lagged_bias
            chance, features, hidden = _blended(
                stream.blend, call, lagged, pair, service.lagged, youth
            )
            backward(stream.blend, features, hidden, BLEND_STEP * call.standing * (good - chance))
        error = good - sigmoid(logit)
        place_user(users, call, stream.typical_user)
        user = users[call.user]
        user.bias += USER_BIAS_STEP * error
        descend(user, service, error, USER_FACTOR_STEP, SERVICE_FACTOR_STEP * call.standing)
        _learn_service(service, call, error)
        pair.calls = min(pair.calls + 1, 1000)
        pair.good += max(PAIR_SHARE_STEP, _ONE / f32(pair.calls)) * (good + good - _ONE - pair.good)
        pair.residual += (PAIR_STEP + _hurry(pair, error, PAIR_FREE_RUN)) * error
        stream.calls += _ONE
        rate = max(PRIOR_STEP, _ONE / (stream.calls + f32(2)))
        stream.prior += rate * (good - f32(0.5) - stream.prior)
