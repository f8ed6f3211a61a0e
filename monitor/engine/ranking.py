"""Ranks within groups that do not flap.

Services are ordered by the grade of their lower bound, and within a grade by speed. A grade, or
the speed that counts, moves only when the live value has clearly left it.
"""

import math

import numpy as np
import pyarrow as pa

from monitor.engine.kernel import kernel, record, step
from monitor.engine.model import Model

# Lower bounds this close are a near tie. A grade holds until `low` is a margin outside it.
GRADE_WIDTH, GRADE_MARGIN = 0.025, 0.015
# In log time: a service must become about 10% faster or slower for that to count.
SPEED_MARGIN = 0.1
SPEED_CALLS = 100.0


class Ranking(Model):
    """Keeps each service's grade and typical response time."""

    fields = {
        "services": {
            "ranking": record(grade="i4", successes="f4", log_time="f4", counted_log_time="f4")
        }
    }

    def learn(self, calls: np.ndarray, source: pa.RecordBatch) -> None:
        _learn(calls, self.state.services["ranking"])

    def of(self, services: np.ndarray, low: np.ndarray) -> np.ndarray:
        """The rank of these rows, given their lower bounds now."""
        table = self.state.services
        ranking = table["ranking"]
        speed = np.where(
            ranking["successes"][services], ranking["counted_log_time"][services], np.inf
        )
        grades = _grades(ranking, services, low)
        return rank_within(table["group"][services], grades, speed, -low, table["key"][services])

    def response_times(self, services: np.ndarray) -> np.ndarray:
        """The geometric mean of each service's recent successes, or NaN."""
        ranking = self.state.services["ranking"]
        times = np.exp(ranking["log_time"][services], dtype=float)
        return np.where(ranking["successes"][services], times, np.nan)


def rank_within(groups: np.ndarray, *criteria: np.ndarray) -> np.ndarray:
    """Number each group's members from 1, lowest first by each criterion in turn."""
    order = np.lexsort((*reversed(criteria), groups))
    ordered = groups[order]
    ranks = np.empty(len(groups), np.int64)
    ranks[order] = np.arange(1, len(groups) + 1) - np.searchsorted(ordered, ordered)
    return ranks


@step
def _regrade(grade: int, low: float) -> int:
    """Grade 0 is the best."""
    distrust = 1 - low
    holds = abs(distrust - (grade + 0.5) * GRADE_WIDTH) <= GRADE_WIDTH / 2 + GRADE_MARGIN
    return grade if holds else math.floor(distrust / GRADE_WIDTH)


@kernel
def _grades(services: np.ndarray, rows: np.ndarray, low: np.ndarray) -> np.ndarray:
    grades = np.empty(len(rows), np.int64)
    for i in range(len(rows)):
        grades[i] = _regrade(services[rows[i]].grade, low[i])
    return grades


@kernel
def _learn(calls: np.ndarray, services: np.ndarray) -> None:
    for call in calls:
        service = services[call.service]
        service.grade = _regrade(service.grade, call.low)
        if call.succeeded:
            first = service.successes == 0
            service.successes = min(service.successes + call.credibility, SPEED_CALLS)
            rate = call.credibility / service.successes
            service.log_time += rate * (call.log_response_time - service.log_time)
            if first or abs(service.log_time - service.counted_log_time) > SPEED_MARGIN:
                service.counted_log_time = service.log_time
