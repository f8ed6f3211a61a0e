"""Predicted response time and throughput: matrix factorization by SGD, on logarithms.

    log value = biases + user factors . service factors + blend(the pair's own history, noise)

Both parts aim at the median, since a few calls take a hundred times as long as the rest: errors
are clipped, and the blend minimizes absolute error. Steps shrink as a row gains history, and what
a service learns from a call is weighted by the user's influence.
"""

import math
from functools import partial

import numpy as np

from monitor.engine.core.kernel import Record, clip, f32, loop, record, step
from monitor.engine.core.prefetch import prefetch, upcoming
from monitor.engine.core.state import State
from monitor.engine.model import Model
from monitor.engine.scores.blend import backward, blend_record, forward, is_due
from monitor.engine.scores.factors import (
    TYPICAL_STEP,
    descend,
    place_user,
    score,
    side_record,
    stand_in,
)
from monitor.inputs.call_columns import CallColumns
from monitor.settings import Settings

# All in natural logarithms: an error of 0.5 is a factor of 1.6.
LARGEST_ERROR = f32(0.5)
LARGEST_FEATURE = f32(2)
EXACT_ENOUGH = f32(0.05)
# A pair's usual value follows a fall further than a rise, because most outliers are slow calls.
PAIR_FALL, PAIR_RISE = f32(0.9), f32(0.3)
# The steps that remain when a row has a long history.
USER_BIAS_STEP, SERVICE_BIAS_STEP, PAIR_STEP = f32(0.0075), f32(0.054), f32(0.15)
USER_FACTOR_STEP, SERVICE_FACTOR_STEP, BLEND_STEP = f32(0.02), f32(0.15), f32(0.002)
NOISE_STEP, MEAN_STEP = f32(0.01), f32(0.0001)
# Errors that keep one sign mean that the service has moved, and raise its step_scale up to this.
DRIFT_STEP, DRIFT_SCALE = f32(0.1), f32(4)
# Factor steps start this many times larger, and are half way down after this many calls.
USER_EAGERNESS, USER_EAGER_CALLS = f32(5), f32(1000)
SERVICE_EAGERNESS, SERVICE_EAGER_CALLS = f32(3), f32(50)

_ONE = f32(1)
_SIDE = side_record(noise="f4", drift="f4")
_MEASURES = ("response_time", "throughput")


class Factorization(Model):
    """Sets each call's expected response time, and how noisy its user and its service are."""

    fields = {
        "users": dict.fromkeys(_MEASURES, _SIDE),
        "services": dict.fromkeys(_MEASURES, _SIDE),
        "pairs": dict.fromkeys(
            _MEASURES, record(calls="f4", usual="f4", residual="f4", noise="f4")
        ),
        "stream": dict.fromkeys(
            _MEASURES,
            record(
                blend=blend_record(11),
                typical_user=_SIDE,
                calls="f4",
                mean="f4",
                least="f4",
                most="f4",
            ),
        ),
    }

    def __init__(self, state: State, settings: Settings) -> None:
        super().__init__(state, settings)
        self._times, self._throughputs = (
            state.bind(_pass, partial(self._tables, measure)) for measure in _MEASURES
        )

    def learn(self, calls: np.ndarray, source: CallColumns) -> None:
        self._times.run(True, calls)
        if "throughput" in source.columns:
            self._throughputs.run(True, calls)

    def predict(self, calls: np.ndarray) -> None:
        """Set the calls' forecasts without learning: NaN for a measure that no call ever had."""
        self._times.run(False, calls)
        self._throughputs.run(False, calls)

    def _tables(self, measure: str) -> tuple:
        parts = (self.state.tables[table][measure] for table in self.fields)
        return *parts, measure == "throughput"


@step
def bounded(difference: float) -> float:
    return clip(difference, -LARGEST_FEATURE, LARGEST_FEATURE)


@step
def _learn_factors(
    user: Record, service: Record, miss: float, influence: float, step_scale: float
) -> None:
    error = clip(miss, -LARGEST_ERROR, LARGEST_ERROR)
    user.bias += (USER_BIAS_STEP + _ONE / (user.calls + f32(10))) * error
    service.bias += influence * (
        SERVICE_BIAS_STEP * step_scale * error + clip(miss, -_ONE, _ONE) * f32(1.8) / service.calls
    )
    user_youth = USER_EAGER_CALLS / (USER_EAGER_CALLS + user.calls)
    service_youth = SERVICE_EAGER_CALLS / (SERVICE_EAGER_CALLS + service.calls)
    descend(
        user,
        service,
        error,
        USER_FACTOR_STEP * (_ONE + USER_EAGERNESS * user_youth),
        SERVICE_FACTOR_STEP
        * (min(step_scale, _ONE) + SERVICE_EAGERNESS * service_youth)
        * influence,
    )


@step
def _learn_pair(pair: Record, value: float, miss: float, step_scale: float) -> None:
    pair.calls += _ONE
    rate = max(PAIR_STEP * max(step_scale, pair.noise * pair.noise), _ONE / pair.calls)
    # Until the third call there is no telling which one is the outlier.
    slack = _ONE if pair.calls > 2 else f32(1000)
    change = value - pair.usual
    pair.noise += rate * (min(abs(change), _ONE) * f32(pair.calls > 1) - pair.noise)
    pair.usual += rate * clip(change, -PAIR_FALL * slack, PAIR_RISE * slack)
    pair.residual += rate * clip(
        bounded(miss) - pair.residual, -PAIR_FALL * slack, PAIR_RISE * slack
    )


@loop
def _pass(
    users: np.ndarray,
    services: np.ndarray,
    pairs: np.ndarray,
    streams: np.ndarray,
    of_throughput: bool,
    learning: bool,
    calls: np.ndarray,
) -> None:
    stream = streams[0]
    if not (learning or stream.calls):
        for call in calls:
            if of_throughput:
                call.expected_log_throughput = np.nan
            else:
                call.expected_log_response_time = np.nan
        return
    for position, call in enumerate(calls):
        later = upcoming(calls, position)
        prefetch(services, later.service)
        prefetch(pairs, later.pair)
        service, pair = services[call.service], pairs[call.pair]
        user = stand_in(users, call, stream.typical_user)
        base = score(user, service) if service.calls else stream.mean
        known = pair.calls / (pair.calls + f32(2))
        own = bounded(pair.usual - base) * f32(pair.calls > 0)
        features = (
            _ONE,
            known,
            own,
            own * known,
            own * pair.noise,
            pair.residual * known,
            pair.noise,
            user.noise + user.noise,
            service.noise + service.noise,
            f32(10) / (service.calls + f32(10)),
            bounded(f32(0.4) * (base - stream.mean)),
        )
        correction, hidden = forward(stream.blend, features)
        forecast = clip(base + own * known + bounded(correction), stream.least, stream.most)
        if of_throughput:
            call.expected_log_throughput, value = forecast, call.log_throughput
        else:
            call.expected_log_response_time, value = forecast, call.log_response_time
            call.user_noise, call.service_noise = user.noise, service.noise
        if not (learning and call.representative) or math.isnan(value):
            continue

        users[call.user].noise = user.noise  # a newcomer is not to be taken for a steady one
        place_user(users, call, stream.typical_user)
        user = users[call.user]
        stream.least = min(stream.least, value) if stream.calls else value
        stream.most = max(stream.most, value) if stream.calls else value
        stream.calls += _ONE
        stream.mean += max(MEAN_STEP, _ONE / stream.calls) * (value - stream.mean)
        service.calls += _ONE
        if service.calls == 1:
            service.bias = value - user.bias
            _learn_pair(pair, value, f32(0), _ONE)
            continue
        error = value - forecast
        if is_due(stream.blend):
            nudge = (
                BLEND_STEP
                * call.step_scale
                * call.influence
                * clip(error / EXACT_ENOUGH, -_ONE, _ONE)
            )
            backward(stream.blend, features, hidden, nudge)
        service.drift += DRIFT_STEP * call.influence * (clip(error, -_ONE, _ONE) - service.drift)
        step_scale = max(call.step_scale, DRIFT_SCALE * service.drift * service.drift)
        _learn_factors(user, service, value - base, call.influence, step_scale)
        _learn_pair(pair, value, value - base, step_scale)
        noise = min(abs(error), _ONE)
        user.noise += NOISE_STEP * (noise - user.noise)
        typical = stream.typical_user
        typical.noise += TYPICAL_STEP * call.influence * (noise - typical.noise)
        service.noise += (
            call.influence * max(NOISE_STEP, _ONE / service.calls) * (noise - service.noise)
        )
