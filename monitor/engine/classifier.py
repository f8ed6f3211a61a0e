"""Personal trust: an online logistic classifier with latent factors.

logit = slope * log(objective / expected response time) + biases + factors + pair residual
"""

import math

import numpy as np
import pyarrow as pa

from monitor.engine.kernel import Record, clip, kernel, record, step, uniform
from monitor.engine.model import Model

FACTORS = 8

_SIDE = record(calls="f4", bias="f4", factors=("f4", FACTORS))


class Classifier(Model):
    """Sets the chance, as it stood beforehand, that each call would be good."""

    fields = {
        "users": {"classifier": _SIDE},
        "services": {"classifier": _SIDE},
        "pairs": {"classifier": record(residual="f4")},
        "stream": {"classifier": record(slope="f4")},
    }

    def learn(self, calls: np.ndarray, source: pa.RecordBatch) -> None:
        _learn(calls, *self._parts())

    def predict(self, calls: np.ndarray) -> np.ndarray:
        """The chance of a good call, given each call's objective and expected response time."""
        return _predict(calls, *self._parts())

    def _parts(self) -> list[np.ndarray]:
        return [self.state.tables[table]["classifier"] for table in self.fields]


@step
def _margin(call: Record) -> float:
    margin = call.log_objective - call.expected_log_response_time
    return 0.0 if math.isnan(margin) else clip(margin, -1.0, 1.0)


@step
def _chance(call: Record, user: Record, service: Record, pair: Record, stream: Record) -> float:
    logit = (1 + stream.slope) * _margin(call) + user.bias + service.bias + pair.residual
    for k in range(FACTORS):
        logit += user.factors[k] * service.factors[k]
    return 1 / (1 + math.exp(-logit))


@kernel
def _predict(
    calls: np.ndarray,
    users: np.ndarray,
    services: np.ndarray,
    pairs: np.ndarray,
    streams: np.ndarray,
) -> np.ndarray:
    chances = np.empty(len(calls))
    for i in range(len(calls)):
        call = calls[i]
        chances[i] = _chance(
            call, users[call.user], services[call.service], pairs[call.pair], streams[0]
        )
    return chances


@kernel
def _learn(
    calls: np.ndarray,
    users: np.ndarray,
    services: np.ndarray,
    pairs: np.ndarray,
    streams: np.ndarray,
) -> None:
    stream = streams[0]
    for call in calls:
        user, service, pair = users[call.user], services[call.service], pairs[call.pair]
        if call.relabelled:
            service.calls = service.bias = 0
        call.expected_good = _chance(call, user, service, pair, stream)
        if not (call.succeeded or call.failed):
            continue
        if not user.calls:
            for k in range(FACTORS):
                user.factors[k] = uniform(call.user, k) - 0.5
        user.calls += 1
        service.calls += 1
        error = call.good - call.expected_good
        stream.slope += 0.001 * error * _margin(call)
        user.bias += 0.04 * error
        service.bias += error * call.credibility * max(0.3, 2 / service.calls)
        pair.residual += 0.6 * error
        for k in range(FACTORS):
            own, other = user.factors[k], service.factors[k]
            user.factors[k] += 0.03 * (error * other - 0.002 * own)
            service.factors[k] += 0.15 * call.credibility * (error * own - 0.002 * other)
