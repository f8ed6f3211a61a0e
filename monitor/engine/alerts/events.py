"""What a detector tells the history: that an alert fires, or that it ends."""

from monitor.engine.kernel import Record, record, step

KINDS = (
    "TrustDrop",
    "LatencyShift",
    "CallsFailing",
    "ServiceSilent",
    "CallerDegraded",
    "ReputationDrop",
    "StreamStopped",
)
(
    TRUST_DROP,
    LATENCY_SHIFT,
    CALLS_FAILING,
    SERVICE_SILENT,
    CALLER_DEGRADED,
    REPUTATION_DROP,
    STREAM_STOPPED,
) = range(len(KINDS))
SERVICE_ALERTS, CALLER_ALERTS = KINDS[:CALLER_DEGRADED], KINDS[CALLER_DEGRADED:STREAM_STOPPED]
"""The kinds whose subject is a service, and those whose subject is a user."""
STREAM_ALERT = KINDS[STREAM_STOPPED]

CAUSES = (None, "failures", "slowness", "refusals", "floor", "silence", "disagreement")
FAILURES, SLOWNESS, REFUSALS, FLOOR, SILENCE, DISAGREEMENT = range(1, len(CAUSES))

RESOLUTIONS = (None, "recovered", "accepted", "reconfigured", "retired", "evicted")
RECOVERED, ACCEPTED, RECONFIGURED, RETIRED, EVICTED = range(1, len(RESOLUTIONS))

FIRING = ("u1", len(KINDS))
"""A subject's field `firing`: for each kind, the cause of its firing alert, or zero."""

EVENT = record(
    time="f8",
    onset="f8",
    before="f8",
    after="f8",
    calls="i8",
    callers="i4",
    services="i4",
    subject="i4",  # a row of the services or the users, by the kind
    user="i4",
    group="i4",
    alternative="i4",  # -1: none
    alternative_trust="f4",
    kind="u1",
    cause="u1",
    resolution="u1",  # zero when it fires
)


@step
def fire(event: Record, subject: Record, kind: int, cause: int) -> None:
    """Begin an event that fires an alert. The detector adds its figures."""
    subject.firing[kind] = cause
    event.kind, event.cause, event.resolution = kind, cause, 0
    event.callers = event.services = 1


@step
def end(event: Record, subject: Record, kind: int, resolution: int) -> int:
    """Write an event that ends an alert. Like a detector, it returns the number written."""
    subject.firing[kind] = 0
    event.kind, event.resolution = kind, resolution
    return 1
