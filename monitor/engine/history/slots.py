"""The slot that a call counts in, by its outcome and response time, and the sums of slots."""

import math

import numpy as np

from monitor.engine.core.kernel import Record, clip, kernel, record, step
from monitor.engine.model import Columns

# Bins from a microsecond to a day. A bin's middle is within 4.2% of all that it holds, and 1 s is
# an edge, so that a time just under the usual objective never reads as over it.
BINS_A_DECADE, BINS, LOG_FASTEST = 28, 11 * 28, math.log(1e-6)
BIN_WIDTH = math.log(10) / BINS_A_DECADE
QUANTILES = {"p50": 0.5, "p90": 0.9, "p99": 0.99}

# These numbers are stored. The first three describe the minute with the most bad calls.
WORST_MINUTE, WORST_BAD, WORST_JUDGED, FAILED, REFUSED, UNJUDGED, GOOD, SLOW = range(8)
COUNTS = SLOW + 1
"""A row of sums has these columns, and then the bins if percentiles are wanted."""
TIMED_GOOD, TIMED_SLOW, SLOTS = COUNTS, COUNTS + BINS, COUNTS + 2 * BINS

CELL = record(serial="u4", minute="u4", service="i4", slot="i4", weight="f8")


@step
def slot_of(call: Record) -> int:
    if not call.succeeded:
        return FAILED if call.failed else REFUSED if call.refused else UNJUDGED
    if not call.timed:
        return GOOD
    # A time on an edge belongs to the bin below, as one equal to its objective is in time.
    position = (call.log_response_time - LOG_FASTEST) / BIN_WIDTH - 1e-4
    return (TIMED_GOOD if call.good else TIMED_SLOW) + int(clip(position, 0, BINS - 1))


@step
def column_of(slot: int) -> int:
    """The count that a slot belongs to."""
    return slot if slot < TIMED_GOOD else GOOD if slot < TIMED_SLOW else SLOW


@step
def add(sums: np.ndarray, row: int, slot: int, weight: float) -> None:
    sums[row, column_of(slot)] += weight
    if slot >= TIMED_GOOD and sums.shape[1] > COUNTS:
        sums[row, slot if slot < TIMED_SLOW else slot - BINS] += weight


def blank_sums(rows: int, percentiles: bool) -> np.ndarray:
    return np.zeros((rows, COUNTS + BINS * percentiles))


def figures(sums: np.ndarray) -> Columns:
    """Rows of sums as the columns that people read."""
    good, failures, refusals = sums[:, GOOD], sums[:, FAILED], sums[:, REFUSED]
    judged = good + sums[:, SLOW] + failures
    columns = {
        "calls": judged + refusals + sums[:, UNJUDGED],
        "judged": judged,
        "good": good.copy(),
        "failures": failures.copy(),
        "refusals": refusals.copy(),
        "availability": share(judged - failures, judged),
        "good_share": share(good, judged),
    }
    if sums.shape[1] > COUNTS:
        times = _quantiles(sums, np.array(list(QUANTILES.values())))
        columns |= dict(zip(QUANTILES, times, strict=True))
    return columns


def share(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    """NaN where the whole is nothing."""
    return part / np.where(whole > 0, whole, np.nan)


@kernel
def _quantiles(sums: np.ndarray, shares: np.ndarray) -> np.ndarray:
    times = np.full((len(shares), len(sums)), np.nan)
    for row in range(len(sums)):
        total, below, found = 0.0, 0.0, 0
        for number in range(BINS):
            total += sums[row, COUNTS + number]
        for number in range(BINS if total > 0 else 0):
            below += sums[row, COUNTS + number]
            while found < len(shares) and below >= shares[found] * total:
                times[found, row] = math.exp(LOG_FASTEST + BIN_WIDTH * (number + 0.5))
                found += 1
    return times
