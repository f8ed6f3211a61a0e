"""What the detectors keep for each service, user, pair and group, and for the stream."""

from monitor.engine.alerts.events import FIRING
from monitor.engine.alerts.watch import WATCH
from monitor.engine.kernel import Record, clip, f32, record, step

# One call stands for at most this many seconds, so a long wait alone is no evidence.
SHORTEST_GAP, LONGEST_GAP = f32(0.001), f32(60)
PACE_CALLS = 32

PACE = record(last="f8", gap="f4", calls="i4")
"""How often something is called. `calls` stops at `PACE_CALLS`."""
SPELL = record(since="f8", first="i8", calls="i4", witnesses="i4")
"""The calls since a score crossed a line."""

SERVICE = record(
    pace=PACE,
    silence=record(number="i8", born="f8", longest="f8", others="f4"),
    firing=FIRING,
    retired="?",
    statuses="u4",  # a checksum of the settings that say which statuses fail
    group="i4",
    trust="f4",
    low="f4",
    level="f4",
    excused_share="f4",
    sampling=record(heaviest="f4", weight="f4", credibility="f4"),
    main=record(user="i4", lead="i4"),
    rival=record(user="i4", odds="f4", absent="i2", excused="?"),
    refusal=record(since="f8", user="i4", calls="i4", successes="i2", watched="?"),
    drop=WATCH,
    latency=record(
        pace=PACE, level="f4", spread="f4", samples="f4", usual_sum="f4", sum="f4", watch=WATCH
    ),
)
"""What nearly every call reads."""

RARE = record(failing=WATCH, floor=SPELL, outdated="?")
"""The rest of a service. `outdated`: its firing `TrustDrop` was judged by another objective."""

USER = record(
    pace=PACE,
    firing=FIRING,
    lean="f4",
    information="f4",
    switches="i4",
    last_bad="i4",
    peak="f4",
    spell=SPELL,
    watch=WATCH,
)

PAIR = record(
    number="i8",  # of its latest judged call in the stream
    lean="f4",
    information="f4",
    odds="f4",
    latency="f4",
    samples="u2",
    sampled_in="u2",  # a tag of the latency episode in which it was last counted
    answers="u2",
    refusals="u2",  # among the answers
    run="u1",  # the latest refusals in a row
    bad="u1",  # a bit for each of its last two calls
    failed="u1",
    slow="?",
    charged="?",  # counted as ailing in its user's episode
    degraded="?",
    refused="?",
)

GROUP = record(swept="i8", leaders=("i4", 3))

STREAM = record(number="i8", services="i4", swept="i8", swept_at="f8")


@step
def pace_step(pace: Record) -> float:
    """The weight of the latest gap in the mean."""
    return f32(1 / PACE_CALLS) if pace.calls == PACE_CALLS else f32(1) / f32(pace.calls)


@step
def keep_pace(pace: Record, time: float) -> float:
    """Count a call, and return the seconds that it stands for."""
    if pace.calls:
        # One long pause must not pass for the usual pace.
        waited = min(f32(time - pace.last), f32(10) * pace.gap + LONGEST_GAP)
        pace.gap += (waited - pace.gap) * pace_step(pace)
    pace.calls, pace.last = min(pace.calls + 1, PACE_CALLS), time
    return usual_gap(pace)


@step
def usual_gap(pace: Record) -> float:
    return clip(pace.gap, SHORTEST_GAP, LONGEST_GAP)


@step
def has_lasted(
    spell: Record, time: float, number: int, previous: int, calls: int, seconds: float
) -> bool:
    """Add a call to a spell, given its pair's previous one, and say whether that is long enough."""
    if not spell.calls:
        spell.since, spell.first, spell.witnesses = time, number, 0
    spell.calls += 1
    spell.witnesses += previous < spell.first
    return spell.calls >= calls and time >= spell.since + seconds
