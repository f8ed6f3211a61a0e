"""Fail over on real HTTP: the world of `evaluate failover`, served on loopback.

Every router is the real program, gets the true order of the providers and the same timeout, and
meets the same luck. The providers count the attempts that they fail or are slow to answer.
"""

import asyncio
import gc
from collections.abc import Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import Any

import numpy as np

from replay.evaluations.report import Report, Table, over_runs
from replay.evaluations.routing.providers import Providers
from replay.evaluations.routing.routers import TIMEOUT, Ask, Opener
from replay.evaluations.scores.failover.world import CALLERS, FAULTS, PROVIDERS, World

GAP = 1.0
"""The seconds between a caller's requests."""


def evaluate(
    routers: Mapping[str, Mapping[str, Opener]],
    seeds: Sequence[int],
    seconds: float,
    jobs: int,
    faults: Sequence[str] = tuple(FAULTS),
) -> Report:
    """Run each setting of each router, in a process of its own and in real time."""
    steps = round(seconds / GAP)
    with ProcessPoolExecutor(jobs, get_context("spawn"), max_tasks_per_child=1) as pool:
        runs = [
            (method, setting, pool.submit(run, opener, steps, seed, faults))
            for seed in seeds
            for method, settings in routers.items()
            for setting, opener in settings.items()
        ]
        rows = over_runs(
            [{"method": method, "setting": setting, **figures.result()}]
            for method, setting, figures in runs
        )
    formats = dict.fromkeys(("bad_attempts", *FAULTS, "lost", "probes"), ".0f")
    formats |= {"on_primary": ".0%", "lag_s": ".2f"}
    facts = {
        "requests": (steps - World(steps, GAP, 0).warm_up) * CALLERS * len(faults),
        "providers": PROVIDERS,
        "callers": CALLERS,
        "seconds": seconds,
        "timeout": TIMEOUT,
        "seeds": list(seeds),
    }
    rows.sort(key=lambda row: row["bad_attempts"].mean)
    table = Table("Attempts that failed or were slow, overall and by fault", rows, formats)
    return Report("routing", {"methods": table}, facts)


def run(opener: Opener, steps: int, seed: int, faults: Sequence[str]) -> dict[str, Any]:
    """Each fault has a pool of its own, so running only some changes nothing for those."""
    return asyncio.run(_run(opener, World(steps, GAP, seed), faults))


async def _run(opener: Opener, world: World, faults: Sequence[str]) -> dict[str, Any]:
    calling = np.isin(list(FAULTS), faults)[world.pools]
    async with Providers(world) as providers, opener(providers) as ask:
        for user in world.users[calling][
            ::CALLERS
        ].tolist():  # libraries load much at their first use
            await ask(0, user)
        gc.freeze()  # a pause to search a large library for cycles would pass for a slow provider
        answered, lag = await _drive(providers, ask, world.users[calling])
    counted = slice(world.warm_up, None)
    by_fault = providers.bad[counted].sum(axis=0).reshape(len(FAULTS), CALLERS).sum(axis=1)
    return {
        "bad_attempts": by_fault.sum(),
        "lost": (~answered[counted, calling]).sum(),
        "on_primary": providers.on_primary[world.recovery :, world.recovers & calling].mean(),
        **{name: bad for name, bad in zip(FAULTS, by_fault, strict=True) if name in faults},
        "probes": providers.probes,
        "lag_s": lag,
    }


async def _drive(providers: Providers, ask: Ask, users: np.ndarray) -> tuple[np.ndarray, float]:
    """Send each request at its time, whatever became of the last. Also give the worst delay."""
    world, loop = providers.world, asyncio.get_running_loop()
    providers.began, lag = loop.time(), 0.0
    requests: list[tuple[int, int, asyncio.Task[bool]]] = []
    for step in range(world.steps):
        # A pool's callers are spread over the step.
        for turn, user in enumerate(users.reshape(-1, CALLERS).T.ravel().tolist()):
            due = providers.began + GAP * (step + turn / len(users))
            await asyncio.sleep(due - loop.time())
            if step >= world.warm_up:
                lag = max(lag, loop.time() - due)
            requests.append((step, user, asyncio.create_task(ask(step, user))))
    answered = np.zeros((world.steps, len(world.users)), bool)
    for step, user, request in requests:
        answered[step, user] = await request
    return answered, lag
