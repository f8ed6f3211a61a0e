"""Predicted response time and throughput: matrix factorization by SGD, on logarithms.

    log value = mean + user bias + service bias + user factors . service factors + pair residual

Errors are clipped, since response times have heavy tails, and steps shrink as a row gains history.
What a service learns from a call is weighted by the call's credibility.
"""

import math

import numpy as np
import pyarrow as pa

from monitor.engine.kernel import Record, clip, kernel, record, step, uniform
from monitor.engine.model import Model

FACTORS = 8
LARGEST_ERROR = 0.5

_SIDE = record(calls="f4", bias="f4", factors=("f4", FACTORS))
_MEASURES = ("response_time", "throughput")


class Factorization(Model):
    """Sets each call's expected response time."""

    fields = {
        "users": dict.fromkeys(_MEASURES, _SIDE),
        "services": dict.fromkeys(_MEASURES, _SIDE),
        "pairs": dict.fromkeys(_MEASURES, record(residual="f4")),
        "stream": dict.fromkeys(_MEASURES, record(calls="f4", mean="f4", error="f4")),
    }

    def learn(self, calls: np.ndarray, source: pa.RecordBatch) -> None:
        calls["expected_log_response_time"] = _learn(
            calls, calls["log_response_time"].copy(), *self._parts("response_time")
        )
        if "throughput" in source.schema.names:
            _learn(calls, calls["log_throughput"].copy(), *self._parts("throughput"))

    def predict(self, measure: str, calls: np.ndarray) -> np.ndarray:
        """The logarithm of a measure for each call's user and service; NaN if none was seen."""
        if not self.state.stream[measure]["calls"][0]:
            return np.full(len(calls), np.nan)
        return _predict(calls, *self._parts(measure))

    def error(self, measure: str) -> float:
        """The recent mean absolute error of the forecasts, in natural logarithms."""
        return float(self.state.stream[measure]["error"][0])

    def _parts(self, measure: str) -> list[np.ndarray]:
        return [self.state.tables[table][measure] for table in self.fields]


@step
def _forecast(user: Record, service: Record, pair: Record, stream: Record) -> float:
    value = user.bias + pair.residual + (service.bias if service.calls else stream.mean)
    for k in range(FACTORS):
        value += user.factors[k] * service.factors[k]
    return value


@kernel
def _predict(
    calls: np.ndarray,
    users: np.ndarray,
    services: np.ndarray,
    pairs: np.ndarray,
    streams: np.ndarray,
) -> np.ndarray:
    values = np.empty(len(calls))
    for i in range(len(calls)):
        call = calls[i]
        values[i] = _forecast(
            users[call.user], services[call.service], pairs[call.pair], streams[0]
        )
    return values


@kernel
def _learn(
    calls: np.ndarray,
    values: np.ndarray,
    users: np.ndarray,
    services: np.ndarray,
    pairs: np.ndarray,
    streams: np.ndarray,
) -> np.ndarray:
    stream = streams[0]
    forecasts = np.empty(len(calls), np.float32)
    for i in range(len(calls)):
        call = calls[i]
        user, service, pair = users[call.user], services[call.service], pairs[call.pair]
        forecasts[i] = _forecast(user, service, pair, stream)
        if math.isnan(values[i]):
            continue
        error = values[i] - forecasts[i]
        stream.calls = min(stream.calls + 1, 10_000)
        stream.mean += (values[i] - stream.mean) / stream.calls
        stream.error += (abs(error) - stream.error) / stream.calls
        if not user.calls:
            for k in range(FACTORS):
                user.factors[k] = 0.4 * (uniform(call.user, k) - 0.5)
        user.calls += 1
        service.calls += 1
        if service.calls == 1:
            service.bias = values[i] - user.bias
            continue
        error = clip(error, -LARGEST_ERROR, LARGEST_ERROR)
        user.bias += error * max(0.02, 1 / (user.calls + 3))
        service.bias += error * call.credibility * max(0.1, 1 / service.calls)
        pair.residual += 0.3 * error
        for k in range(FACTORS):
            own, other = user.factors[k], service.factors[k]
            user.factors[k] += 0.02 * (error * other - 0.002 * own)
            service.factors[k] += 0.1 * call.credibility * (error * own - 0.002 * other)
    return forecasts
