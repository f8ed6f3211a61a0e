"""Fail over and fail back, in a closed loop.

A router sees only the calls that it makes, so one that leaves a provider must also find out when
to return. Figures count first tries, by the true chance that each goes badly.
"""

from collections import deque
from collections.abc import Callable, Mapping, Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from replay.evaluations.report import Plot, Report, Spread, Table, over_runs
from replay.evaluations.scores.failover.routers import Router
from replay.evaluations.scores.failover.world import (
    CALLERS,
    FAULTS,
    NO_ANSWER,
    PROVIDERS,
    Quota,
    World,
)

TRAFFIC = {"low": (5.0, 1), "high": (0.2, 4)}
"""The seconds between a user's calls, and the length of a run in `steps`."""
SETTLED = 10
"""A user has moved once most of so many calls in a row go the new way."""

Routers = Mapping[str, Mapping[str, Callable[[World], Router]]]


def evaluate(routers: Callable[[float], Routers], seeds: Sequence[int], steps: int) -> Report:
    """`routers` gives each method's settings for a gap between calls."""
    rows, plots = [], {}
    for traffic, (gap, length) in TRAFFIC.items():
        worlds = [World(steps * length, gap, seed) for seed in seeds]
        runs = {("oracle", ""): [world.best_picks() for world in worlds]}
        for method, settings in routers(gap).items():
            tried = {setting: drive(worlds[0], make) for setting, make in settings.items()}
            best = min(tried, key=lambda setting: judge(worlds[0], tried[setting])["bad_calls"])
            others = (drive(world, settings[best]) for world in worlds[1:])
            runs[method, best] = [tried[best], *others]
        merged = over_runs(
            [{"traffic": traffic, "method": method, **judge(world, picks), "setting": setting}]
            for (method, setting), trials in runs.items()
            for world, picks in zip(worlds, trials, strict=True)
        )
        rows += sorted(merged, key=lambda row: row["bad_calls"].mean)
        plots[traffic] = _plot(worlds, {name: trials for (name, _), trials in runs.items()})
    formats = dict.fromkeys(("bad_calls", *FAULTS), ".1%")
    formats |= dict.fromkeys(("failover_s", "failback_s"), ".0f")
    facts = {
        "providers": PROVIDERS,
        "callers": CALLERS,
        "calls_a_second_by_caller": {traffic: 1 / gap for traffic, (gap, _) in TRAFFIC.items()},
        "seconds": {traffic: steps * length * gap for traffic, (gap, length) in TRAFFIC.items()},
        "seeds": list(seeds),
    }
    table = Table("First tries that go badly, overall and by fault", rows, formats)
    return Report("failover", {"methods": table}, facts, plots)


def drive(world: World, make: Callable[[World], Router]) -> np.ndarray:
    """Give a router's picks, by step and user. First, every user tries each provider once.

    It hears of a call at once, unless the call hangs: then only at its timeout.
    """
    router, picks = make(world), np.empty((world.steps, len(world.users)), int)
    quota, hanging = Quota(world), deque[np.ndarray]()
    for step in range(world.steps):
        while hanging and (step - hanging[0]["step"][0]) * world.gap >= router.timeout:
            timed_out = hanging.popleft()
            timed_out["time"] = world.time(step)
            router.observe(step, timed_out)
        picks[step] = router.pick(step) if step >= PROVIDERS else (world.users + step) % PROVIDERS
        calls = world.call(step, picks[step], quota.exceeded(step, picks[step]))
        if (hung := calls["status"] == NO_ANSWER).any():
            hanging.append(calls[hung])
        router.observe(step, calls[~hung])
    return picks


def judge(world: World, picks: np.ndarray) -> dict[str, float]:
    """Score picks. A move that never comes counts as the length of its phase."""
    quota = Quota(world)
    over = np.array([quota.exceeded(step, picked) for step, picked in enumerate(picks)])
    chances = np.take_along_axis(world.bad_chance(), picks[..., None], 2)[..., 0]
    bad = np.maximum(chances, over)[world.warm_up :]
    by_fault = bad.mean(axis=0).reshape(len(FAULTS), CALLERS).mean(axis=1)
    # No one should leave a provider that has room for half of the calls.
    struck = world.struck.any(axis=1) & (world.capacities[world.onset] == np.inf).all(axis=1)
    away = ~world.struck[world.users, picks][world.onset : world.recovery, struck]
    back = (world.standing[world.users, picks] == 0)[world.recovery :, world.recovers]
    return {
        "bad_calls": bad.mean(),
        **dict(zip(FAULTS, by_fault, strict=True)),
        "failover_s": world.gap * _steps_until(away),
        "failback_s": world.gap * _steps_until(back),
    }


def _steps_until(moved: np.ndarray) -> float:
    """The mean, over users, of the first call that begins a run which mostly went the new way."""
    runs = sliding_window_view(moved, SETTLED, axis=0)
    settled = runs[..., 0] & (runs.mean(axis=2) > 0.7)
    return np.where(settled.any(axis=0), settled.argmax(axis=0), len(moved)).mean()


def _plot(worlds: Sequence[World], runs: Mapping[str, Sequence[np.ndarray]]) -> Plot:
    def shares(world: World, picks: np.ndarray) -> np.ndarray:
        primary = (world.standing[world.users, picks] == 0)[:, world.recovers].mean(axis=1)
        return 100 * primary[: len(primary) // SETTLED * SETTLED].reshape(-1, SETTLED).mean(axis=1)

    lines = {}
    for method, picks in runs.items():
        spreads = list(map(Spread.of, np.transpose(list(map(shares, worlds, picks)))))
        lines[method] = worlds[0].gap * SETTLED * np.arange(1, len(spreads) + 1), spreads
    title = "Calls to a primary that fails and recovers"
    return Plot(title, "time (s)", "first tries at the primary (%)", lines)
