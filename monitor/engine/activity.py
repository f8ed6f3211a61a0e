"""Plain counts, and the distribution of each service's recent response times."""

import math

import numpy as np
import pyarrow as pa

from monitor.engine.kernel import clip, kernel, record
from monitor.engine.model import Model
from monitor.engine.prefetch import prefetch, upcoming

# Bins of equal width in log time, from 0.1 ms to 15 minutes: each is 18% wider than the last.
BINS = 96
LOG_FASTEST = math.log(1e-4)
BIN_WIDTH = 1 / 6
# The histogram is halved after this many successes, so it describes the last thousand or so.
HALVING_CALLS = 512
THROTTLED = 429


class Activity(Model):
    """Counts every call as one, whatever its weight."""

    fields = {
        "users": {"activity": record(calls="i8", good="i8", last_seen="f8")},
        "services": {
            "activity": record(
                calls="i8",
                good="i8",
                failures="i8",
                throttled="i8",
                caller_errors="i8",
                last_seen="f8",
            ),
            "histogram": record(until_halving="i4", weights=("f4", BINS)),
        },
        "pairs": {"activity": record(last_seen="f8", calls="i8")},
    }

    def learn(self, calls: np.ndarray, source: pa.RecordBatch) -> None:
        state = self.state
        _count(
            calls,
            state.users["activity"],
            state.services["activity"],
            state.pairs["activity"],
            state.services["histogram"],
        )

    def quantiles(self, services: np.ndarray, shares: tuple[float, ...]) -> np.ndarray:
        """A row of response times for each share, NaN for a service that never succeeded."""
        return _quantiles(self.state.services["histogram"], services, np.array(shares))


@kernel
def _count(
    calls: np.ndarray,
    users: np.ndarray,
    services: np.ndarray,
    pairs: np.ndarray,
    histograms: np.ndarray,
) -> None:
    for position, call in enumerate(calls):
        later = upcoming(calls, position)
        prefetch(services, later.service)
        prefetch(pairs, later.pair)
        user, service, pair = users[call.user], services[call.service], pairs[call.pair]
        user.last_seen = service.last_seen = pair.last_seen = call.time
        pair.calls += 1
        user.calls += 1
        user.good += call.good
        service.calls += 1
        service.good += call.good
        service.failures += call.failed
        service.throttled += call.status == THROTTLED
        service.caller_errors += not (call.succeeded or call.failed)
        if call.succeeded:
            histogram = histograms[call.service]
            position = (call.log_response_time - LOG_FASTEST) / BIN_WIDTH
            histogram.weights[int(clip(position, 0, BINS - 1))] += call.weight * call.credibility
            histogram.until_halving -= 1
            if histogram.until_halving < 0:
                histogram.until_halving = HALVING_CALLS
                for number in range(BINS):
                    histogram.weights[number] *= 0.5


@kernel
def _quantiles(histograms: np.ndarray, services: np.ndarray, shares: np.ndarray) -> np.ndarray:
    times = np.full((len(shares), len(services)), np.nan)
    for column in range(len(services)):
        weights = histograms[services[column]].weights
        total = 0.0
        for weight in weights:
            total += weight
        below, row = 0.0, 0
        for number in range(BINS):
            while row < len(shares) and below + weights[number] > shares[row] * total:
                position = number + (shares[row] * total - below) / weights[number]
                times[row, column] = math.exp(LOG_FASTEST + BIN_WIDTH * position)
                row += 1
            below += weights[number]
    return times
