"""Work episodes into any stream of calls. Where its batches are cut changes nothing."""

import math
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from monitor.inputs.calls import CALL, conform
from replay.simulation.episodes import Episode

PRAISED_SECONDS = 0.01
"""The response time that false praise reports."""


def inject(
    stream: Iterable[pa.RecordBatch], episodes: Sequence[Episode], seed: int = 0
) -> Iterator[pa.RecordBatch]:
    """Change, drop and invent calls. The stream holds valid calls, in time order."""
    randoms = [np.random.default_rng([seed, 2, index]) for index in range(len(episodes))]
    since = -math.inf
    for calls in stream:
        if not calls:
            continue
        until = calls["time"][-1].as_py()
        for episode, random in zip(episodes, randoms, strict=True):
            if episode.start > until or episode.end < since:
                continue
            if episode.incident.reports:
                invented = _alter(_invent(episode, since, until), episode, random, invented=True)
                calls = pa.concat_batches([calls, conform(invented, calls.schema)]).sort_by("time")
            else:
                calls = _alter(calls, episode, random)
        since = until
        yield calls


def _alter(
    calls: pa.RecordBatch, episode: Episode, random: np.random.Generator, invented: bool = False
) -> pa.RecordBatch:
    incident, time = episode.incident, calls["time"].to_numpy()
    rows = np.arange(*np.searchsorted(time, [episode.start, episode.end]))
    if len(rows) and not invented:
        rows = rows[_matches(calls.slice(rows[0], len(rows)), episode)]
    chance, size = random.random((len(rows), 2)).T
    hit = chance < incident.share * _strength(time[rows] - episode.start, episode)
    rows, size = rows[hit], size[hit]
    changed = np.zeros(len(calls), bool)
    changed[rows] = True
    if incident.effect == "vanish":
        return calls.filter(~changed)

    seconds = calls["response_time"].to_numpy(zero_copy_only=False, writable=True)
    if incident.effect == "slow":
        seconds[rows] += incident.delay * (1 + size)
    elif incident.effect == "stretch":
        seconds[rows] *= incident.factor
    elif incident.effect == "random":
        seconds[rows] = incident.delay * size
    elif incident.effect == "praise":
        seconds[rows] = PRAISED_SECONDS
    columns = dict(zip(calls.schema.names, calls.columns, strict=True))
    columns["response_time"] = pa.array(seconds, from_pandas=True)
    if incident.effect not in ("slow", "stretch"):
        ok = incident.effect != "fail"
        columns["ok"] = pc.if_else(changed, ok, calls["ok"])
        if "status" in columns:
            status = pa.scalar(200 if ok else 503, calls["status"].type)
            columns["status"] = pc.if_else(changed, status, calls["status"])
    calls = pa.record_batch(columns)
    return calls.filter(changed) if invented else calls


def has_context(calls: pa.RecordBatch, key: str, value: str) -> np.ndarray:
    if "context" not in calls.schema.names:
        return np.zeros(len(calls), bool)
    contexts = calls["context"].cast(CALL.field("context").type)
    return np.asarray(pc.equal(pc.map_lookup(contexts, key, "first"), value).fill_null(False))


def _matches(calls: pa.RecordBatch, episode: Episode) -> np.ndarray:
    matched = np.ones(len(calls), bool)
    for column, names in (("service", episode.services), ("user", episode.users)):
        if names:
            matched &= np.asarray(pc.is_in(calls[column], pa.array(names)))
    for key, value in episode.incident.context.items():
        matched &= has_context(calls, key, value)
    return matched


def _strength(elapsed: np.ndarray, episode: Episode) -> np.ndarray | float:
    if episode.incident.shape == "ramp":
        return elapsed / (episode.end - episode.start)
    if episode.incident.shape == "pulse":
        return elapsed % episode.incident.period < episode.incident.period / 2
    return 1.0


def _invent(episode: Episode, since: float, until: float) -> pa.RecordBatch:
    """Make the flood's calls in (since, until], evenly spaced and taking services in turn."""
    incident, services, users = episode.incident, episode.services, episode.users
    assert services and users and incident.reports
    gap = incident.period / (incident.reports * len(services))
    first, last = (
        math.floor((min(max(time, episode.start), episode.end) - episode.start) / gap + 0.5)
        for time in (since, until)
    )
    number = np.arange(first, last)
    turn, service = np.divmod(number, len(services))
    return pa.record_batch(
        {
            "service": pa.array(services).take(service),
            "user": pa.array(users).take((turn + service) % len(users)),
            "time": np.minimum(episode.start + (number + 0.5) * gap, until),
            "response_time": np.full(len(number), PRAISED_SECONDS),
            "ok": np.ones(len(number), bool),
        }
    )
