"""Where a service's bad calls gather: on one operation, or on one caller's path."""

import numpy as np

from monitor.engine.core.kernel import Record, f32, record, step
from monitor.engine.evidence import blame
from monitor.engine.evidence.incident import DETECTED, RECOVERY_SECONDS
from monitor.engine.evidence.rate import GONE_AFTER

# An operation is named if it has this share of the last few bad calls, and half as much of all.
NEARLY_ALL, BAD_CALLS, ALL_CALLS = f32(0.7), f32(8), f32(50)
# A caller with less of a service's calls is too small a part of it for an alert. A main one
# speaks for the service.
LEAST_SHARE = f32(0.05)
# A path is cut after this much evidence on top of being degraded: eight failures at least.
PROVEN = f32(32)

OPERATION = record(name="u8", of_bad="f4", of_all="f4", calls="f4")
BROKEN_ROUTE = record(operation="u8", until="f8")
CUT_PATH = record(
    open="?",
    proven="?",
    user="i4",
    share="f4",
    onset="f8",
    last="f8",  # the time of its last failure
    calls="f8",  # up to then
    failures="f8",
    since="f4",
    evidence="f4",
)
"""The latest path that has failed on its own."""


@step
def follow_operation(leader: Record, call: Record) -> None:
    """Keep the operation that has most of the recent bad calls, by Boyer and Moore's vote."""
    leads = f32(call.operation == leader.name)
    leader.calls = min(leader.calls + f32(1), ALL_CALLS)
    leader.of_all = max(leader.of_all + (leads - leader.of_all) / leader.calls, f32(1e-6))
    if not call.good:
        leader.of_bad += (leads - leader.of_bad) / BAD_CALLS
        if not leads and leader.of_bad < NEARLY_ALL / 2:
            leader.name, leader.of_bad, leader.calls = call.operation, NEARLY_ALL / 2, 0


@step
def is_route_broken(broken: Record, call: Record) -> bool:
    """Take a judged call. A route is broken until it succeeds, or has long had no call."""
    if call.outlying and call.route >= 0:
        broken.operation, broken.until = call.operation, call.time + GONE_AFTER
    elif call.succeeded and call.operation == broken.operation:
        broken.until = 0
    return call.time < broken.until


def operation_of(service: Record) -> np.uint64 | None:
    """The key of the operation's name, if the bad calls are clearly its own."""
    leader, broken = service["operation"], service["broken"]
    is_broken = broken["until"] > 0 and broken["operation"] == leader["name"]
    stands_out = leader["of_bad"] > max(NEARLY_ALL, 0 if is_broken else 2 * leader["of_all"])
    return leader["name"] if stands_out else None


@step
def follow_path(
    service: Record, path: Record, call: Record, chance: float, breadth: Record
) -> bool:
    """Take a judged call, and say whether a path has proved to be cut, or is so no longer."""
    cut = service.cut
    is_apart, was_cut = path.alone and blame.is_degraded(service.callers, path), _is_cut(cut)
    if max(service.failed.level, service.bad.level) >= DETECTED or (
        breadth.proof == blame.PROOF and call.user == cut.user
    ):
        cut.open = cut.proven = False
        return was_cut
    if not cut.open or call.time > cut.last + GONE_AFTER:
        is_minor = path.share >= LEAST_SHARE and not blame.is_main(path)
        if breadth.at_fault or not (is_apart and call.failed and is_minor):
            return False
        if not (cut.proven and call.user == cut.user and call.time < cut.last + RECOVERY_SECONDS):
            cut.user, cut.share, cut.onset, cut.proven = call.user, path.share, call.time, False
            cut.calls = cut.failures = cut.since = cut.evidence = 0
    elif call.user != cut.user:
        return False
    cut.open, cut.since = path.score > 0, cut.since + call.weight
    if call.failed:
        cut.calls, cut.failures = cut.calls + cut.since, cut.failures + call.weight
        cut.last, cut.since = call.time, 0
    if call.representative:
        cut.evidence += blame.path_evidence(call.failed, chance)
    cut.proven |= is_apart and cut.evidence >= PROVEN
    return was_cut != _is_cut(cut)


@step
def _is_cut(cut: Record) -> bool:
    return cut.open and cut.proven
