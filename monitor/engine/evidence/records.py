"""The evidence that is kept for each service, user, pair and group, and for the stream."""

from monitor.engine.core.kernel import record
from monitor.engine.evidence.baseline import ODDS_RATIO
from monitor.engine.evidence.blame import BREADTH, CALLERS, PATH
from monitor.engine.evidence.detector import DETECTOR
from monitor.engine.evidence.focus import BROKEN_ROUTE, CUT_PATH, OPERATION
from monitor.engine.evidence.latency import LATENCY, PATH_LATENCY
from monitor.engine.evidence.rate import RATE
from monitor.engine.evidence.refusals import RUN

CROSSING = record(since="f8", calls="i4", below="?")
"""Which side of a line a score is on, and for how long it has been."""

_SUBJECT = {
    "rate": RATE,
    "review_at": "f8",  # when its alerts want to be looked at again, or zero
    "scale": "f4",  # the weight of one independent call
    "silenced": "?",
}

SERVICE = record(
    **_SUBJECT,
    group="i4",
    retired="?",
    unworked="?",  # it has had no more than health checks
    stand_in="?",  # for its group, in the calls that reached no service
    acquitted="i8",  # the numbers of the calls at which an incident was put down to a caller,
    relabelled="i8",  # and at which a setting made its baseline void
    callers=CALLERS,
    refused="i8",  # the calls in the latest unusual runs of refusals,
    refused_at="f8",  # the time of the last of them,
    relented="f8",  # and when a success last ended such a run
    turned_away="f8",  # the time of the latest refusal that counted as a failure
    refusals=RUN,
    floor=CROSSING,
    borrowed="?",  # its baseline is not its own, which was never acceptable
    broken=BROKEN_ROUTE,
    cut=CUT_PATH,
    failed=DETECTOR,
    bad=DETECTOR,
    latency=LATENCY,
    operation=OPERATION,
)
USER = record(
    **_SUBJECT,
    failed=ODDS_RATIO,
    bad=ODDS_RATIO,
    breadth=BREADTH,
    detector=DETECTOR,
    reputation="f4",
    peak="f4",
    discredit=CROSSING,
)
PAIR = record(path=PATH, failed=ODDS_RATIO, bad=ODDS_RATIO, latency=PATH_LATENCY, refusals=RUN)
GROUP = record(
    newest="f8",  # when its latest member was first called
    worked="?",  # one of its services has had more than health checks
    alerting="?",
    best="i4",
    most_usual="f4",
    silenced="?",
    # Of its calls that reached no service.
    gap="f4",
    scale="f4",
    unserved=DETECTOR,
)
STREAM = record(
    number="i8",
    time="f8",
    newest_user="f8",
    services="i4",  # how many rows have had calls
    users="i4",
    swept="i8",
    swept_at="f8",
    review_at="f8",
    silencing="?",
    unsilenced_at="f8",  # when the silences last changed
    # From the settings.
    quiet="f4",
    page_after="f4",
    floor="f4",
    log_ratio="f4",
)
