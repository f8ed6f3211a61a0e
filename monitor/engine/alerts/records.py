"""What the detectors keep for each service, user, pair and group, and for the stream."""

from monitor.engine.alerts.events import FIRING
from monitor.engine.alerts.watch import WATCH
from monitor.engine.kernel import Record, clip, record, step

# One call stands for at most this many seconds, so a long wait alone is no evidence.
SHORTEST_GAP, LONGEST_GAP = 0.001, 60.0
PACE_CALLS = 32

PACE = record(calls="i8", last="f8", gap="f8")
"""How often something is called."""

SERVICE = record(
    pace=PACE,
    firing=FIRING,
    retired="?",
    outdated="?",  # its TrustDrop outlived the objective that it was judged by
    statuses="u4",  # a checksum of the settings that say which statuses fail
    group="i4",
    trust="f4",
    low="f4",
    silence=record(number="i8", others="f4", longest="f4", born="f8"),
    sampling=record(heaviest="f4", weight="f4", credibility="f4"),
    level="f4",
    main=record(user="i4", lead="i4"),
    rival=record(user="i4", odds="f4", absent="i4", excused="?"),
    excused_share="f4",
    drop=WATCH,
    failing=WATCH,
    latency=record(
        pace=PACE, level="f4", spread="f4", samples="f4", usual_sum="f8", sum="f8", watch=WATCH
    ),
    refusal=record(since="f8", calls="i8", user="i4", successes="i4"),
    floor=record(since="f8", first="i8", calls="i8", callers="i4"),
)

USER = record(
    pace=PACE,
    firing=FIRING,
    lean="f4",
    information="f4",
    watch=WATCH,
    reputation=record(since="f8", first="i8", calls="i8", services="i4", peak="f4"),
)

PAIR = record(
    number="i8",  # of its latest call in the stream
    sampled="i8",  # likewise, of the latest whose response time was looked at
    lean="f4",
    information="f4",
    odds="f4",
    latency="f4",
    refusal_share="f4",
    answers="u2",
    refusals="u2",  # in a row
    samples="u2",
    bad="u1",  # a bit for each of its last two calls
    failed="u1",
    slow="?",
    charged="?",  # counted as ailing in its user's episode
    degraded="?",
    refused="?",
)

GROUP = record(swept="i8", leaders=("i4", 3))

STREAM = record(number="i8", time="f8", services="i4", swept="i8", swept_at="f8")


@step
def keep_pace(pace: Record, time: float) -> float:
    """Count a call, and return the seconds that it stands for."""
    if pace.calls:
        # One long pause must not pass for the usual pace.
        waited = min(time - pace.last, 10 * pace.gap + LONGEST_GAP)
        pace.gap += (waited - pace.gap) / min(pace.calls, PACE_CALLS)
    pace.calls += 1
    pace.last = time
    return usual_gap(pace)


@step
def usual_gap(pace: Record) -> float:
    return clip(pace.gap, SHORTEST_GAP, LONGEST_GAP)
