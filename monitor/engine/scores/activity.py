"""Plain counts, and the distribution of each service's recent response times."""

import math

import numpy as np
import pyarrow as pa

from monitor.engine.core.binding import Binding
from monitor.engine.core.kernel import Record, clip, kernel, loop, record, step
from monitor.engine.core.prefetch import prefetch, upcoming
from monitor.engine.core.state import State
from monitor.engine.history.slots import QUANTILES, share
from monitor.engine.model import Columns, KernelModel, Metric, columns_of

# Bins of equal width in log time, from 0.1 ms to 15 minutes: each is 18% wider than the last.
BINS = 96
LOG_FASTEST = math.log(1e-4)
BIN_WIDTH = 1 / 6
# The histogram is halved after this many successes, so it describes the last thousand or so.
HALVING_CALLS = 512
# Each bin knows where in it its fastest and slowest calls lay, from 1 to this, or 0 if it does not.
# So a steady 990 ms is not spread over a bin that reaches past 1 s.
PLACES = 255
THROTTLED = 429


class Activity(KernelModel):
    """`activity` counts every call as one, and `totals` by its weight."""

    fields = {
        "users": {
            "activity": record(calls="i8", good="i8", last_seen="f8"),
            "totals": record(judged="f8", good="f8"),
        },
        "services": {
            "totals": record(calls="f8", judged="f8", failures="f8", refusals="f8"),
            "activity": record(
                calls="i8",
                good="i8",
                failures="i8",
                throttled="i8",
                caller_errors="i8",
                cancelled="i8",
                unjudged="i8",  # callers' errors, early cancellations and health checks
                last_seen="f8",
            ),
            "histogram": record(until_halving="i4", weights=("f4", BINS), edges=("u1", 2 * BINS)),
        },
        "groups": {"totals": record(judged="f8", failures="f8")},
        "pairs": {"activity": record(last_seen="f8", calls="i8")},
    }
    metrics = (
        Metric("calls_total", "calls", "Calls learned."),
        Metric("failures_total", "failures", "Calls that failed."),
        Metric("throttled_total", "throttled", "Calls answered with status 429."),
        Metric("cancelled_total", "cancelled", "Calls that the caller gave up on."),
        Metric("unjudged_total", "unjudged", "Calls that were neither good nor bad."),
        Metric("weighted_judged_total", "weighted_judged", "Good and bad calls, by weight."),
        Metric("weighted_failures_total", "weighted_failures", "Calls that failed, by weight."),
    )

    def bind(self, state: State) -> Binding:
        return state.bind(
            _count,
            lambda: (
                state.users["activity"],
                state.services["activity"],
                state.pairs["activity"],
                state.services["histogram"],
                state.users["totals"],
                state.services["totals"],
                state.groups["totals"],
            ),
        )

    def group_totals(self) -> pa.Table:
        """Each group's judged and failed calls so far. One that found no upstream has failed."""
        groups = self.state.groups
        rows = np.flatnonzero(groups["totals"]["judged"])
        names = pa.array(groups.texts["name"][rows], pa.string())
        return pa.table({"group": names} | columns_of(groups["totals"], rows))

    def service_columns(self, rows: np.ndarray) -> Columns:
        services = self.state.services
        totals, shares = services["totals"][rows], np.array(list(QUANTILES.values()))
        return {
            **columns_of(services["activity"], rows),
            **{f"weighted_{name}": totals[name] for name in totals.dtype.names or ()},
            "failure_share": share(totals["failures"], totals["judged"]),
            **dict(zip(QUANTILES, _quantiles(services["histogram"], rows, shares), strict=True)),
        }

    def user_columns(self, rows: np.ndarray) -> Columns:
        totals = self.state.users["totals"][rows]
        return columns_of(self.state.users["activity"], rows) | {
            "weighted_judged": totals["judged"],
            "good_share": share(totals["good"], totals["judged"]),
        }


@loop
def _count(
    users: np.ndarray,
    services: np.ndarray,
    pairs: np.ndarray,
    histograms: np.ndarray,
    user_totals: np.ndarray,
    service_totals: np.ndarray,
    group_totals: np.ndarray,
    calls: np.ndarray,
) -> None:
    for position, call in enumerate(calls):
        later = upcoming(calls, position)
        prefetch(services, later.service)
        prefetch(pairs, later.pair)
        prefetch(service_totals, later.service)
        if later.timed:
            histogram, number = histograms[later.service], int(_position(later.log_response_time))
            prefetch(histogram.weights, number)
            prefetch(histogram.edges, 2 * number)
        user, service, pair = users[call.user], services[call.service], pairs[call.pair]
        time = call.time - call.age
        user.last_seen = min(max(user.last_seen, time), call.time)
        service.last_seen = min(max(service.last_seen, time), call.time)
        pair.last_seen = min(max(pair.last_seen, time), call.time)
        judged = call.succeeded or call.failed
        user_totals[call.user].judged += call.weight * judged
        user_totals[call.user].good += call.weight * call.good
        totals, group = service_totals[call.service], group_totals[call.group]
        totals.calls += call.weight
        totals.judged += call.weight * judged
        totals.failures += call.weight * call.failed
        totals.refusals += call.weight * call.refused
        group.judged += call.weight * (judged | call.no_upstream)
        group.failures += call.weight * (call.failed | call.no_upstream)
        pair.calls += 1
        user.calls += 1
        user.good += call.good
        service.calls += 1
        service.good += call.good
        service.failures += call.failed
        service.throttled += call.status == THROTTLED
        service.caller_errors += call.refused
        service.cancelled += call.cancelled
        service.unjudged += not judged
        if call.timed and not call.superseded:
            _add(histograms[call.service], call.log_response_time, call.weight * call.belief)


@step
def _position(log_time: float) -> float:
    return clip((log_time - LOG_FASTEST) / BIN_WIDTH, 0, BINS - 1)


@step
def _add(histogram: Record, log_time: float, weight: float) -> None:
    position = _position(log_time)
    number, edges = int(position), histogram.edges
    place = 1 + int((position - number) * PLACES)
    histogram.weights[number] += weight
    edges[2 * number] = min(edges[2 * number] or PLACES, place)
    edges[2 * number + 1] = max(edges[2 * number + 1], place)
    histogram.until_halving -= 1
    if histogram.until_halving < 0:
        histogram.until_halving = HALVING_CALLS
        for number in range(BINS):
            histogram.weights[number] *= 0.5
            # They close in, until calls push them out again.
            inward = (edges[2 * number + 1] - edges[2 * number]) // 4
            edges[2 * number] += inward
            edges[2 * number + 1] -= inward


@kernel
def _quantiles(histograms: np.ndarray, services: np.ndarray, shares: np.ndarray) -> np.ndarray:
    times = np.full((len(shares), len(services)), np.nan)
    for column in range(len(services)):
        weights, edges = histograms[services[column]].weights, histograms[services[column]].edges
        total = 0.0
        for weight in weights:
            total += weight
        below, row = 0.0, 0
        for number in range(BINS):
            while row < len(shares) and below + weights[number] > shares[row] * total:
                low, high = edges[2 * number] or 1, edges[2 * number + 1] or PLACES
                within = (shares[row] * total - below) / weights[number]
                position = number + (low - 1 + within * (high - low)) / PLACES
                times[row, column] = math.exp(LOG_FASTEST + BIN_WIDTH * position)
                row += 1
            below += weights[number]
    return times
