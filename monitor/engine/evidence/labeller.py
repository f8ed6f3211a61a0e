"""Whether a call is good: it succeeded, and the fuzzy rules trust it against its objective.

An objective is configured for an operation, a service, a group or everyone, or else is learned.
"""

import math
import zlib

import numpy as np

from monitor.engine.admission import UNGROUPED_ROW
from monitor.engine.core.kernel import Record, loop, record, step
from monitor.engine.core.prefetch import prefetch, upcoming
from monitor.engine.core.state import State
from monitor.engine.evidence import breakdown, objectives, operations
from monitor.engine.evidence.durations import DEFAULT_OBJECTIVE
from monitor.engine.evidence.fuzzy import FuzzyRules
from monitor.engine.evidence.objectives import Configured
from monitor.engine.evidence.routes import Routes
from monitor.engine.evidence.timing import SMALLEST
from monitor.engine.model import Columns, Metric, Model
from monitor.inputs.call_columns import CallColumns
from monitor.inputs.validation import outcomes
from monitor.settings import Settings
from monitor.settings.inputs import InputsSettings

# A service has moved to a group with another objective after this many calls in a row there. One
# that roams between groups is judged by each call's group, and keeps its history.
MOVING_CALLS = 100
STATUS_BITS = 64

_OBJECTIVE = record(
    response_time="f8",  # as configured, or the default
    throughput="f8",
    is_set="?",
    labels=("u4", 3),  # checksums of the rules, for each way of giving throughput
    statuses="u8",  # a bit for those that it has answered
    outcomes="u4",  # a checksum of what those count as
    outcomes_under="u4",  # the settings for which that was worked out
    group="i4",
    away="u1",
    roams="?",
)


class Labeller(Model):
    """Settles each call's group, objective, outcome and label."""

    fields = operations.FIELDS | {
        "services": operations.FIELDS["services"] | {"objective": _OBJECTIVE}
    }
    texts = operations.TEXTS
    metrics = (Metric("objective_seconds", "objective", "The longest good response time."),)

    def __init__(self, state: State, settings: Settings) -> None:
        super().__init__(state, settings)
        configured = objectives.tabulate(settings.objectives)
        self._fuzzy = FuzzyRules(settings.labels)
        self._fuzzy.report_problems()
        checksums = self._fuzzy.checksums(), _outcome_checksums(settings.inputs)
        self._configure = state.bind(
            _configure,
            lambda: (
                state.services["key"],
                state.services["group"],
                state.services["objective"],
                state.groups["key"],
                configured,
                *checksums,
            ),
        )
        self._routes = Routes(state, configured, settings.limits.operations)

    def learn(self, calls: np.ndarray, source: CallColumns) -> None:
        limits, shortfalls = np.empty((len(calls), 2)), np.zeros((len(calls), 2))
        self._configure.run(calls, limits, shortfalls)
        self._routes.judge(calls, source, limits, shortfalls)
        self._routes.count(calls, self._fuzzy.label(calls, shortfalls))

    def service_columns(self, rows: np.ndarray) -> Columns:
        throughput = self.state.services["objective"]["throughput"][rows]
        return breakdown.objectives(self.state, rows) | {
            "throughput_objective": np.where(throughput, throughput, np.nan)
        }


def _outcome_checksums(settings: InputsSettings) -> np.ndarray:
    """A checksum of what the statuses of each bit count as, and last one of them all."""
    table = outcomes(settings.failure_statuses, settings.success_statuses)
    parts = [table[bit::STATUS_BITS] for bit in range(STATUS_BITS)] + [table]
    return np.array([zlib.crc32(part.tobytes(), bit) for bit, part in enumerate(parts)], np.uint32)


@step
def _has_settled(objective: Record, group: int) -> bool:
    """Whether another objective is the service's own now, or only that of a group it visits."""
    if group == objective.group or objective.group == UNGROUPED_ROW:
        return True
    objective.away += 1
    return objective.away >= MOVING_CALLS


@step
def _is_reclassified(objective: Record, status: int, checksums: np.ndarray) -> bool:
    """Whether the settings have changed what a status that the service has answered counts as."""
    before = objective.outcomes
    if objective.outcomes_under != checksums[-1]:
        objective.outcomes_under, objective.outcomes = checksums[-1], 0
        for bit in range(STATUS_BITS):
            objective.outcomes ^= checksums[bit] * (np.int64(objective.statuses) >> bit & 1)
    changed, mark = objective.outcomes != before, np.uint64(1) << np.uint64(status % STATUS_BITS)
    if status >= 0 and not objective.statuses & mark:
        objective.statuses |= mark
        objective.outcomes ^= checksums[status % STATUS_BITS]
    return changed


@loop
def _configure(
    service_keys: np.ndarray,
    service_groups: np.ndarray,
    services: np.ndarray,
    group_keys: np.ndarray,
    configured: Configured,
    labels: np.ndarray,
    checksums: np.ndarray,
    calls: np.ndarray,
    limits: np.ndarray,
    shortfalls: np.ndarray,
) -> None:
    """Write the configured response time and first token, or zeros, and the shortfalls so far."""
    for i in range(len(calls)):
        call = calls[i]
        prefetch(services, upcoming(calls, i).service)
        if call.group >= 0:
            service_groups[call.service] = call.group
        call.group, objective = service_groups[call.service], services[call.service]
        wanted, throughput, limits[i, 1] = objectives.for_service(
            configured, service_keys[call.service], group_keys[call.group]
        )
        response_time = wanted or DEFAULT_OBJECTIVE

        call.reclassified = _is_reclassified(objective, call.status, checksums)
        way = 0 if math.isnan(call.throughput) else 1 + (throughput > 0)
        call.relabelled = objective.labels[way] > 0 and objective.labels[way] != labels[way]
        if call.relabelled:  # once is enough, however else its calls come
            objective.labels[0] = objective.labels[1] = objective.labels[2] = 0
        objective.labels[way] = labels[way]

        moved = response_time != objective.response_time
        differs = moved or throughput != objective.throughput
        if not differs or _has_settled(objective, call.group):
            objective.roams |= objective.away > 0 and call.group == objective.group
            objective.group, objective.away, objective.is_set = call.group, 0, wanted > 0
            if differs:
                matters = moved or objective.labels[1] or objective.labels[2]
                call.relabelled |= bool(matters) and objective.response_time > 0
                objective.roams = False
                objective.response_time, objective.throughput = response_time, throughput
        elif not objective.roams:  # it may be moving, and its baselines are for the old objective
            wanted, throughput = objective.response_time * objective.is_set, objective.throughput
        limits[i, 0] = wanted

        if call.no_upstream:
            call.failed = False
        call.timed = call.succeeded and not math.isnan(call.response_time)
        call.log_response_time = call.log_throughput = np.nan
        if call.timed:
            call.log_response_time = math.log(np.float32(max(call.response_time, SMALLEST)))
            if not math.isnan(call.throughput):
                call.log_throughput = math.log(np.float32(max(call.throughput, SMALLEST)))
                shortfalls[i, 1] = throughput / max(call.throughput, SMALLEST)
